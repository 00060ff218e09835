/*
 * Finds a host's addresses without making anyone who logs wait for a name server. The drain asks
 * for a lookup, ordinary code starts a thread for it, and the drain later takes the result.
 */
#pragma once

#include <sys/socket.h>

#include "settings/settings.h"

struct xl_address {
    int type; /* SOCK_DGRAM or SOCK_STREAM */
    socklen_t size;
    struct sockaddr_storage storage;
};

struct xl_addresses {
    size_t count;
    struct xl_address at[8];
};

/* Ignores an address that there is no room for. */
void xl_addresses_add(struct xl_addresses *addresses, int type, const void *address,
                      socklen_t size);

/* False if the host is a name, and needs a lookup. */
bool xl_addresses_parse(struct xl_addresses *addresses, const struct xl_syslog_settings *host);

struct xl_lookup;

/* The first lookup is asked for already. NULL if there is no memory. */
struct xl_lookup *xl_lookup_open(const struct xl_syslog_settings *host);

/* A thread that is still running frees it when it ends. */
void xl_lookup_close(struct xl_lookup *lookup);

/* Asks for another, unless the last was too recent. For the drain's owner; signal-safe. */
void xl_lookup_ask(struct xl_lookup *lookup);

/*
 * Once after each lookup, gives the addresses last found, which may be none. Otherwise NULL. For
 * the drain's owner; signal-safe.
 */
const struct xl_addresses *xl_lookup_take(struct xl_lookup *lookup);

/* Starts the thread, if a lookup was asked for. Outside the drain. */
void xl_lookup_start(struct xl_lookup *lookup);

/* Waits a while for the first lookup, or at close for a last one. Outside the drain. */
void xl_lookup_await(struct xl_lookup *lookup, bool is_closing);

void xl_lookup_forked(struct xl_lookup *lookup);
