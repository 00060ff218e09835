/* Keeps a bit for each line of each writer. */
#include "support/tally.h"

#include "support/plain.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MARK "numbered "

/* Anything larger is a torn number. */
enum { NUMBER_MAX = 1 << 30 };

struct account {
    unsigned char *seen;
    size_t seen_size;
    long expected;
    long next; /* one past the highest number seen */
};

struct tally_builder {
    struct tally tally;
    int writers;
    struct account accounts[];
};

static char letters[PADDING_MAX + 1];

/* Early, for programs that log from constructors of their own. */
__attribute__((constructor(101))) static void fill_letters(void)
{
    for (size_t i = 0; i < PADDING_MAX; i++)
        letters[i] = (char)('a' + i % 26);
}

const char *padding(size_t size)
{
    MUST(size <= PADDING_MAX);
    return letters + PADDING_MAX - size;
}

struct tally_builder *start_tally(int writers)
{
    struct tally_builder *const builder =
        calloc(1, sizeof *builder + (size_t)writers * sizeof builder->accounts[0]);
    MUST(builder);
    builder->writers = writers;
    return builder;
}

void tally_expect(struct tally_builder *builder, int writer, long lines)
{
    MUST(writer < builder->writers);
    builder->accounts[writer].expected = lines;
}

static void blame(struct tally *tally, long *count, const char *fault, const char *line)
{
    ++*count;
    if (!tally->first[0])
        snprintf(tally->first, sizeof tally->first, "%s: %.160s", fault, line);
}

static bool has_seen(const struct account *account, long number)
{
    const size_t byte = (size_t)number / 8;
    return byte < account->seen_size && (account->seen[byte] & 1U << number % 8);
}

static void mark_seen(struct account *account, long number)
{
    const size_t byte = (size_t)number / 8;
    if (byte >= account->seen_size) {
        const size_t size = 2 * byte + 1;
        unsigned char *const seen = realloc(account->seen, size);
        MUST(seen);
        memset(seen + account->seen_size, 0, size - account->seen_size);
        account->seen = seen;
        account->seen_size = size;
    }
    account->seen[byte] |= (unsigned char)(1U << number % 8);
}

/* Steps over a number below `limit` and the character that must follow it. */
static bool take_number(const char **text, long limit, char follower, long *number)
{
    char *end;
    *number = strtol(*text, &end, 10);
    if (end == *text || *end != follower || *number < 0 || *number >= limit)
        return false;
    *text = end + 1;
    return true;
}

static void add_numbered(struct tally_builder *builder, const char *line, const char *text)
{
    struct tally *const tally = &builder->tally;
    long writer, number, size;
    if (!take_number(&text, builder->writers, '/', &writer) ||
        !take_number(&text, NUMBER_MAX, ' ', &number) ||
        !take_number(&text, PADDING_MAX + 1, ':', &size) || strlen(text) <= (size_t)size ||
        memcmp(text, padding((size_t)size), (size_t)size) != 0 || text[size] != ';' ||
        strstr(text + size, MARK)) {
        blame(tally, &tally->torn, "torn", line);
        return;
    }

    struct account *const account = &builder->accounts[writer];
    if (has_seen(account, number)) {
        blame(tally, &tally->repeated, "repeated", line);
        return;
    }
    mark_seen(account, number);
    tally->seen++;
    if (number < account->next)
        blame(tally, &tally->misplaced, "misplaced", line);
    else
        account->next = number + 1;
}

void tally_add_line(struct tally_builder *builder, const char *line)
{
    const char *text = strstr(line, MARK);
    if (text) {
        add_numbered(builder, line, text + strlen(MARK));
        return;
    }
    long lost;
    text = strstr(line, "lost ");
    if (text)
        text += strlen("lost ");
    if (text && take_number(&text, NUMBER_MAX, ' ', &lost) && strncmp(text, "line", 4) == 0)
        builder->tally.lost += lost;
    else if (*line)
        builder->tally.other++;
}

void tally_add_file(struct tally_builder *builder, const char *path)
{
    FILE *const file = fopen(path, "re");
    if (!file)
        return;
    char *line = NULL;
    size_t room = 0;
    for (ssize_t length; (length = getline(&line, &room, file)) > 0;) {
        if (line[length - 1] == '\n') {
            line[length - 1] = '\0';
            tally_add_line(builder, line);
        } else {
            blame(&builder->tally, &builder->tally.torn, "unended", line);
        }
    }
    free(line);
    fclose(file);
}

struct tally finish_tally(struct tally_builder *builder)
{
    struct tally tally = builder->tally;
    for (int writer = 0; writer < builder->writers; writer++) {
        const struct account *const account = &builder->accounts[writer];
        for (long number = 0; number < account->expected || number < account->next; number++) {
            if (has_seen(account, number))
                continue;
            tally.missing++;
            if (!tally.first[0])
                snprintf(tally.first, sizeof tally.first, "missing: %d/%ld", writer, number);
        }
        free(account->seen);
    }
    free(builder);
    return tally;
}

struct tally tally_file(const char *path, int writers, long lines_each)
{
    struct tally_builder *const builder = start_tally(writers);
    for (int writer = 0; writer < writers; writer++)
        tally_expect(builder, writer, lines_each);
    tally_add_file(builder, path);
    return finish_tally(builder);
}

bool is_accounted(struct tally tally)
{
    return tally.missing == tally.lost && !tally.repeated && !tally.misplaced && !tally.torn;
}

bool is_complete(struct tally tally)
{
    return is_accounted(tally) && !tally.lost;
}

const char *describe_tally(struct tally tally)
{
    return text_of("%ld seen, %ld missing, %ld reported lost, %ld repeated, %ld misplaced, "
                   "%ld torn, %ld other; first %s",
                   tally.seen, tally.missing, tally.lost, tally.repeated, tally.misplaced,
                   tally.torn, tally.other, tally.first[0] ? tally.first : "fault: none");
}
