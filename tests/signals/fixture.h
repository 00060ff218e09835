/* What the tests of signals share. Like plain.h, it is free of Criterion. */
#pragma once

#include "support/child.h"
#include "support/plain.h"
#include "support/tally.h"

#include <signal.h>
#include <stdatomic.h>

enum mode { BACKGROUND, BUFFERED, UNBUFFERED, LOOP, MODES };

enum { WRITERS = 16 };

/* One child's part. It is in shared memory, so the parent knows what the child has logged. */
struct fixture {
    enum mode mode;
    const char *path;
    int variant; /* the test's own */
    atomic_long returned[WRITERS];
    long promised[WRITERS]; /* see snapshot_returned() */
    bool has_snapshot;
};

/* With a new file. */
struct fixture *make_fixture(enum mode mode);

/* for (EACH_MODE(fixture)) */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name */
#define EACH_MODE(name)                                                                            \
    struct fixture *name = make_fixture(0);                                                        \
    (name);                                                                                        \
    (name) = (name)->mode + 1 < MODES ? make_fixture((name)->mode + 1) : NULL

/* With a long flush interval, so that lines stay pending. */
const char *fixture_settings(const struct fixture *fixture, const char *more);
void open_fixture(const struct fixture *fixture, const char *settings);

/* Also catches crashes, in front of the handlers that are there, and logs one line. */
void open_catching_in_front(const struct fixture *fixture, const char *settings);

/* The same with no previous handler, whatever a sanitizer has installed. */
void open_catching(const struct fixture *fixture, const char *settings);
void forget_fault_handlers(void);

/* Log a writer's next numbered lines, and count each once its call has returned. */
void log_next(struct fixture *fixture, int writer, long lines);
void log_next_sized(struct fixture *fixture, int writer, size_t size);
void log_next_emergency(struct fixture *fixture, int writer);

/* Starts writers 0 to count - 1, which log until stop_writers(). Returns once each has logged. */
struct team *start_writers(struct fixture *fixture, int count);
void stop_writers(struct team *team);

/* The end begins now: lines whose calls return later need not be kept. */
void snapshot_returned(struct fixture *fixture);

/* Expects every line that was counted. */
struct tally tally_fixture(const struct fixture *fixture);

/* Complete, but for the repeats that a crash in the middle of a write may leave. */
bool is_kept(struct tally tally);

/* The number of lines in the log that contain `part`. */
size_t count_logged(const struct fixture *fixture, const char *part);

/* The mode and the end of the log, for a failure message. */
const char *describe_fixture(const struct fixture *fixture);

/* Sets a handler that blocks nothing more than its own signal. */
void handle(int signal, void (*handler)(int), int flags);

/* Has no mapping. */
#define BAD_ADDRESS ((char *)0x1230)

void fault(void);
void overflow_stack(void);
_Noreturn void park(void);
