#include "buffer/loggers.h"

#include <errno.h>

#include "buffer/registry.h"
#include "buffer/thread.h"
#include "os/process.h"
#include "os/sys.h"
#include "text/utf8.h"

enum { BUCKETS = 256, MOST_LOGGERS = 65536 };

/* Levels are read with relaxed atomics: a change need not be ordered with anything else. */
struct logger {
    unsigned char gate; /* first, so that a gate leads to its logger */
    _Atomic bool follows_root;
    uint8_t name_size;
    struct logger *next;
    char name[];
};

unsigned char crosslog_root_gate_v1 = CROSSLOG_LEVEL_INFO;
static _Atomic int root_level = CROSSLOG_LEVEL_INFO;
static _Atomic int lowest_sink_level = CROSSLOG_LEVEL_OFF;

/* The rest belongs to the registry's lock. */
static struct logger *buckets[BUCKETS];
static size_t logger_count;
static struct xl_level_rule rules[XL_LEVEL_RULES];
static size_t rule_count;

static const struct logger *logger_of(const unsigned char *gate)
{
    return gate == &crosslog_root_gate_v1 ? NULL : (const struct logger *)(const void *)gate;
}

struct xl_span xl_logger_name(const unsigned char *gate)
{
    const struct logger *const logger = logger_of(gate);
    return logger ? (struct xl_span){logger->name, logger->name_size} : XL_SPAN("");
}

bool xl_logger_below_root(const unsigned char *gate, enum crosslog_level level)
{
    const struct logger *const logger = logger_of(gate);
    return (int)level < atomic_load_explicit(&root_level, memory_order_relaxed) &&
           xl_loggers_admit_below_root() &&
           (!logger || atomic_load_explicit(&logger->follows_root, memory_order_relaxed));
}

bool xl_loggers_admit_below_root(void)
{
    return atomic_load_explicit(&lowest_sink_level, memory_order_relaxed) <
           atomic_load_explicit(&root_level, memory_order_relaxed);
}

bool xl_logger_is_within(struct xl_span logger, struct xl_span name)
{
    if (name.size > logger.size || (name.size < logger.size && logger.data[name.size] != '.'))
        return false;
    for (size_t i = 0; i < name.size; i++)
        if (name.data[i] != xl_lower(logger.data[i]))
            return false;
    return name.size > 0;
}

static unsigned char root_gate(void)
{
    const int root = atomic_load_explicit(&root_level, memory_order_relaxed);
    const int sinks = atomic_load_explicit(&lowest_sink_level, memory_order_relaxed);
    return (unsigned char)XL_MIN(root, sinks);
}

static void set_gate(struct logger *logger)
{
    const struct xl_level_rule *nearest = NULL;
    for (const struct xl_level_rule *rule = rules; rule < rules + rule_count; rule++)
        if (xl_logger_is_within(xl_logger_name(&logger->gate), xl_span_of(rule->logger)) &&
            (!nearest || strlen(rule->logger) > strlen(nearest->logger)))
            nearest = rule;
    atomic_store_explicit(&logger->follows_root, !nearest, memory_order_relaxed);
    __atomic_store_n(&logger->gate, nearest ? (unsigned char)nearest->level : root_gate(),
                     __ATOMIC_RELAXED);
}

static void set_all_gates(void)
{
    /* First, so that no fast call takes a line below the root level for an ordinary one. */
    xl_invalidate_fast_path();
    if (xl_loggers_admit_below_root())
        xl_barrier();
    __atomic_store_n(&crosslog_root_gate_v1, root_gate(), __ATOMIC_RELAXED);
    for (size_t i = 0; i < BUCKETS; i++)
        for (struct logger *logger = buckets[i]; logger; logger = logger->next)
            set_gate(logger);
}

static struct logger *find_or_add(struct xl_span name)
{
    struct logger **const bucket = &buckets[xl_hash(XL_HASH_SEED, name) % BUCKETS];
    for (struct logger *logger = *bucket; logger; logger = logger->next)
        if (xl_span_equal(xl_logger_name(&logger->gate), name))
            return logger;

    struct logger *const logger =
        logger_count < MOST_LOGGERS ? xl_registry_allocate(sizeof *logger + name.size) : NULL;
    if (logger) {
        logger->name_size = (uint8_t)name.size;
        memcpy(logger->name, name.data, name.size);
        set_gate(logger);
        logger->next = *bucket;
        *bucket = logger;
        logger_count++;
    }
    return logger;
}

const unsigned char *xl_logger_gate(struct xl_span name)
{
    name.size = xl_utf8_cut(name, XL_LOGGER_NAME_SIZE - 1);

    struct xl_registry_lock held;
    xl_registry_lock(&held);
    const struct logger *const logger = name.size ? find_or_add(name) : NULL;
    xl_registry_unlock(&held);

    /* A logger that cannot be registered still logs, as the root. */
    return logger ? &logger->gate : &crosslog_root_gate_v1;
}

static bool store_rule(const struct xl_level_rule *rule)
{
    if (!rule->logger[0]) {
        const int level = rule->level == XL_LEVEL_INHERIT ? CROSSLOG_LEVEL_INFO : rule->level;
        atomic_store_explicit(&root_level, level, memory_order_relaxed);
        return true;
    }
    size_t at = 0;
    while (at < rule_count && strcmp(rules[at].logger, rule->logger) != 0)
        at++;
    if (rule->level == XL_LEVEL_INHERIT) {
        if (at < rule_count)
            memmove(&rules[at], &rules[--rule_count], sizeof *rule);
        return true;
    }
    if (at == XL_LEVEL_RULES)
        return false;
    rules[at] = *rule;
    rule_count = XL_MAX(rule_count, at + 1);
    return true;
}

int xl_loggers_set(const struct xl_level_rule *rule)
{
    struct xl_registry_lock held;
    xl_registry_lock(&held);
    const bool stored = store_rule(rule);
    set_all_gates();
    xl_registry_unlock(&held);
    return stored
               ? 0
               : xl_fail(-ENOSPC,
                         "Cannot set level.%s: at most %d loggers can have a level of their own.",
                         rule->logger, XL_LEVEL_RULES);
}

void xl_loggers_admit(enum crosslog_level level)
{
    struct xl_registry_lock held;
    xl_registry_lock(&held);
    if ((int)level < atomic_load_explicit(&lowest_sink_level, memory_order_relaxed))
        atomic_store_explicit(&lowest_sink_level, (int)level, memory_order_relaxed);
    set_all_gates();
    xl_registry_unlock(&held);
}

void xl_loggers_reset(void)
{
    struct xl_registry_lock held;
    xl_registry_lock(&held);
    atomic_store_explicit(&root_level, CROSSLOG_LEVEL_INFO, memory_order_relaxed);
    atomic_store_explicit(&lowest_sink_level, CROSSLOG_LEVEL_OFF, memory_order_relaxed);
    rule_count = 0;
    set_all_gates();
    xl_registry_unlock(&held);
}
