/*
 * A printf format, compiled once. The log call copies the raw arguments as the plan
 * lists them, and the drain renders them later, to the same bytes as glibc in the C
 * locale. Nothing here allocates or depends on the locale: all of it is signal-safe.
 */
#pragma once

#include "text/spec.h"

/* How one argument is stored: unaligned, in the machine's byte order, with no padding. */
enum xl_argument_kind {
    XL_ARGUMENT_INT,    /* 4 bytes: int, whatever is promoted to it, and a `*` */
    XL_ARGUMENT_LONG,   /* 8 bytes: long, size_t and their kin, and pointers */
    XL_ARGUMENT_DOUBLE, /* 8 bytes */
    XL_ARGUMENT_STRING, /* a uint16_t length, or XL_NULL_STRING, then that many bytes */
    /* These two differ only in where the log call finds them. */
    XL_ARGUMENT_VIEW,  /* a STRING, given by the address of an xl_span */
    XL_ARGUMENT_ERRNO, /* an INT, which is errno */
};

enum { XL_NULL_STRING = UINT16_MAX, XL_PLAN_ARGUMENTS = 32 };
enum { XL_PRECISION_NONE = -1, XL_PRECISION_STAR = -2 };

struct xl_argument {
    enum xl_argument_kind kind;
    /* Strings only: the most bytes that may be read. A star means the argument before. */
    int32_t precision;
};

struct xl_arguments {
    uint32_t count;
    struct xl_argument list[XL_PLAN_ARGUMENTS];
};

struct xl_plan;

/*
 * The memory that a plan of this format takes, or 0 when plans do not cover it (%n,
 * long double, positional or too many arguments...) and the caller has to format.
 * A plan renders every value that its arguments can have.
 */
size_t xl_plan_size(struct xl_span format);

/* `memory` is aligned to 8. The plan keeps its own copy of what it needs from `format`. */
const struct xl_plan *xl_plan_compile(void *memory, struct xl_span format,
                                      struct xl_arguments *arguments);

/* Whether untrusted bytes are exactly the arguments of this plan. */
bool xl_plan_check(const struct xl_plan *plan, struct xl_span arguments);

/* The longest format of a plan, and the most bytes of arguments. */
enum { XL_PLAN_FORMAT_MAX = 4096, XL_PLAN_BODY_MAX = 4096 };

/* Conversions of a bounded size skip the check of the limit, and so may write this far past it. */
enum { XL_PLAN_OVERRUN = XL_PLAN_FORMAT_MAX + XL_PLAN_BODY_MAX + 64 * XL_PLAN_ARGUMENTS };

struct xl_rendered {
    size_t size;  /* the full length, of which only the first `limit` bytes are sure to be there */
    bool plain;   /* sure to be printable ASCII with no quote or backslash, but for the newline: */
    bool newline; /* the format ends in one */
};

/* Renders a message, unescaped. It reads up to 16 bytes past the arguments. */
struct xl_rendered xl_plan_render(const struct xl_plan *plan, const char *arguments, char *out,
                                  size_t limit);

/* The inside of a plan, which plan.c builds and render.c runs. */

/* The commonest conversions have code of their own; XL_OP_ANY takes every flag. */
enum xl_operation {
    XL_OP_END,
    XL_OP_INT,
    XL_OP_UNSIGNED,
    XL_OP_LONG,
    XL_OP_UNSIGNED_LONG,
    XL_OP_HEX,
    XL_OP_LONG_HEX,
    XL_OP_STRING,
    XL_OP_STAR_STRING,
    XL_OP_FIXED,
    XL_OP_ANY,
};

/* Some literal text, then one conversion. */
struct xl_step {
    uint16_t literal_size;
    uint8_t operation;
    uint8_t kind; /* how the argument is stored, after any stars */
    struct xl_spec spec;
};

/* The literals follow the steps, end to end, with a block of padding after the last. */
struct xl_plan {
    const char *literals;
    bool plain; /* the literals are, in the sense of xl_rendered */
    bool newline;
    struct xl_step steps[];
};
