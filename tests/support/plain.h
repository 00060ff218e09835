/*
 * What every test needs, free of Criterion, so that it also serves forked children and plain
 * programs. A helper that cannot do its job says why on stderr and aborts. The text and lines
 * that helpers return last as long as the process: nobody frees them.
 */
#pragma once

#include <crosslog.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* An assertion that is safe in any thread or child, unlike Criterion's. */
#define MUST(condition) ((condition) ? (void)0 : die("%s:%d: %s", __FILE__, __LINE__, #condition))
_Noreturn void die(const char *format, ...) PRINTF_LIKE(1, 2);

/* Drops the variables that change what the library does. The suite does so before any test. */
void clean_environment(void);

/* Zeroed memory, and formatted text. */
void *lasting(size_t size);
char *text_of(const char *format, ...) PRINTF_LIKE(1, 2);
char *text_of_list(const char *format, va_list values) PRINTF_LIKE(1, 0);

/* Files */

/* This process's own directory, which its children share, and which is removed when it exits. */
const char *temp_dir(void);
const char *temp_path(const char *name);
void remove_tree(const char *path);

/* All that is left to read, terminated. `size` may be NULL. A missing file is empty. */
char *read_fd(int fd, size_t *size);
char *read_file(const char *path, size_t *size);
void write_file(const char *path, const char *text);

/* Lines without their newlines. A last line that has none is included. */
struct lines {
    char **at;
    size_t count;
};
struct lines split_lines(const char *text);
struct lines read_lines(const char *path);
size_t count_containing(struct lines lines, const char *part);

/* The number of newlines. It keeps no memory, so it suits EVENTUALLY(). */
size_t count_lines(const char *path);

/* The log */

/* temp_path("test.log") */
const char *log_path(void);

/*
 * Opens the log on log_path(), unless the settings name another `file=` or a `syslog=`. The mode is
 * `background` unless they name one: with `auto`, a test that logs little would meet no flusher.
 */
void open_log(const char *format, ...) PRINTF_LIKE(1, 2);

/* Flushes, and reads log_path(). */
struct lines logged_lines(void);

struct crosslog_stats log_stats(void);

/* Time */

/* How long a test waits for what must happen. Only a failing test waits it out. */
enum { PATIENCE_MS = 60000 };

int64_t now_ms(void);
void sleep_ms(int duration);

/* Polls, and tells whether the condition came true: cr_assert(EVENTUALLY(count_lines(p) == 2)). */
#define EVENTUALLY(condition)                                                                      \
    __extension__({                                                                                \
        const int64_t deadline_ = now_ms() + PATIENCE_MS;                                          \
        bool met_;                                                                                 \
        while (!(met_ = (condition)) && now_ms() < deadline_)                                      \
            sleep_ms(1);                                                                           \
        met_;                                                                                      \
    })

/* Threads */

/* Runs `body` on `count` threads, numbered from 0. */
struct team;
struct team *start_team(int count, void (*body)(int number, void *context), void *context);
void join_team(struct team *team);
void run_team(int count, void (*body)(int number, void *context), void *context);

/* Processes */

long resident_kb(pid_t pid);
size_t count_descriptors(pid_t pid);

/* Whether AddressSanitizer or ThreadSanitizer is in this one. Their memory is never level. */
bool is_sanitized(void);

/* Chance. The state is the seed: any number will do. */

uint64_t random_next(uint64_t *state);
size_t random_below(uint64_t *state, size_t limit);
