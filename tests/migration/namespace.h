/* For tests in which something may send to /dev/log or the journal, or look up a name. */
#pragma once

#include "support/support.h"

#define REPLACEMENT (BUILD_ROOT "/lib/syslog/libcrosslog-syslog.so")

/*
 * Gives this test and its children a /dev, /run, /var/log and network of their own, or skips it.
 * They cannot read the kernel's log, and names resolve only by a hosts file of their own.
 */
void enter_empty_namespace(void);
void set_hosts(const char *text);

/* The same. Returns a socket that is bound to that /dev/log, and holds ten datagrams. */
int enter_private_namespace(void);

/* The datagrams that are waiting, a line for each, with the time and any process id left out. */
const char *received(int collector);

/* Skips a test that preloads, since a sanitizer's runtime would have to come first. */
void require_preload(void);
