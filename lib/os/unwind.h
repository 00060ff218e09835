/* Return addresses, and the modules that they lie in. */
#pragma once

#include "os/base.h"

/* Learns the program's path, for xl_locate(). */
void xl_unwind_prepare(void);

/* Fills `frames`, innermost first. Signal-safe from its second call on. Does nothing with musl. */
void xl_unwind(void **frames, int count);

/* The module's path, or NULL. `*address` becomes what the linker gave, which addr2line takes. */
const char *xl_locate(uintptr_t *address);
