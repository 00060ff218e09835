#include "buffer/sites.h"

#include "buffer/registry.h"
#include "os/memory.h"

enum { BUCKETS = 1024, MOST_SIBLINGS = 8 };

/* The state of a site that has no entry, and is not to ask for one again. */
static const struct xl_site unplanned;

/* These belong to the registry's lock. */
static const struct xl_site **table;
static size_t next_number = XL_FIRST_SITE;
static size_t catalog_size;
static struct xl_catalog *catalog; /* in the spool, if there is one */
static size_t catalog_allocated;
static struct xl_site *buckets[BUCKETS];

const struct xl_site *const *xl_sites_table(void)
{
    if (!table)
        table = xl_map(XL_SITE_NUMBERS * sizeof(const struct xl_site *));
    return table;
}

static size_t strings_size(const struct xl_site *site)
{
    return site->source.logger.size + site->source.file.size + site->source.function.size +
           site->format.size;
}

static void append_to_catalog(const struct xl_site *site)
{
    const struct xl_source *const source = &site->source;
    const struct xl_site_header header = {
        .line = source->line,
        .format_size = (uint16_t)site->format.size,
        .level = (uint8_t)source->level,
        .flags = site->has_fields ? XL_SITE_FIELDS : 0,
        .logger_size = (uint8_t)source->logger.size,
        .file_size = (uint8_t)source->file.size,
        .function_size = (uint8_t)source->function.size,
    };
    char *out = catalog->entries + atomic_load_explicit(&catalog->size, memory_order_relaxed);
    out = xl_copy(out, &header, sizeof header);
    /* add() has put the four strings end to end. */
    out = xl_copy(out, source->logger.data, strings_size(site));
    /* Release: a kill must not leave the size ahead of the entries. */
    atomic_store_explicit(&catalog->size, (uint32_t)(out - catalog->entries), memory_order_release);
}

/* The spool is a sparse file. */
static bool make_catalog_room(size_t size)
{
    for (; catalog && catalog_allocated < offsetof(struct xl_catalog, entries) + size;
         catalog_allocated += XL_PAGE_SIZE)
        if (!xl_map_allocate((char *)catalog + catalog_allocated, XL_PAGE_SIZE))
            return false;
    return true;
}

bool xl_sites_set_catalog(struct xl_catalog *empty)
{
    struct xl_registry_lock held;
    xl_registry_lock(&held);
    catalog = empty;
    catalog_allocated = 0;
    const bool has_room = make_catalog_room(catalog_size);
    catalog = has_room ? empty : NULL;
    for (size_t number = XL_FIRST_SITE; catalog && number < next_number; number++)
        append_to_catalog(table[number]);
    xl_registry_unlock(&held);
    return has_room;
}

static void copy_strings(struct xl_site *site, char *out)
{
    struct xl_span *const strings[] = {&site->source.logger, &site->source.file,
                                       &site->source.function, &site->format};
    for (size_t i = 0; i < XL_LENGTH(strings); i++) {
        const char *const copy = out;
        out = xl_copy(out, strings[i]->data, strings[i]->size);
        strings[i]->data = copy;
    }
}

static struct xl_site *add(const struct xl_site *wanted)
{
    const size_t entry_size = sizeof(struct xl_site_header) + strings_size(wanted);
    const bool fits = next_number < XL_SITE_NUMBERS && wanted->format.size <= UINT16_MAX &&
                      catalog_size + entry_size + XL_READ_SLACK <= sizeof catalog->entries &&
                      make_catalog_room(catalog_size + entry_size);
    const size_t plan_size = fits ? xl_plan_size(wanted->format) : 0;
    const size_t extra = plan_size + strings_size(wanted) + XL_READ_SLACK;
    struct {
        struct xl_site site;
        struct xl_arguments arguments;
        uint64_t plan[];
    } *const entry = plan_size ? xl_registry_allocate(sizeof *entry + extra) : NULL;
    if (!entry)
        return NULL;
    struct xl_site *const site = memcpy(&entry->site, wanted, sizeof *site);
    const struct xl_arguments *const arguments = &entry->arguments;
    copy_strings(site, (char *)entry->plan + plan_size);
    site->source.plan = xl_plan_compile(entry->plan, site->format, &entry->arguments);
    site->source.serial = next_number;
    site->number = (uint16_t)next_number;
    site->fast_gate = site->source.level < CROSSLOG_LEVEL_ERROR ? site->gate : NULL;
    site->arguments = arguments->list;
    site->argument_count = arguments->count;
    for (size_t i = 0; i < XL_MIN(arguments->count, (size_t)XL_SHAPE_ARGUMENTS); i++)
        site->widths[i] = arguments->list[i].kind == XL_ARGUMENT_INT ? 4 : 8;
    table[next_number++] = site;
    catalog_size += entry_size;
    if (catalog)
        append_to_catalog(site);
    return site;
}

static bool same_place(const struct xl_site *a, const struct xl_site *b)
{
    return a->source.line == b->source.line && a->source.level == b->source.level &&
           a->has_fields == b->has_fields && xl_span_equal(a->format, b->format) &&
           xl_span_equal(a->source.file, b->source.file) &&
           xl_span_equal(a->source.function, b->source.function);
}

/* By content, so that a plugin that is loaded again and again does not fill the catalog. */
static const struct xl_site *enter(const struct xl_site *wanted)
{
    const uint32_t hash = xl_hash(XL_HASH_SEED + wanted->source.line, wanted->format);
    struct xl_site **link = &buckets[hash % BUCKETS];
    while (*link && !same_place(*link, wanted))
        link = &(*link)->next_in_bucket;
    if (!*link)
        *link = add(wanted);

    struct xl_site *last = *link;
    for (int siblings = 1; last && last->gate != wanted->gate && siblings < MOST_SIBLINGS;
         siblings++) {
        if (!atomic_load_explicit(&last->sibling, memory_order_relaxed))
            atomic_store_explicit(&last->sibling, add(wanted), memory_order_release);
        last = atomic_load_explicit(&last->sibling, memory_order_relaxed);
    }
    return *link && last ? *link : &unplanned;
}

/* True when that settles it: with the entry, or with NULL if there is to be none. */
static bool look_up(const struct xl_site **site, const unsigned char *gate)
{
    if (*site == &unplanned) {
        *site = NULL;
        return true;
    }
    int siblings = 0;
    for (; *site && (*site)->gate != gate; siblings++)
        *site = atomic_load_explicit(&(*site)->sibling, memory_order_acquire);
    return *site || siblings == MOST_SIBLINGS;
}

const struct xl_site *xl_site_find(struct crosslog_site_v1 *handle, const unsigned char *gate,
                                   const char *format, bool has_fields)
{
    /* Acquire: pairs with the release below. */
    const struct xl_site *site = __atomic_load_n(&handle->state, __ATOMIC_ACQUIRE);
    if (look_up(&site, gate))
        return site;

    const struct xl_site wanted = {
        .has_fields = has_fields,
        .source = xl_source_of(gate, (enum crosslog_level)handle->level, handle->file, handle->line,
                               handle->function),
        .format = xl_span_of(format),
        .gate = gate,
    };
    struct xl_registry_lock held;
    xl_registry_lock(&held);
    site = enter(&wanted);
    __atomic_store_n(&handle->state, site, __ATOMIC_RELEASE);
    xl_registry_unlock(&held);
    look_up(&site, gate);
    return site;
}
