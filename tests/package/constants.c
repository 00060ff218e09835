/* Numbers that the macros compile into programs, and that abidiff cannot see. */
#include <crosslog.h>

_Static_assert(CROSSLOG_LIMIT_ONCE_ == 0 && CROSSLOG_LIMIT_COUNT_ == 1 && CROSSLOG_LIMIT_TIME_ == 2,
               "the kinds of limit are ABI");

_Static_assert(CROSSLOG_TYPE_END_ == 0 && CROSSLOG_TYPE_INT_ == 1 && CROSSLOG_TYPE_UINT_ == 2 &&
                   CROSSLOG_TYPE_DOUBLE_ == 3 && CROSSLOG_TYPE_BOOL_ == 4 &&
                   CROSSLOG_TYPE_STRING_ == 5 && CROSSLOG_TYPE_ERRNO_ == 6,
               "the types of field are ABI");

_Static_assert(CROSSLOG_NEAR_KEY_ == 14 && CROSSLOG_FAR_KEY_ == 0xff, "the forms of a key are ABI");
