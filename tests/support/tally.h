/*
 * Accounts for numbered lines, in any output format. Each writer, be it a thread, a process or a
 * signal handler, numbers its lines from 0:
 *
 *     CROSSLOG_INFO(NUMBERED(writer, n, 40));
 *     ...
 *     struct tally tally = tally_file(log_path(), writers, lines_each);
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A format and its values, for any logging call. `size` is evaluated twice. */
#define NUMBERED(writer, number, size)                                                             \
    "numbered %d/%ld %d:%s;", (int)(writer), (long)(number), (int)(size), padding((size_t)(size))

/* A string of `size` letters. Signal-safe. */
enum { PADDING_MAX = 1 << 17 };
const char *padding(size_t size);

struct tally {
    long seen;       /* distinct whole lines */
    long missing;    /* expected, or before a later line of their writer, but not seen */
    long repeated;   /* seen again */
    long misplaced;  /* first seen after a later line of their writer */
    long torn;       /* cut short, altered, or run into another */
    long lost;       /* the sum in loss notices */
    long other;      /* neither numbered, nor notices, nor empty */
    char first[200]; /* the first line at fault */
};

/* For one file, whose writers logged at least `lines_each`. */
struct tally tally_file(const char *path, int writers, long lines_each);

/* Every line is there, once, whole and in order, and none is reported lost. */
bool is_complete(struct tally tally);

/* The same, but for lines that are missing, which the notices count exactly. */
bool is_accounted(struct tally tally);

const char *describe_tally(struct tally tally);

/* For several files, oldest first, or for writers that logged different amounts. */
struct tally_builder;
struct tally_builder *start_tally(int writers);
void tally_expect(struct tally_builder *builder, int writer, long lines);
void tally_add_line(struct tally_builder *builder, const char *line);
void tally_add_file(struct tally_builder *builder, const char *path);
struct tally finish_tally(struct tally_builder *builder);
