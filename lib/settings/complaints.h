/* The messages for settings that cannot be used. Each function returns -EINVAL. */
#pragma once

#include "settings/keys.h"

/* With `sink_only`, the message lists just the keys of an added sink. */
int xl_fail_unknown_key(struct xl_span name, bool sink_only);

/* `name` is the key as it was typed. */
int xl_fail_bad_value(const struct xl_key *key, struct xl_span name, struct xl_span value);

/* For a word with no `=`. `previous` is the key before it, if there was one. */
int xl_fail_lone_word(struct xl_span word, struct xl_span previous);
