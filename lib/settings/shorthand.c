#include "settings/parser.h"

bool xl_is_level_word(struct xl_span word)
{
    return xl_key_word(&xl_keys[XL_KEY_LEVEL], xl_trim(word));
}

/* A slip such as `dbug` counts, so that the complaint is about the value. */
static const struct xl_word *nearest_level(struct xl_span value)
{
    const struct xl_key *const key = &xl_keys[XL_KEY_LEVEL];
    return xl_key_word(key, xl_span_of(xl_nearest_word(key, value)));
}

/* A key that takes a path would take any word, but nobody means `spool=debug` by `pool=debug`. */
static bool could_be_meant(const struct xl_key *key, struct xl_span value,
                           const struct xl_word *level)
{
    return key->prefix || xl_key_word(key, value) ||
           (!xl_is_level_word(value) && xl_nearest_word(key, value)) ||
           (key->store && level->value == CROSSLOG_LEVEL_OFF);
}

/* As in `level_net` and `net.level`. */
static bool mentions_level(struct xl_span name)
{
    for (const char *start = name.data, *at = start; at <= name.data + name.size; at++) {
        if (at < name.data + name.size && !strchr("._-:", *at))
            continue;
        if (xl_is_word(xl_span_between(start, at), "level"))
            return true;
        start = at + 1;
    }
    return false;
}

bool xl_is_logger_level(struct xl_span name, struct xl_span value)
{
    value = xl_trim(value);
    const struct xl_word *const level = nearest_level(value);
    if (!level || xl_key_known_elsewhere_as(name) || mentions_level(name))
        return false;
    const char *const dot = memchr(name.data, '.', name.size);
    struct xl_guess guess = {.typed = dot ? xl_span_between(name.data, dot + 1) : name};
    for (const struct xl_key *key = xl_keys; key < xl_keys + XL_KEYS; key++)
        if ((key->prefix != NULL) == (dot != NULL) && could_be_meant(key, value, level))
            xl_guess_consider(&guess, key->prefix ? key->prefix : key->name);
    return !guess.best;
}
