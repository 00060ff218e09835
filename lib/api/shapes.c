/*
 * Log calls specialised by the shape of their arguments. Nearly every format has at most
 * four, each an integer (i), a double (d) or a string (s). Each of those 121 shapes gets a
 * function with no loop and no branch on types, and since its va_list goes nowhere, the
 * compiler does not spill the argument registers for it either.
 */
#include "api/shapes.h"
#include "buffer/fast.h"

/*
 * On these machines an int is passed in the low bytes of a full register or stack slot. So one
 * function reads both widths, stores eight bytes, and steps on by as many as the site says.
 */
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && (defined(__x86_64__) || defined(__aarch64__))
enum { SHAPES_WORK = true };
#else
enum { SHAPES_WORK = false };
#endif

/* clang-format off */
#define READ_i(n) const uint64_t value##n = va_arg(values, uint64_t);
#define READ_d(n) const double value##n = va_arg(values, double);
#define READ_s(n) const char *const value##n = va_arg(values, const char *);

#define MEASURE_i(n) size += sizeof(uint64_t);
#define MEASURE_d(n) size += sizeof(double);
#define MEASURE_s(n) const size_t size##n = xl_string_size(value##n); size += sizeof(uint16_t) + size##n;

#define STORE_i(n) memcpy(out, &value##n, sizeof(uint64_t)); out += site->widths[n];
#define STORE_d(n) out = xl_copy(out, &value##n, sizeof(double));
#define STORE_s(n) out = xl_capture_string(out, value##n, size##n);

#define PASS_i(n) , value##n
#define PASS_d(n) , value##n
#define PASS_s(n) , value##n

/* An underscore stands for no argument. */
#define READ__(n)
#define MEASURE__(n)
#define STORE__(n)
#define PASS__(n)

#define EACH(step, a, b, c, d) step##_##a(0) step##_##b(1) step##_##c(2) step##_##d(3)

#define DEFINE(a, b, c, d)                                                                         \
    static void log_##a##b##c##d(struct crosslog_site_v1 *handle, const unsigned char *gate,       \
                                 const char *format, ...)                                          \
    {                                                                                              \
        const uint64_t now = xl_cycles();                                                          \
        va_list values;                                                                            \
        va_start(values, format);                                                                  \
        EACH(READ, a, b, c, d)                                                                     \
        va_end(values);                                                                            \
                                                                                                   \
        size_t size = 0;                                                                           \
        EACH(MEASURE, a, b, c, d)                                                                  \
        const struct xl_site *const site = __atomic_load_n(&handle->state, __ATOMIC_RELAXED);      \
        struct xl_fast fast;                                                                     \
        if (XL_LIKELY(site->fast_gate == gate && xl_fast_begin(&fast, now))) {                          \
            if (XL_LIKELY(xl_fast_reserve(&fast, size))) {                                       \
                char *const payload = xl_fast_payload(&fast);                                    \
                char *out = payload;                                                               \
                EACH(STORE, a, b, c, d)                                                            \
                xl_fast_publish(&fast, site->number, payload, out);                              \
                return;                                                                            \
            }                                                                                      \
            xl_fast_end(&fast);                                                                  \
        }                                                                                          \
        general(handle, gate, format EACH(PASS, a, b, c, d));                                      \
    }

/* Depth first: a shape, then all that begin with it. xl_shape_for() counts the same way. */
#define FROM_3(X, a, b, c) X(a, b, c, _) X(a, b, c, i) X(a, b, c, d) X(a, b, c, s)
#define FROM_2(X, a, b) X(a, b, _, _) FROM_3(X, a, b, i) FROM_3(X, a, b, d) FROM_3(X, a, b, s)
#define FROM_1(X, a) X(a, _, _, _) FROM_2(X, a, i) FROM_2(X, a, d) FROM_2(X, a, s)
#define ALL_SHAPES(X) X(_, _, _, _) FROM_1(X, i) FROM_1(X, d) FROM_1(X, s)

#define NAME(a, b, c, d) log_##a##b##c##d,
/* clang-format on */

/* Without its format attribute: the format was checked where the macro made the call. */
static crosslog_entry_v1 *const general = crosslog_log_v1;

ALL_SHAPES(DEFINE)

crosslog_entry_v1 *xl_shape_for(const struct xl_site *site)
{
    static crosslog_entry_v1 *const shapes[] = {ALL_SHAPES(NAME)};
    if (!SHAPES_WORK || site->argument_count > XL_SHAPE_ARGUMENTS || !site->fast_gate)
        return general;

    size_t index = 0;
    size_t subtree = XL_LENGTH(shapes);
    for (uint32_t i = 0; i < site->argument_count; i++) {
        const struct xl_argument argument = site->arguments[i];
        if (argument.kind == XL_ARGUMENT_STRING && argument.precision != XL_PRECISION_NONE)
            return general;
        subtree = (subtree - 1) / 3;
        index += 1;
        if (argument.kind == XL_ARGUMENT_DOUBLE)
            index += subtree;
        else if (argument.kind == XL_ARGUMENT_STRING)
            index += 2 * subtree;
    }
    return shapes[index];
}
