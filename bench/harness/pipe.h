/* A pipe to a process that copies it to the log file, as a service manager would. */
#pragma once

/* Makes standard output such a pipe. The reader's CPU is not this process's. */
void pipe_open(void);

/* Closes standard output, and returns once the file holds all that was written to it. */
void pipe_close(void);
