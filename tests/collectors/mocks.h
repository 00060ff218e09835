/* Collectors of the test's own. What they receive lasts until the next call. */
#pragma once

#include "sinks/helpers.h"

/* At temp_path("socket"). */
int listen_locally(int type);

void open_tcp(struct endpoint endpoint, const char *settings);
FILE *accept_stream(int listener);

const char *receive(int fd);

/* RFC 6587 section 3.4.1. NULL at the end of the stream. */
const char *receive_frame(FILE *stream);

/* Checks the header by the grammar of RFC 5424 section 6, and returns what follows it. */
const char *body_of(const char *message);

const char *end_of(const char *text, size_t size);

#define assert_ends_with(text, end) cr_assert_str_eq(end_of(text, strlen(end)), end)

/* The socket of the log's first sink. */
int library_socket(void);

/* Whether the kernel, or the sink itself, knows yet that its peer has closed. */
bool collector_has_hung_up(void);
