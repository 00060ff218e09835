/* The streams of crosslog_fopen(), for the fork handlers. */
#pragma once

/* Logs this thread's unfinished lines, since the parent of a daemon will not. */
void xl_fopen_before_fork(void);

/* Forgets the others, which are the parent's to finish. */
void xl_fopen_forked(void);
