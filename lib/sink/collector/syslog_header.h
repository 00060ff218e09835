/*
 * What comes before a line in a syslog message. Over a network that is the header of RFC 5424. On a
 * Unix socket it is the older BSD header, as syslog(3) sends it: most local daemons read no other.
 */
#pragma once

#include "buffer/line.h"
#include "settings/settings.h"

struct xl_syslog_header {
    bool is_bsd;
    bool local_time;
    bool tags_by_ident; /* a line of libcrosslog-syslog has its ident for a logger */
    unsigned facility;
    char host[65];
    char program[XL_NAME_SIZE];
};

enum { XL_SYSLOG_HEADER_ROOM = 256 };

void xl_syslog_header_init(struct xl_syslog_header *header, const struct xl_sink_settings *wanted,
                           const struct xl_settings *settings);

/* The rest is signal-safe. */

unsigned xl_syslog_facility(const struct xl_syslog_header *header, const struct xl_source *source);
struct xl_span xl_syslog_tag(const struct xl_syslog_header *header, const struct xl_source *source);

/* The size of the header, of either form, that starts a message; 0 if there is none. */
size_t xl_syslog_header_size(struct xl_span message);

/* Returns the end. */
char *xl_syslog_header_put(char *out, const struct xl_syslog_header *header,
                           const struct xl_line *line);

/*
 * For a message whose header has the other form: puts one of this form with the same priority, and
 * takes that priority off the message. The old header's rest stays as text, since it has the time.
 */
char *xl_syslog_header_convert(char *out, const struct xl_syslog_header *header,
                               struct xl_span *message);
