#pragma once

#include "os/base.h"

/* Gives the calling thread an entry until it ends, unless it has one. False if none is to be had.
 */
bool xl_thread_register(void);
