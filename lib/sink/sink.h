/* One sink: what every kind has in common, and what each kind has to supply. */
#pragma once

#include "sink/buffer.h"

struct xl_sink;

/* One hand's attempt to empty a buffer. */
struct xl_attempt {
    struct xl_buffer *buffer;
    enum xl_role role;
    enum xl_context context;

    /* Set by the kind, when it leaves lines pending. */
    int wait_fd;   /* poll it for room; or -1 */
    int64_t retry; /* try again by then; or XL_NEVER */
    int down;      /* why there is nobody to write to, as a negative errno; or 0 */
};

struct xl_sink_kind {
    /*
     * Sends what is pending, and reports each step to xl_sink_sent(). 0 when all has gone,
     * -EAGAIN to keep the rest for later, or another negative errno to have the rest lost.
     */
    int (*send)(struct xl_sink *sink, struct xl_attempt *attempt);
    void (*close)(struct xl_sink *sink);

    /* The rest may be NULL. */

    /* xl_encode(), with up to XL_FRAMING_SIZE bytes added, none of them a newline. */
    char *(*encode)(const struct xl_sink *sink, struct xl_encoder *encoder,
                    const struct xl_line *line, char *out);
    /* Hears that the rest of a line that was sent in part will not follow. */
    void (*cut)(struct xl_sink *sink);
    int (*sync)(struct xl_sink *sink);
    void (*forked)(struct xl_sink *sink);
};

enum { XL_FRAMING_SIZE = 512, XL_SINK_NAME_SIZE = 320 };

/* What has been asked of a sink since it last looked. */
enum { XL_ASK_RECHECK = 1, XL_ASK_REOPEN = 2 };

struct xl_sink {
    /* Routing. */
    int level; /* or XL_LEVEL_INHERIT */
    bool is_callback;
    char loggers[XL_LIST_SIZE];

    const struct xl_sink_kind *kind;
    void *state; /* the kind's own */
    unsigned index;
    struct xl_destination destination;
    const char *pattern; /* the kind's own default, or NULL */
    bool never_waited_for;
    bool splits_minutes; /* it needs xl_run_minute() */
    int sync_level;
    _Atomic unsigned *asked; /* anyone may add to it, even while the sink is being replaced */

    struct xl_buffer buffers[2]; /* by hand */
    bool takeover_is_older;      /* the rescue hand left lines that are older than the other's */
    bool mid_line;               /* the last byte sent was not a newline */

    /* By cause: lines lost in all, and how many of them a written notice has covered. */
    _Atomic uint64_t lost[XL_CAUSES];
    _Atomic uint64_t reported[XL_CAUSES];
    _Atomic bool has_unreported; /* a hint that the two may differ */
    int last_error;
    int64_t next_complaint;
    bool is_stderr;

    char name[XL_SINK_NAME_SIZE]; /* for messages */
};

/* The two buffers, by turn 0 and 1: the one with the older lines first. */
static inline struct xl_buffer *xl_sink_buffer_in_turn(struct xl_sink *sink, unsigned turn)
{
    return &sink->buffers[turn ^ sink->takeover_is_older];
}

/* Takes the requests that are waiting. They order nothing. */
static inline unsigned xl_sink_take_requests(struct xl_sink *sink)
{
    if (XL_LIKELY(!atomic_load_explicit(sink->asked, memory_order_relaxed)))
        return 0;
    return atomic_exchange_explicit(sink->asked, 0, memory_order_relaxed);
}

/* Each kind's way to fill in a sink. 0, or a negative errno with a message. */
int xl_file_open(struct xl_sink *sink, const struct xl_sink_settings *wanted,
                 const struct xl_settings *settings);
int xl_syslog_open(struct xl_sink *sink, const struct xl_sink_settings *wanted,
                   const struct xl_settings *settings);
int xl_callback_open(struct xl_sink *sink, struct xl_callback callback);

/* Control characters become question marks, since the name goes to stderr. */
void xl_sink_name(struct xl_sink *sink, const char *name);

const struct xl_witness *xl_sinks_witness(void);
