/*
 * Call sites. On first use a site's strings are copied and its format is compiled, so that a record
 * needs only the site's number, and outlives the code that made it. Sites are found by content, so
 * a format that is known only at run time can have one, and a plugin that is loaded again and again
 * gets its old ones back. A macro keeps a summary of its site in a static handle; if it is used
 * with other loggers too, each of those has a sibling of that site.
 *
 * Finding a site takes no lock. All of it is signal-safe.
 */
#pragma once

#include "buffer/line.h"

/* What tells sites apart. */
struct xl_site_key {
    struct xl_source source;
    bool has_fields;
    struct xl_span format;
    const struct crosslog_gate_v2 *gate;
};

XL_INLINE struct xl_site_key xl_site_key_of(const struct crosslog_gate_v2 *gate,
                                            struct xl_traits traits, const char *file,
                                            const char *function, const char *format)
{
    return (struct xl_site_key){xl_source_of(gate, traits, file, function), traits.has_fields,
                                xl_span_of(format), gate};
}

/* One step for each argument, from the lowest bits up. */
enum xl_capture_step {
    XL_CAPTURE_END,
    XL_CAPTURE_INT,
    XL_CAPTURE_LONG,
    XL_CAPTURE_DOUBLE,
    XL_CAPTURE_STRING,
    XL_CAPTURE_VIEW,
    XL_CAPTURE_STAR_STRING, /* the precision, and then the string */
    XL_CAPTURE_BY_LIST,     /* the only step of a site that these cannot describe */
};

enum { XL_CAPTURE_STEP_BITS = 3, XL_CAPTURE_STEPS = 10 };

/* All that a fast call needs of a site. */
struct xl_summary {
    uint32_t steps;
    uint32_t name; /* a record's `size` above its `site`, with only the site's bits set */
};

XL_INLINE uint32_t xl_summary_number(struct xl_summary summary)
{
    return xl_record_site(
        (struct xl_record){0, (uint16_t)summary.name, (uint16_t)(summary.name >> 16)});
}

struct xl_site {
    struct xl_site_key key; /* its strings have terminators */
    uint64_t traits;        /* the key's, to be compared at once */
    struct xl_summary summary;
    uint32_t number;
    uint32_t sibling_of; /* a number, or 0 */
    uint32_t argument_count;
    const struct xl_argument *arguments;
};

/* Splits the payload of a site's record. */
XL_INLINE void xl_site_unpack(const struct xl_site *site, struct xl_span payload,
                              struct xl_line *line)
{
    line->source = &site->key.source;
    line->body = payload;
    line->fields = (struct xl_span){payload.data, 0};
    line->cut = false;
    line->from_callback = false;
    if (site->key.has_fields) {
        uint16_t size;
        memcpy(&size, xl_span_take(&line->body, sizeof size).data, sizeof size);
        line->fields = xl_span_take(&line->body, size);
    }
}

/* The index of all sites, by open addressing. One that is outgrown stays, for its readers. */
struct xl_site_index {
    size_t mask;
    const struct xl_site *_Atomic slots[];
};

/* Both acquires pair with releases in sites.c. */
extern XL_HIDDEN const struct xl_site_index *_Atomic xl_site_index;

XL_INLINE const struct xl_site *xl_site_in_slot(const struct xl_site_index *index, uint64_t hash)
{
    return atomic_load_explicit(&index->slots[hash & index->mask], memory_order_acquire);
}

/* For a handle that has a site, after which this never changes. */
XL_INLINE struct xl_summary xl_summary_in(const struct crosslog_site_v2 *handle)
{
    return (struct xl_summary){handle->steps, handle->name};
}

XL_INLINE uint64_t xl_sibling_hash(uint32_t first, const struct crosslog_gate_v2 *gate)
{
    return ((uintptr_t)gate + ((uint64_t)first << 20)) * UINT64_C(0x9e3779b97f4a7c15) >> 44;
}

/* A site's sibling for another logger, or NULL. */
XL_INLINE const struct xl_site *xl_sibling_of(struct xl_summary summary,
                                              const struct crosslog_gate_v2 *gate)
{
    const uint32_t first = xl_summary_number(summary);
    const struct xl_site_index *const index =
        atomic_load_explicit(&xl_site_index, memory_order_acquire);
    for (uint64_t hash = xl_sibling_hash(first, gate);; hash++) {
        const struct xl_site *const site = xl_site_in_slot(index, hash);
        if (!site || XL_LIKELY(site->sibling_of == first && site->key.gate == gate))
            return site;
    }
}

/* The site that a macro has with this logger, or NULL if it has none yet. */
const struct xl_site *xl_site_of(const struct crosslog_site_v2 *handle,
                                 const struct crosslog_gate_v2 *gate);

/* The same for a format that is known only at run time. Every string is compared by its text. */
const struct xl_site *xl_site_for_format(const struct crosslog_gate_v2 *gate,
                                         struct xl_traits traits, const char *file,
                                         const char *function, const char *format);

/*
 * Makes the site that those did not find: of a macro, or with no handle, of a run-time format. NULL
 * when the caller has to format: no plan covers the format, there is no room, or a run-time format
 * has not been seen before.
 */
const struct xl_site *xl_site_enter(struct crosslog_site_v2 *handle, const struct xl_site_key *key);
