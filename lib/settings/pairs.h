/* Splits a settings string into key=value pairs. It knows no keys. */
#pragma once

#include "settings/settings.h"

struct xl_pairs {
    struct xl_span rest;
    struct xl_span key;
    struct xl_span value;
    bool has_value; /* false for a word with no `=` after it */
    bool quoted;
    char unescaped[XL_PATH_SIZE];
};

void xl_pairs_begin(struct xl_pairs *pairs, const char *text);

/* 1 with the next pair, 0 at the end, or -EINVAL with a message. */
int xl_pairs_next(struct xl_pairs *pairs);

/*
 * Has an unquoted value take in the words that follow on its line, up to the next key. This is
 * for `4 MB` and `net,db`, where a separator is part of the value.
 */
void xl_pairs_extend(struct xl_pairs *pairs);
