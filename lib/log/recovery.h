/* One look for dead processes' files. collect.c decides when to take one. */
#pragma once

#include "spool/spool.h"

struct xl_recovery {
    /* The caller sets these. */
    bool is_first;        /* it says why a file is kept */
    bool waits_for_sinks; /* the program may yet add those that the dead process had */
    bool discards;        /* a stream leads to /dev/null */
    bool has_redirected;  /* the streams are not those of open */

    bool left_files;       /* a later look may be able to take them */
    bool sinks_failed;     /* so later files wait, to stay in order and to keep open short */
    unsigned failed_sinks; /* the same for backlog files, as bits */

    /* Where the look is. */
    int directory;
    enum xl_claim claim;
};

/* Writes their lines, and logs what it cannot do. Holding the drain. */
void xl_recover_spools(struct xl_recovery *recovery);
