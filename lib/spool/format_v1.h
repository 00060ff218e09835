/*
 * A spool file, version 1. It is frozen: docs/spool-format.md has it byte by byte, and
 * buffer/format_v1.h has what the last three parts hold.
 *
 *     header, in a page of its own | catalog | emergency slots | pages
 *
 * The writer may be killed between any two stores. So what is larger than a word comes in two
 * copies, and a byte that is stored last says which one is whole.
 */
#pragma once

#include "buffer/clock.h"
#include "buffer/format_v1.h"

#define XL_SPOOL_MAGIC "crosslog"

enum { XL_SPOOL_VERSION = 1, XL_SPOOL_SINKS = 16 };

/* What a page's `staged` mark means. */
enum xl_spool_state {
    XL_SPOOL_IDLE,    /* nothing */
    XL_SPOOL_STAGED,  /* the lines from `done` up to it, the open batch, may be partly written */
    XL_SPOOL_WRITTEN, /* it stands in for `done` */
};

/* How far a sink had come with the open batch. All but a regular file leave the first three 0. */
struct xl_spool_place {
    uint64_t device;
    uint64_t inode;
    uint64_t offset; /* where the first line that is not among `lines` goes */
    uint32_t lines;  /* of the batch, that the sink is known to have written */
    uint32_t route;  /* a hash of the sink's name, and of what decides which lines it takes */
};

struct xl_spool_header {
    char magic[sizeof XL_SPOOL_MAGIC - 1];
    uint32_t version;
    uint32_t pid;
    uint32_t catalog_size;
    uint32_t slot_count;
    uint32_t page_count;
    _Atomic uint8_t state;
    _Atomic uint8_t scale_in_use; /* 0 or 1 */
    uint8_t may_repeat;           /* a recovery wrote lines that may have been written before */
    uint8_t unused;
    _Atomic uint8_t places_in_use[XL_SPOOL_SINKS]; /* 1 or 2; 0 until the sink's first write */
    struct xl_timescale scales[2];                 /* the open batch's, or else the latest */
    struct xl_spool_place places[XL_SPOOL_SINKS][2];
};

_Static_assert(sizeof(struct xl_spool_header) == 1136, "the format is frozen");
_Static_assert(sizeof(struct xl_page) == 16 && sizeof(struct xl_record) == 8 &&
                   sizeof(struct xl_origin_header) == 13 && sizeof(struct xl_text_header) == 13 &&
                   sizeof(struct xl_site_header) == 11,
               "the format is frozen");

enum { XL_SPOOL_CATALOG_AT = XL_PAGE_SIZE };

static inline uint64_t xl_spool_slots_at(const struct xl_spool_header *header)
{
    return XL_SPOOL_CATALOG_AT + (uint64_t)header->catalog_size;
}

static inline uint64_t xl_spool_pages_at(const struct xl_spool_header *header)
{
    return xl_spool_slots_at(header) + (uint64_t)header->slot_count * XL_SLOT_SIZE;
}

static inline uint64_t xl_spool_size(const struct xl_spool_header *header)
{
    return xl_spool_pages_at(header) + (uint64_t)header->page_count * XL_PAGE_SIZE;
}
