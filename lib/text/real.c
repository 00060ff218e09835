#include "text/real.h"

#include "text/scan.h"

enum { LIMB = 1000000000, LIMB_DIGITS = 9, LIMBS = 86 };

/* In base 10^9, the lowest limb first. */
struct big {
    size_t count;
    uint32_t limbs[LIMBS];
};

static void append_limbs(struct big *big, uint64_t value)
{
    for (; value > 0; value /= LIMB)
        big->limbs[big->count++] = (uint32_t)(value % LIMB);
}

static void multiply(struct big *big, uint64_t factor)
{
    uint64_t carry = 0;
    for (size_t i = 0; i < big->count; i++) {
        carry += big->limbs[i] * factor;
        big->limbs[i] = (uint32_t)(carry % LIMB);
        carry /= LIMB;
    }
    append_limbs(big, carry);
}

static void drop_trailing_zeros(struct xl_decimal *decimal)
{
    while (decimal->count > 0 && decimal->digits[decimal->count - 1] == '0')
        decimal->count--;
    if (decimal->count == 0)
        decimal->point = 1;
}

void xl_decimal_expand(struct xl_decimal *decimal, uint64_t mantissa, int exponent)
{
    struct big big;
    big.count = 0;
    append_limbs(&big, mantissa);
    for (int left = exponent; left > 0; left -= 32)
        multiply(&big, UINT64_C(1) << XL_MIN(left, 32));
    /* Halving is multiplying by five and moving the point. */
    for (int left = -exponent; left > 0; left -= 14)
        multiply(&big, xl_powers_of_ten[XL_MIN(left, 14)] >> XL_MIN(left, 14));

    char *out = decimal->digits;
    if (big.count > 0)
        out = xl_put_unsigned(out, big.limbs[--big.count]);
    while (big.count > 0)
        out = xl_put_padded(out, big.limbs[--big.count], LIMB_DIGITS);
    decimal->count = (int)(out - decimal->digits);
    decimal->point = decimal->count + XL_MIN(exponent, 0);
    drop_trailing_zeros(decimal);
}

void xl_decimal_round(struct xl_decimal *decimal, int64_t count)
{
    if (count >= decimal->count)
        return;
    char *const digits = decimal->digits;
    bool up = count >= 0 && digits[count] >= '5';
    if (up && digits[count] == '5' && count + 1 == decimal->count)
        up = count > 0 && digits[count - 1] % 2 == 1;

    int kept = (int)XL_MAX(count, 0);
    while (up && kept > 0 && digits[kept - 1] == '9')
        kept--;
    if (up && kept == 0) {
        digits[kept++] = '1';
        decimal->point++;
    } else if (up) {
        digits[kept - 1]++;
    }
    decimal->count = kept;
    drop_trailing_zeros(decimal);
}

/* At a power of two, the next double down is half as far away as the next one up. */
static bool is_lopsided(struct xl_real real)
{
    return real.mantissa == XL_IMPLICIT_BIT;
}

/*
 * Steele and White's method in fixed point, which is exact for this range: make digits until what
 * is left of the fraction is within half the gap to the neighbouring double.
 */
enum { FRACTION_BITS = 124, LOWEST_PLAIN_EXPONENT = -72 };

/*
 * The usual case in one step: six decimals that read back as the value. They are the only such six
 * if the gap to a neighbour is under a millionth, so without their zeros they are the fewest.
 */
XL_INLINE char *put_few_decimals(char *out, struct xl_real real)
{
    enum { MILLION = 1000000, LEAST_SHIFT = 20 };
    const int shift = -real.exponent;
    if (shift < LEAST_SHIFT || shift >= 64 || is_lopsided(real))
        return NULL;
    const xl_uint128 scaled = (xl_uint128)(real.mantissa << (64 - shift)) * MILLION;
    const uint64_t rest = (uint64_t)scaled;
    if (XL_MIN(rest, -rest) >= (uint64_t)MILLION << (63 - shift))
        return NULL;
    const uint32_t decimals = (uint32_t)(scaled >> 64) + (uint32_t)(rest >> 63);
    out = xl_put_unsigned(out, real.mantissa >> shift);
    *out++ = '.';
    xl_put_triple(xl_put_triple(out, decimals / 1000), decimals % 1000);
    const uint32_t last = decimals % 1000 ? decimals % 1000 : decimals / 1000;
    return out + (decimals % 1000 ? 6 : 3) - (last % 10 == 0) - (last % 100 == 0);
}

