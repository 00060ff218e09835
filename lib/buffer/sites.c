#include "buffer/sites.h"

#include "buffer/capture.h"
#include "buffer/catalog.h"
#include "buffer/loggers.h"
#include "buffer/quotas.h"
#include "buffer/registry.h"

/* It is kept at most half full. */
enum { FIRST_INDEX_SIZE = 256, INDEX_GROWTH = 4 };

const struct xl_site_index *_Atomic xl_site_index;

/* These belong to the registry's lock. */
static struct xl_site_index *writable;
static size_t indexed;

/* The gate in a handle that has no site, and is not to ask for one again. */
static const struct crosslog_gate_v2 no_site;

XL_INLINE uint64_t word_of(struct xl_traits traits)
{
    uint64_t word;
    _Static_assert(sizeof traits == sizeof word, "it has no padding");
    memcpy(&word, &traits, sizeof word);
    return word;
}

XL_INLINE struct xl_traits traits_in(const struct xl_site_key *key)
{
    const struct xl_source *const source = &key->source;
    return (struct xl_traits){source->line, source->priority, (uint8_t)source->level,
                              key->has_fields};
}

XL_INLINE uint64_t hash_of_numbers(const struct crosslog_gate_v2 *gate, struct xl_traits traits)
{
    return xl_mix_word(word_of(traits), (uintptr_t)gate << 3);
}

XL_INLINE uint64_t hash_of_place(const struct xl_site_key *key)
{
    return xl_mix(hash_of_numbers(key->gate, traits_in(key)), key->source.file);
}

static uint64_t hash_of_key(const struct xl_site_key *key)
{
    return xl_mix(xl_mix(hash_of_place(key), key->source.function), key->format);
}

XL_INLINE bool has_key(const struct xl_site *site, const struct xl_site_key *key)
{
    const struct xl_site_key *const own = &site->key;
    return own->gate == key->gate && site->traits == word_of(traits_in(key)) && !site->sibling_of &&
           xl_span_equal(own->format, key->format) &&
           xl_span_equal(own->source.file, key->source.file) &&
           xl_span_equal(own->source.function, key->source.function);
}

/* A site's plan and strings follow it. Among many sites, fetching them at once saves waits. */
XL_INLINE void prefetch(const struct xl_site *site)
{
    for (size_t line = 1; line <= 6; line++)
        __builtin_prefetch((const char *)site + line * XL_CACHE_LINE);
}

static const struct xl_site *find(const struct xl_site_key *key)
{
    const struct xl_site_index *const index =
        atomic_load_explicit(&xl_site_index, memory_order_acquire);
    for (uint64_t hash = hash_of_key(key); index; hash++) {
        const struct xl_site *const site = xl_site_in_slot(index, hash);
        if (!site)
            break;
        prefetch(site);
        if (has_key(site, key))
            return site;
    }
    return NULL;
}

XL_INLINE bool is_same_text(struct xl_span copy, const char *text)
{
    return text ? strcmp(copy.data, text) == 0 : copy.size == 0;
}

const struct xl_site *xl_site_for_format(const struct crosslog_gate_v2 *gate,
                                         struct xl_traits traits, const char *file,
                                         const char *function, const char *format)
{
    /* Spares most calls the hash of their strings. A tag spares them a look at another's site. */
    static struct hint {
        const struct xl_site *_Atomic site; /* release and acquire pass it on */
        _Atomic uint64_t tag;
    } by_address[1024];
    const uint64_t hash = xl_mix_word(hash_of_numbers(gate, traits), (uintptr_t)format);
    struct hint *const hint = &by_address[hash % XL_LENGTH(by_address)];
    const struct xl_site *const site =
        atomic_load_explicit(&hint->tag, memory_order_relaxed) == hash
            ? atomic_load_explicit(&hint->site, memory_order_acquire)
            : NULL;
    if (XL_LIKELY(site && site->key.gate == gate && site->traits == word_of(traits) &&
                  is_same_text(site->key.format, format) &&
                  is_same_text(site->key.source.file, file) &&
                  is_same_text(site->key.source.function, function)))
        return site;
    const struct xl_site_key key = xl_site_key_of(gate, traits, file, function, format);
    const struct xl_site *const found = find(&key);
    if (found && found != site) {
        atomic_store_explicit(&hint->site, found, memory_order_release);
        atomic_store_explicit(&hint->tag, hash, memory_order_relaxed);
    }
    return found;
}

/* Acquire: pairs with the release in fill_handle(), after which the summary never changes. */
XL_INLINE const struct crosslog_gate_v2 *gate_in(const struct crosslog_site_v2 *handle)
{
    return __atomic_load_n(&handle->gate, __ATOMIC_ACQUIRE);
}

static uint32_t number_in(const struct crosslog_site_v2 *handle)
{
    return xl_summary_number(xl_summary_in(handle));
}

const struct xl_site *xl_site_of(const struct crosslog_site_v2 *handle,
                                 const struct crosslog_gate_v2 *gate)
{
    const struct crosslog_gate_v2 *const first_gate = gate_in(handle);
    if (first_gate == gate)
        return xl_catalog_sites()[number_in(handle)];
    return first_gate && first_gate != &no_site ? xl_sibling_of(xl_summary_in(handle), gate) : NULL;
}

