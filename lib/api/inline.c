/* The header's inline functions, for a program that takes the address of one. */
#define CROSSLOG_INLINE_ __attribute__((visibility("default")))
#include <crosslog.h>
