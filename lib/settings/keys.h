/* Every key, with what it accepts and where its value goes. docs/settings.md lists the same. */
#pragma once

#include "settings/names.h"

enum xl_key_id {
    XL_KEY_FILE,
    XL_KEY_LEVEL,
    XL_KEY_LOGGER_LEVEL,
    XL_KEY_LOGGERS,
    XL_KEY_FORMAT,
    XL_KEY_PATTERN,
    XL_KEY_COLOR,
    XL_KEY_TIME,
    XL_KEY_SOURCE,
    XL_KEY_PID,
    XL_KEY_FIELD,
    XL_KEY_ROTATE,
    XL_KEY_EVERY,
    XL_KEY_KEEP,
    XL_KEY_FILE_MODE,
    XL_KEY_SYNC,
    XL_KEY_SYSLOG,
    XL_KEY_FACILITY,
    XL_KEY_MODE,
    XL_KEY_IO,
    XL_KEY_OVERFLOW,
    XL_KEY_FLUSH,
    XL_KEY_MEMORY,
    XL_KEY_MAX_LINE,
    XL_KEY_CLOCK,
    XL_KEY_SPOOL,
    XL_KEY_NAME,
    XL_KEY_ENV,
    XL_KEYS
};

/* The first spelling is the one that messages show. */
struct xl_word {
    int value;
    const char *spellings[7]; /* ended by NULL */
};

struct xl_key {
    const char *name;   /* as messages show it */
    const char *alias;  /* another spelling */
    const char *prefix; /* for a family of keys: what comes before the part that users choose */

    bool of_sink; /* the member is in xl_sink_settings, and not in xl_settings */
    size_t offset;
    size_t size;

    /* A value is one of the words, or else a number within limits, or else what `store` takes. */
    const struct xl_word *words;
    int64_t (*read_number)(struct xl_span text);
    int64_t least;
    int64_t most;
    xl_value_parser *store;
    bool many_words;     /* see xl_pairs_extend() */
    const char *accepts; /* for messages: everything but the words */
};

extern XL_HIDDEN const struct xl_key xl_keys[XL_KEYS];

/* NULL for an unknown key. In a family, `*name` is left with the part after the prefix. */
const struct xl_key *xl_key_find(struct xl_span *name);

/* Stores a value in `member`, which has the key's size and type. A failure changes nothing. */
bool xl_key_store(const struct xl_key *key, void *member, struct xl_span value);

/* NULL unless `text` is one of the key's words. */
const struct xl_word *xl_key_word(const struct xl_key *key, struct xl_span text);
