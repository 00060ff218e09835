/* What the modes are: who drains after a record is written, and what a full pool means. */
#pragma once

#include "buffer/writer.h"

/* Writes the record, or counts it as lost, and sees to the drain that it calls for. */
void xl_deliver(struct xl_store *store, const struct xl_origin *origin, struct xl_draft *draft,
                enum crosslog_level level);

/* Whether a line below ERROR can now do without all that, as long as it fits its page. */
bool xl_deliver_allows_fast_calls(void);
