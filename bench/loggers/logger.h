/* A logger as the bench drives it. One that cannot do its work calls fail(). */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

#include "harness/workload.h"

/* Logs one line, as workload.h describes it. */
typedef void log_call(const struct event *event, long id);

struct call_counts {
    double syscalls;
    double writes;
};

struct logger {
    void (*open)(const struct job *job);

    /* Returns once the kernel has every line. */
    void (*flush)(void);

    log_call *request;
    log_call *constant;
    log_call *integers;
    log_call *string;
    log_call *json;
    log_call *const *mix; /* by site */

    /* The rest may be NULL. */
    log_call *input;
    void (*disabled)(const struct event *event, long rounds);
    void (*start_thread)(void);
    void (*wait_until)(int64_t time); /* stands in for sleeping between bursts */
    struct call_counts (*count_calls)(void);
    void (*describe)(char detail[DETAIL_SIZE]);
    void (*close)(void);
    bool is_floor; /* it writes filler, so only the size of its file is checked */
};

/*
 * The body of `disabled`; the call may use `id`. The barriers keep the compiler from sharing one
 * level test among calls.
 */
enum { CALLS_PER_ROUND = 8 };
#define TWICE_(...) __VA_ARGS__ __VA_ARGS__
#define FOR_EACH_DISABLED_CALL(rounds, call)                                                       \
    for (long id = 0; id < (rounds); id++) {                                                       \
        TWICE_(TWICE_(TWICE_(call; __asm__ volatile("" : : : "memory");)))                         \
    }

/* For a logger that has no layout of its own. Both are cached for each thread. */
const char *stamp_now(void); /* "2026-12-25T04:07:59.782456Z" */
const char *stamp_thread(void);

extern const struct logger no_logger; /* does nothing, and so measures the bench itself */
extern const struct logger naive_logger;
extern const struct logger stdio_logger;
extern const struct logger crosslog_logger;

/* For the request line as it comes, from one thread. */
enum { FLOOR_BATCH = 256 * KB };
extern const struct logger call_floor_logger;
extern const struct logger cpu_floor_logger;

/* The one logger of a peer's driver. */
extern const struct logger peer_logger;

#ifdef __cplusplus
}
#endif
