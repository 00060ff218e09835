/*
 * What gets logged. Every logger is handed the same seeded events, and must write
 *
 *     2026-12-25T04:07:59.782456Z INFO  [4711] MESSAGE
 *     {"time":"2026-12-25T04:07:59.782456Z","level":"info","thread":"4711",MESSAGE}
 */
#pragma once

#include "harness/job.h"
#include "harness/mix.h"

/* The messages, as printf would take them. The first value is always the line's id. */
#define REQUEST_FORMAT "request id=%ld user=%s status=%d took %.3f ms"
#define CONSTANT_MESSAGE "connection closed by the peer after the last response"
#define INTEGERS_FORMAT "reply id=%ld status=%d bytes=%d"
#define JSON_FORMAT                                                                                \
    "\"msg\":\"request\",\"id\":%ld,\"user\":\"%s\",\"status\":%d,\"took\":%.15g,\"cached\":%s"

/* The same, for the loggers that use {fmt}. */
#define REQUEST_BRACES "request id={} user={} status={} took {:.3f} ms"
#define INTEGERS_BRACES "reply id={} status={} bytes={}"
#define JSON_BRACES                                                                                \
    "\"msg\":\"request\",\"id\":{},\"user\":\"{}\",\"status\":{},\"took\":{},\"cached\":{}"

/* The named loggers are this stem and a digit. */
#define LOGGER_STEM "shard"
enum { NAMED_LOGGERS = 4 };

#define CONTEXT_KEY "span"

/* Line n of thread t has the id FIRST_ID + n * threads + t. Idle threads use IDLE_ID. */
enum { IDLE_ID = 1, FIRST_ID = 1000000 };

/* A request cannot be shorter than this; shorter lines carry a plain string. */
enum { MIN_REQUEST_SIZE = 96, MIN_LINE_SIZE = 48 };

struct event {
    const char *text; /* the user, a string of letters, or a line of the input */
    double took;
    uint32_t length;
    int status;
    int bytes;
    bool cached;
    uint8_t site;   /* in the mix; else 0 */
    uint8_t logger; /* for WORKLOAD_NAMED */
};

/* Line n of each thread is made from events[n % count]. */
struct events {
    struct event *events;
    size_t count;
    char *text;
};

extern const char *const workload_names[WORKLOAD_INPUT];

struct events events_make(const struct job *job);
void events_free(struct events *events);

/* The message of a line, cut to `size` as by snprintf(). Returns its whole length. */
size_t workload_message(char *text, size_t size, enum workload workload, const struct event *event,
                        long id);

/* Whether every logger leaves this event's text as it is, with no escape and no cut. */
bool event_is_plain(const struct event *event);

/* The mean length of a job's lines. For a user's input, an upper bound. */
double workload_line_size(const struct job *job);

/* Requests of `size` bytes, or strings where a request would not fit. */
void job_set_line_size(struct job *job, size_t size);

/* Requests as long as the lines of the JSON workload. */
void job_set_json_size(struct job *job);
