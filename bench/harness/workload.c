#include "harness/workload.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness/input.h"

enum { EVENT_COUNT = 1024, STRING_SIZE = 200, LONGEST_ESCAPE = 6 };

/* More events, because a branch predictor could learn a short cycle of sites. */
enum { MIX_EVENT_COUNT = 4096, SHORTEST_NAME = 3, LONGEST_NAME = 32 };

const char *const workload_names[] = {"request", "constant", "integers", "string", "json", "mix"};

static size_t mix_message(char *text, size_t size, const struct event *event, long id)
{
#define FORMAT_SITE(number, words, parts, ...)                                                     \
    case number:                                                                                   \
        return (size_t)snprintf(text, size, words parts, __VA_ARGS__);

    switch (event->site) {
        FOR_EACH_MIX_SITE(FORMAT_SITE, MIX_AS_PRINTF)
    default:
        fail("the mix has no site %d", event->site);
    }
}

size_t workload_message(char *text, size_t size, enum workload workload, const struct event *event,
                        long id)
{
    switch (workload) {
    case WORKLOAD_REQUEST:
        return (size_t)snprintf(text, size, REQUEST_FORMAT, id, event->text, event->status,
                                event->took);
    case WORKLOAD_CONSTANT:
        return (size_t)snprintf(text, size, CONSTANT_MESSAGE);
    case WORKLOAD_INTEGERS:
        return (size_t)snprintf(text, size, INTEGERS_FORMAT, id, event->status, event->bytes);
    case WORKLOAD_JSON:
        return (size_t)snprintf(text, size, JSON_FORMAT "}", id, event->text, event->status,
                                event->took, event->cached ? "true" : "false");
    case WORKLOAD_MIX:
        return mix_message(text, size, event, id);
    case WORKLOAD_NAMED:
        return (size_t)snprintf(text, size, LOGGER_STEM "%d: " REQUEST_FORMAT, event->logger, id,
                                event->text, event->status, event->took);
    case WORKLOAD_CONTEXT:
        return (size_t)snprintf(text, size, REQUEST_FORMAT " " CONTEXT_KEY "=%ld", id, event->text,
                                event->status, event->took, id);
    default:
        snprintf(text, size, "%s", event->text);
        return event->length;
    }
}

static size_t line_size_of(const struct job *job, const struct event *event)
{
    const char *frame =
        job->workload == WORKLOAD_JSON
            ? "{\"time\":\"2026-12-25T04:07:59.782456Z\",\"level\":\"info\",\"thread\":\"\",\n"
            : "2026-12-25T04:07:59.782456Z INFO  [] \n";
    return strlen(frame) + job->thread_id_digits +
           workload_message(NULL, 0, job->workload, event, FIRST_ID);
}

static struct event random_event(uint64_t *seed)
{
    static const char *const users[] = {"www", "root",   "admin",  "guest",
                                        "api", "backup", "deploy", "monitor"};
    static const int statuses[] = {200, 200, 200, 200, 201, 304, 404, 500};
    struct event event = {.text = users[next_random(seed) % COUNT_OF(users)]};
    event.length = (uint32_t)strlen(event.text);
    event.status = statuses[next_random(seed) % COUNT_OF(statuses)];
    event.bytes = (int)(next_random(seed) % 200000);
    event.cached = next_random(seed) % 2;
    /* Odd, because loggers disagree on whether a whole number of milliseconds ends in ".0". */
    const uint32_t nanoseconds = (100000 + next_random(seed) % 20000000) | 1;
    event.took = nanoseconds / 1e6;
    return event;
}

/* Gives an event `length` bytes of text: the end of `letters`. */
static void set_text(struct event *event, const char *letters, size_t length)
{
    event->text = letters + MAX_LINE_SIZE - length;
    event->length = (uint32_t)length;
}

static struct events events_of_input(const struct input *input)
{
    struct events made = {allocate(input->count, sizeof *made.events), input->count, NULL};
    for (size_t i = 0; i < input->count; i++) {
        made.events[i].text = input->lines[i].text;
        made.events[i].length = (uint32_t)input->lines[i].length;
    }
    return made;
}

struct events events_make(const struct job *job)
{
    if (job->workload == WORKLOAD_INPUT)
        return events_of_input(job->input);

    const size_t count = job->workload == WORKLOAD_MIX ? MIX_EVENT_COUNT : EVENT_COUNT;
    struct events made = {allocate(count, sizeof *made.events), count,
                          allocate(MAX_LINE_SIZE + 1, 1)};
    uint64_t seed = 0x9e3779b97f4a7c15;
    for (size_t i = 0; i < MAX_LINE_SIZE; i++)
        made.text[i] = (char)('a' + next_random(&seed) % 26);

    for (size_t i = 0; i < count; i++) {
        struct event *event = &made.events[i];
        *event = random_event(&seed);
        event->logger = (uint8_t)(i % NAMED_LOGGERS);
        if (job->line_size) {
            set_text(event, made.text, 0);
            set_text(event, made.text, job->line_size - line_size_of(job, event));
        } else if (job->workload == WORKLOAD_STRING) {
            set_text(event, made.text, STRING_SIZE);
        } else if (job->workload == WORKLOAD_MIX) {
            event->site = (uint8_t)(next_random(&seed) % MIX_SITES);
            set_text(event, made.text,
                     SHORTEST_NAME + next_random(&seed) % (LONGEST_NAME - SHORTEST_NAME + 1));
        }
    }
    return made;
}

void events_free(struct events *events)
{
    free(events->events);
    free(events->text);
}

static size_t count_escapable(const struct event *event)
{
    size_t count = 0;
    for (size_t i = 0; i < event->length; i++) {
        const unsigned char byte = (unsigned char)event->text[i];
        count += byte < ' ' || byte > '~' || byte == '\\';
    }
    return count;
}

bool event_is_plain(const struct event *event)
{
    return event->length <= MAX_LINE_SIZE && count_escapable(event) == 0;
}

double workload_line_size(const struct job *job)
{
    struct events made = events_make(job);
    size_t total = 0;
    for (size_t i = 0; i < made.count; i++) {
        total += line_size_of(job, &made.events[i]) +
                 (LONGEST_ESCAPE - 1) * count_escapable(&made.events[i]);
    }
    events_free(&made);
    return (double)total / (double)made.count;
}

void job_set_line_size(struct job *job, size_t size)
{
    job->workload = size < MIN_REQUEST_SIZE ? WORKLOAD_STRING : WORKLOAD_REQUEST;
    job->line_size = size;
}

void job_set_json_size(struct job *job)
{
    const struct job json = {.workload = WORKLOAD_JSON, .thread_id_digits = job->thread_id_digits};
    job_set_line_size(job, (size_t)(workload_line_size(&json) + 0.5));
}
