#include "settings/parser.h"

bool xl_is_level_word(struct xl_span word)
{
    return xl_key_word(&xl_keys[XL_KEY_LEVEL], xl_trim(word));
}

/* A key that takes a path would take any word, but nobody means `spool=debug` by `pool=debug`. */
static bool could_be_meant(const struct xl_key *key, struct xl_span value)
{
    const bool means_off = xl_key_word(&xl_keys[XL_KEY_LEVEL], value)->value == CROSSLOG_LEVEL_OFF;
    return key->prefix || xl_key_word(key, value) || (key->store && means_off);
}

bool xl_is_logger_level(struct xl_span name, struct xl_span value)
{
    value = xl_trim(value);
    if (!xl_is_level_word(value) || xl_key_known_elsewhere_as(name))
        return false;
    const char *const dot = memchr(name.data, '.', name.size);
    struct xl_guess guess = {.typed = dot ? xl_span_between(name.data, dot + 1) : name};
    for (const struct xl_key *key = xl_keys; key < xl_keys + XL_KEYS; key++)
        if ((key->prefix != NULL) == (dot != NULL) && could_be_meant(key, value))
            xl_guess_consider(&guess, key->prefix ? key->prefix : key->name);
    /* The same slip with another separator, as in `level_net`. */
    return !guess.best && !xl_take_prefix(&name, "level_") && !xl_take_prefix(&name, "level:");
}
