/* What a block of statements in the manual may take for granted. */
#include <crosslog.h>

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <syslog.h>
#include <time.h>
#include <unistd.h>

/* The running example. */
extern struct crosslog_logger net;
extern const char *address;
extern int port;
extern bool tls;

#ifdef __cplusplus
#include <crosslog.hpp>
#include <string>

extern std::string user;
#endif