static XL_NOINLINE char *put_plain(char *out, struct xl_real real)
{
    const xl_uint128 one = (xl_uint128)1 << FRACTION_BITS;
    const int shift = -real.exponent;
    xl_uint128 rest = (xl_uint128)real.mantissa << (FRACTION_BITS - shift) & (one - 1);
    xl_uint128 margin = one >> (shift + 1);

    out = xl_put_unsigned(out, shift < 64 ? real.mantissa >> shift : 0);
    *out++ = '.';
    /* A power of two in this range ends exactly before the narrower gap below it matters. */
    for (;;) {
        rest *= 10;
        margin *= 10;
        const int digit = '0' + (int)(rest >> FRACTION_BITS);
        rest &= one - 1;
        if (rest < margin || one - rest < margin) {
            *out++ = (char)(digit + (rest + (unsigned)digit % 2 > one / 2));
            return out;
        }
        *out++ = (char)digit;
    }
}

/* The digits of a decimal down to the place of 10^place, as an integer. */
static uint64_t leading_digits(const struct xl_decimal *decimal, int place)
{
    uint64_t value = 0;
    for (int i = 0; i < decimal->point - place; i++)
        value = value * 10 + (i < decimal->count ? (uint64_t)(decimal->digits[i] - '0') : 0);
    return value;
}

/* Picks among the roundest numbers between the points half-way to the two neighbours. */
static void find_shortest(struct xl_decimal *decimal, uint64_t mantissa, int exponent,
                          bool lopsided)
{
    /* A half-way point reads back as the even mantissa. */
    const bool takes_ends = mantissa % 2 == 0;
    xl_decimal_expand(decimal, mantissa * 2 + 1, exponent - 1);
    int place = decimal->point - 19;
    uint64_t high = leading_digits(decimal, place) - (!takes_ends && decimal->count <= 19);
    xl_decimal_expand(decimal, mantissa * 4 - (lopsided ? 1 : 2), exponent - 2);
    uint64_t low =
        leading_digits(decimal, place) + !(takes_ends && decimal->count <= decimal->point - place);
    for (; (low + 9) / 10 <= high / 10; place++) {
        low = (low + 9) / 10;
        high /= 10;
    }
    xl_decimal_expand(decimal, mantissa, exponent);
    xl_decimal_round(decimal, decimal->point - place);
    const uint64_t nearest = leading_digits(decimal, place);
    xl_decimal_expand(decimal, XL_MIN(XL_MAX(nearest, low), high), 0);
    decimal->point += place;
}

/* NULL outside the range of the two quick methods. */
XL_INLINE char *put_everyday(char *out, struct xl_real real)
{
    char *const end = put_few_decimals(out, real);
    if (XL_LIKELY(end))
        return end;
    return real.exponent >= LOWEST_PLAIN_EXPONENT && real.exponent <= 0 ? put_plain(out, real)
                                                                        : NULL;
}

static void read_plain(struct xl_decimal *decimal, struct xl_span text)
{
    decimal->count = decimal->point = 0;
    bool is_whole = true;
    for (const char *at = text.data; at < text.data + text.size; at++) {
        if (*at == '.') {
            is_whole = false;
        } else if (decimal->count > 0 || *at != '0') {
            decimal->digits[decimal->count++] = *at;
            decimal->point += is_whole;
        } else {
            decimal->point -= !is_whole;
        }
    }
    drop_trailing_zeros(decimal);
}

void xl_decimal_shortest(struct xl_decimal *decimal, struct xl_real real, bool is_float)
{
    enum { LOWEST_EXPONENT = -1074, LOWEST_FLOAT_EXPONENT = -149, BITS_BEYOND_FLOAT = 29 };
    const int lowest = is_float ? LOWEST_FLOAT_EXPONENT : LOWEST_EXPONENT;
    const int shift = is_float ? XL_MAX(BITS_BEYOND_FLOAT, lowest - real.exponent) : 0;
    const uint64_t mantissa = shift < 64 ? real.mantissa >> shift : 0;
    char text[XL_REAL_ROOM];
    const char *const end = is_float ? NULL : put_everyday(text, real);
    if (end)
        read_plain(decimal, xl_span_between(text, end));
    else if (mantissa == 0)
        xl_decimal_expand(decimal, 0, 0);
    else
        find_shortest(decimal, mantissa, real.exponent + shift,
                      is_lopsided(real) && real.exponent + shift > lowest);
}

static XL_NOINLINE char *put_scientific(char *out, struct xl_real real)
{
    struct xl_decimal decimal;
    xl_decimal_shortest(&decimal, real, false);
    *out++ = decimal.digits[0];
    *out = '.';
    if (decimal.count > 1)
        out = xl_copy(out + 1, decimal.digits + 1, (size_t)decimal.count - 1);
    *out++ = 'e';
    return xl_put_signed(out, decimal.point - 1);
}

char *xl_put_shortest(char *out, struct xl_real real)
{
    if (real.negative)
        *out++ = '-';
    char *const end = put_everyday(out, real);
    if (XL_LIKELY(end))
        return end;
    return real.mantissa == 0 ? xl_put(out, XL_SPAN("0.0")) : put_scientific(out, real);
}
