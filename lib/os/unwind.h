/* Return addresses, and the modules that they lie in. */
#pragma once

#include "os/base.h"

/* Does beforehand what a handler cannot: loads the unwinder, and learns the program's path. */
void xl_unwind_prepare(void);

/* Fills `frames` from the innermost outwards. musl has no unwinder, and leaves them alone. */
void xl_unwind(void **frames, int count);

/* The module's path, or NULL. `*address` becomes what the linker gave, which addr2line takes. */
const char *xl_locate(uintptr_t *address);
