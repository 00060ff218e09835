/* Stands in for the work that a service does between two lines, which cools the caches. */
#pragma once

#include "harness/base.h"

struct evictor {
    char *memory;
    size_t size;
};

struct evictor evictor_make(size_t size);
void evictor_free(struct evictor *evictor);

/* Writes to each cache line of the memory, then runs through 9,000 jumps. */
void evict(const struct evictor *evictor);
