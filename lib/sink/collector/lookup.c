/*
 * One word says who may use `found`:
 *
 *     IDLE -> ASKED -> RUNNING -> DONE -> TAKING -> IDLE
 *
 * The thread has it while RUNNING, and the drain while TAKING. Each change of the word pairs with
 * the next one, which passes `found` on.
 */
#include "sink/collector/lookup.h"

#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>

#include "os/deadlines.h"
#include "os/lock.h"
#include "sink/sink.h"

enum state { IDLE, ASKED, RUNNING, DONE, TAKING, CLOSED };

struct xl_lookup {
    _Atomic(enum state) state;
    _Atomic bool is_needed; /* none has succeeded since the last was asked for */
    bool forbids_threads;
    struct xl_syslog_settings host;
    struct xl_addresses found;
    int64_t open_deadline;

    /* These belong to the drain. */
    struct xl_addresses taken;
    int64_t pause;
    int64_t not_before;
};

/* Not part of a lookup, which may be freed as soon as it is done. */
static struct xl_event finished;

void xl_addresses_add(struct xl_addresses *addresses, int type, const void *address, socklen_t size)
{
    if (addresses->count == XL_LENGTH(addresses->at))
        return;
    struct xl_address *const added = &addresses->at[addresses->count++];
    *added = (struct xl_address){.type = type, .size = size};
    memcpy(&added->storage, address, size);
}

/* A failure leaves the addresses as they were. */
static bool resolve(struct xl_addresses *addresses, const struct xl_syslog_settings *host,
                    int flags)
{
    const struct addrinfo hints = {
        .ai_socktype = host->transport == XL_SYSLOG_TCP ? SOCK_STREAM : SOCK_DGRAM,
        .ai_flags = AI_NUMERICSERV | flags,
    };
    char port[sizeof "65535"];
    (void)snprintf(port, sizeof port, "%u", host->port);
    struct addrinfo *found = NULL;
    if (XL_FAULT("getaddrinfo") || getaddrinfo(host->address, port, &hints, &found) != 0)
        return false;
    addresses->count = 0;
    /* IPv4 first: more collectors listen there, and UDP cannot tell in time that one does not. */
    for (int ipv4 = 1; ipv4 >= 0; ipv4--)
        for (const struct addrinfo *each = found; each; each = each->ai_next)
            if ((each->ai_family == AF_INET) == ipv4)
                xl_addresses_add(addresses, hints.ai_socktype, each->ai_addr, each->ai_addrlen);
    freeaddrinfo(found);
    return true;
}

bool xl_addresses_parse(struct xl_addresses *addresses, const struct xl_syslog_settings *host)
{
    return resolve(addresses, host, AI_NUMERICHOST);
}

static bool change(struct xl_lookup *lookup, enum state from, enum state to)
{
    return atomic_compare_exchange_strong(&lookup->state, &from, to);
}

struct xl_lookup *xl_lookup_open(const struct xl_syslog_settings *host)
{
    struct xl_lookup *const lookup = XL_ALLOC(calloc(1, sizeof *lookup));
    if (!lookup)
        return NULL;
    lookup->host = *host;
    lookup->open_deadline = xl_after(XL_RESOLVE_LIMIT);
    xl_lookup_ask(lookup);
    return lookup;
}

void xl_lookup_close(struct xl_lookup *lookup)
{
    if (lookup && atomic_exchange(&lookup->state, CLOSED) != RUNNING)
        free(lookup);
}

void xl_lookup_ask(struct xl_lookup *lookup)
{
    lookup->is_needed = true;
    const int64_t now = xl_monotonic();
    if (now < lookup->not_before || (!change(lookup, IDLE, ASKED) && lookup->state != ASKED))
        return;
    xl_table.housekeeping_is_due = true;
    /* By time, since a collector that accepts and then hangs up would look like a success. */
    const bool is_new_trouble =
        !lookup->pause || now > lookup->not_before + XL_LOOKUP_LAST_INTERVAL;
    lookup->pause = is_new_trouble ? XL_RECONNECT_FIRST_INTERVAL
                                   : XL_MIN(2 * lookup->pause, XL_LOOKUP_LAST_INTERVAL);
    lookup->not_before = now + lookup->pause;
}

const struct xl_addresses *xl_lookup_take(struct xl_lookup *lookup)
{
    if (lookup->state != DONE || !change(lookup, DONE, TAKING))
        return NULL;
    lookup->taken = lookup->found;
    lookup->state = IDLE;
    return &lookup->taken;
}

static void look_up(struct xl_lookup *lookup)
{
    XL_STEP("lookup: started");
    if (resolve(&lookup->found, &lookup->host, 0))
        lookup->is_needed = false;
    if (!change(lookup, RUNNING, DONE))
        free(lookup);
    xl_event_announce(&finished);
}

static void *run(void *lookup)
{
    xl_tsan_ignore(true);
    xl_set_thread_name("crosslog-lookup");
    look_up(lookup);
    xl_tsan_ignore(false);
    return NULL;
}

static bool start_thread(struct xl_lookup *lookup)
{
    return !lookup->forbids_threads && xl_start_thread(NULL, run, lookup) == 0;
}

void xl_lookup_start(struct xl_lookup *lookup)
{
    if (!change(lookup, ASKED, RUNNING) || start_thread(lookup))
        return;
    lookup->state = ASKED;
    xl_event_announce(&finished);
}

void xl_lookup_await(struct xl_lookup *lookup, bool is_closing)
{
    const int64_t deadline = is_closing ? xl_after(XL_RESOLVE_LIMIT) : lookup->open_deadline;
    if (!lookup->is_needed || xl_monotonic() >= deadline)
        return;
    const bool starts =
        change(lookup, ASKED, RUNNING) ||
        (is_closing && (change(lookup, IDLE, RUNNING) || change(lookup, DONE, RUNNING)));
    /* A process that can have no thread would otherwise never find its collector. */
    if (starts && !start_thread(lookup))
        look_up(lookup);
    for (uint32_t count = finished.count;
         lookup->state == RUNNING && xl_event_wait(&finished, count, deadline);)
        count = finished.count;
}

/* The thread is gone, and may have been writing. */
void xl_lookup_forked(struct xl_lookup *lookup)
{
    /* ThreadSanitizer kills a child that starts a thread if its parent had several. */
    lookup->forbids_threads = xl_host_has_tsan();
    lookup->not_before = 0;
    finished.waiters = 0;
    if (change(lookup, RUNNING, ASKED))
        lookup->found.count = 0;
    change(lookup, TAKING, DONE);
}
