/* The header's inline functions, for the calls that a compiler does not inline. */
#define CROSSLOG_INLINE_ __attribute__((visibility("default")))
#include <crosslog.h>
