/* A record as the encoders see it. Any span may hold any bytes; nothing is escaped yet. */
#pragma once

#include <crosslog.h>

#include "os/base.h"
#include "text/plan.h"

/*
 * Encoders may cache what they make of a source or an origin: equal serials mean equal
 * contents, and 0 means that there is no such promise.
 */
struct xl_source {
    uint64_t serial;
    enum crosslog_level level;
    uint32_t line;              /* 0 when unknown */
    struct xl_span logger;      /* empty for the root; these three have at most 255 bytes */
    struct xl_span file;        /* empty when unknown */
    struct xl_span function;    /* empty when unknown */
    const struct xl_plan *plan; /* NULL when the body is finished text */
};

struct xl_origin {
    uint64_t serial;
    uint32_t pid;
    uint32_t thread;
    struct xl_span name;    /* at most XL_THREAD_NAME_MAX bytes */
    struct xl_span context; /* well-formed fields, at most XL_CONTEXT_MAX bytes */
};

/* Encoders may read, but not use, this many bytes past the end of a body or of fields. */
enum { XL_READ_SLACK = 32 };

struct xl_line {
    int64_t wall; /* nanoseconds since 1970 */
    const struct xl_source *source;
    const struct xl_origin *origin;
    /* The plan's arguments, under a page of them; or text, of at most max_line bytes. */
    struct xl_span body;
    struct xl_span fields; /* well-formed, at most xl_fields_limit() bytes */
    bool cut;              /* the text lost its end, and needs the mark */
    bool below_root;       /* see XL_RECORD_BELOW_ROOT */
    bool from_callback;    /* a callback sink logged it, so none gets it */
};

static inline size_t xl_fields_limit(size_t max_line)
{
    return XL_MAX(max_line, (size_t)4096);
}
