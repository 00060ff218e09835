/*
 * Call sites. On first use a site's strings are copied and its format is
 * compiled, so that a record needs only the site's number, and outlives the code that made
 * it. A site that is used with several loggers has an entry for each. Signal-safe.
 */
#pragma once

#include "buffer/line.h"

enum { XL_SITE_NUMBERS = UINT16_MAX + 1, XL_SHAPE_ARGUMENTS = 4 };

struct xl_site {
    /* What a fast call reads comes first. NULL where there may be none: ERROR and up. */
    const unsigned char *fast_gate;
    uint16_t number;
    uint8_t widths[XL_SHAPE_ARGUMENTS]; /* of the first arguments, as stored */
    bool has_fields;
    uint32_t argument_count;
    const struct xl_argument *arguments;

    struct xl_source source;
    struct xl_span format;
    const unsigned char *gate;
    struct xl_site *_Atomic sibling; /* the same site with another logger; release on adding */
    struct xl_site *next_in_bucket;
};

/*
 * The sites by number; NULL without memory. Open calls this before any site is added. An entry is
 * written before any record that names it is published.
 */
const struct xl_site *const *xl_sites_table(void);

/*
 * The entry for a call, made if need be. NULL when the caller has to format: no plan covers
 * the format, the catalog is full, or the site has met too many loggers.
 */
const struct xl_site *xl_site_find(struct crosslog_site_v1 *handle, const unsigned char *gate,
                                   const char *format, bool has_fields);

/* From now on lists all sites in a spool's catalog, or for NULL in none. False without room. */
bool xl_sites_set_catalog(struct xl_catalog *empty);