static void insert(struct xl_site_index *index, const struct xl_site *site)
{
    uint64_t hash = site->sibling_of ? xl_sibling_hash(site->sibling_of, site->key.gate)
                                     : hash_of_key(&site->key);
    while (xl_site_in_slot(index, hash))
        hash++;
    atomic_store_explicit(&index->slots[hash & index->mask], site, memory_order_release);
}

static bool make_room_in_index(void)
{
    const size_t old_size = writable ? writable->mask + 1 : 0;
    if (indexed < old_size / 2)
        return true;
    const size_t size = XL_MAX(old_size * INDEX_GROWTH, (size_t)FIRST_INDEX_SIZE);
    struct xl_site_index *const index =
        xl_registry_allocate(sizeof *index + size * sizeof *index->slots);
    if (!index)
        return false;
    index->mask = size - 1;
    for (size_t i = 0; i < old_size; i++)
        if (xl_site_in_slot(writable, i))
            insert(index, xl_site_in_slot(writable, i));
    atomic_store_explicit(&xl_site_index, writable = index, memory_order_release);
    return true;
}

/* The memory is zeroed, so each gets a terminator. The entry's header is counted, and has room. */
static void copy_strings(struct xl_site_key *key, char *out)
{
    struct xl_span *const strings[] = {&key->source.logger, &key->source.file,
                                       &key->source.function, &key->format};
    for (size_t i = 0; i < XL_LENGTH(strings); i++) {
        const char *const copy = out;
        out = xl_copy(out, strings[i]->data, strings[i]->size) + 1;
        strings[i]->data = copy;
    }
}

static const struct xl_site *add(const struct xl_site_key *key, uint32_t sibling_of)
{
    const size_t plan_size = xl_plan_size(key->format);
    const size_t entry_size = xl_catalog_entry_size(key);
    const uint32_t number = plan_size && make_room_in_index() ? xl_catalog_reserve(entry_size) : 0;
    struct xl_site *const site =
        number ? xl_registry_allocate(sizeof *site + plan_size + entry_size) : NULL;
    if (!site)
        return NULL;
    *site = (struct xl_site){
        .key = *key, .traits = word_of(traits_in(key)), .number = number, .sibling_of = sibling_of};
    copy_strings(&site->key, (char *)(site + 1) + plan_size);

    struct xl_source *const source = &site->key.source;
    struct xl_arguments arguments;
    source->plan = xl_plan_compile(site + 1, site->key.format, &arguments);
    source->serial = number;
    source->logger_serial = xl_logger_serial(xl_logger_number(key->gate), source);
    site->summary = xl_summarize(number, &arguments);
    struct xl_argument *const list = xl_registry_allocate(arguments.count * sizeof *list);
    if (!list)
        return NULL;
    site->arguments = memcpy(list, arguments.list, arguments.count * sizeof *list);
    site->argument_count = arguments.count;
    xl_catalog_add(site);
    insert(writable, site);
    indexed++;
    return site;
}

/* A format that comes only once, as when a message is passed for one, is not worth a site. */
static const struct xl_site *enter_run_time_format(const struct xl_site_key *key)
{
    const struct xl_source *const source = &key->source;
    const uint64_t cause =
        source->line ? hash_of_place(key) : xl_mix_word(0, (uintptr_t)key->format.data);
    const enum xl_quota quota =
        source->line && xl_is_new_place(cause) ? XL_PLACED_FORMATS : XL_OTHER_FORMATS;
    if (!xl_quota_allows(quota, cause) ||
        (quota == XL_OTHER_FORMATS && !xl_was_seen_before(hash_of_key(key))) ||
        !xl_plan_size(key->format))
        return NULL;
    struct xl_registry_lock held;
    xl_registry_lock(&held);
    const struct xl_site *site = find(key);
    if (!site) {
        xl_quota_charge(quota, cause, xl_catalog_entry_size(key));
        site = add(key, 0);
    }
    xl_registry_unlock(&held);
    return site;
}

static void fill_handle(struct crosslog_site_v2 *handle, const struct xl_site_key *key)
{
    const struct xl_site *site = find(key);
    if (site || (site = add(key, 0))) {
        handle->steps = site->summary.steps;
        handle->name = site->summary.name;
    }
    __atomic_store_n(&handle->gate, site ? key->gate : &no_site, __ATOMIC_RELEASE);
}

const struct xl_site *xl_site_enter(struct crosslog_site_v2 *handle, const struct xl_site_key *key)
{
    if (!handle)
        return enter_run_time_format(key);
    const struct crosslog_gate_v2 *const first_gate = gate_in(handle);
    const struct xl_site *site = xl_site_of(handle, key->gate);
    if (site || first_gate == &no_site ||
        (first_gate && !xl_quota_allows(XL_SIBLINGS, number_in(handle))))
        return site;

    struct xl_registry_lock held;
    xl_registry_lock(&held);
    if (!gate_in(handle))
        fill_handle(handle, key);
    if (!(site = xl_site_of(handle, key->gate)) && gate_in(handle) != &no_site) {
        xl_quota_charge(XL_SIBLINGS, number_in(handle), xl_catalog_entry_size(key));
        site = add(key, number_in(handle));
    }
    xl_registry_unlock(&held);
    return site;
}
