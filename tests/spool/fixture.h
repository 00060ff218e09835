/* What the spool's tests share. Free of Criterion. */
#pragma once

#include "support/child.h"
#include "support/plain.h"
#include "support/tally.h"

/* Directories of this process's own, made on first use, and its log in the second. */
const char *spool_dir(void);
const char *logs_dir(void);
const char *main_log(void);

/* Empties both. */
void reset_fixture(void);

/* The paths in a directory, sorted. */
struct lines files_in(const char *directory);

/* Opens main_log() with a spool, as the service `test`. Later settings win. */
void open_spooled(const char *settings);

/* Opens and closes, which recovers. As a child's body, `settings` is a string. */
int recover(void *settings);

/* The same here, giving the number of lines recovered. */
uint64_t recover_here(const char *settings);

_Noreturn void kill_self(void);

/* Adds the files of logs_dir() whose names start with `name`, archives first. */
void tally_add_logs(struct tally_builder *builder, const char *name);

/* How many lines of those files contain `part`. */
long count_in_logs(const char *name, const char *part);

#define RECOVERED "from the spool of process"
#define MAY_REPEAT "may be repeated"
