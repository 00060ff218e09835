/* Doubles in short form. */
#include "support/support.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "text/real.h"
#include "text/sample.h"

static const char *shortest(double value)
{
    static char text[XL_REAL_ROOM];
    *xl_put_shortest(text, xl_real_of(value)) = '\0';
    return text;
}

static int significant_digits(const char *text)
{
    const char *const first = text + strspn(text, "-0.");
    const char *end = first + strcspn(first, "e");
    while (end > first && strchr("0.", end[-1]))
        end--;
    return (int)(end - first) - (memchr(first, '.', (size_t)(end - first)) != NULL);
}

static void check(double value)
{
    const char *const text = shortest(value);
    const double read = strtod(text, NULL);
    if (read != value || !signbit(read) != !signbit(value) || !strpbrk(text, ".e"))
        cr_assert_fail("%a gave %s", value, text);

    /* From 2^53 up, a shorter form can lie exactly half-way to a neighbour, and is passed over. */
    const int digits = significant_digits(text);
    char shorter[64];
    snprintf(shorter, sizeof shorter, "%.*e", XL_MIN(XL_MAX(digits - 2, 0), 17), value);
    if (digits > 17 || (digits > 1 && fabs(value) < 0x1p53 && strtod(shorter, NULL) == value))
        cr_assert_fail("%s is longer than %s", text, shorter);
}

Test(shortest, reads_back_exactly)
{
    uint64_t state = 2;
    for (int round = 0; round < 100000; round++) {
        const double value = random_double(&state);
        if (isfinite(value))
            check(value);
    }
    for (int exponent = -1074; exponent <= 1023; exponent++) {
        check(ldexp(1, exponent));
        check(nextafter(ldexp(1, exponent), 0));
        check(nextafter(ldexp(1, exponent), HUGE_VAL));
    }
}

Test(shortest, few_decimals_and_their_neighbours)
{
    uint64_t state = 3;
    for (int round = 0; round < 30000; round++) {
        const uint64_t digits = random_next(&state) >> (10 + random_below(&state, 54));
        const double value = (double)digits / (double)xl_powers_of_ten[random_below(&state, 9)];
        check(value);
        check(nextafter(value, 0));
        check(nextafter(value, HUGE_VAL));
    }
}

Test(shortest, looks_as_people_write_it)
{
    static const char *const texts[] = {
        "0.0",  "-0.0",   "3.0",     "0.1",    "12.345", "-0.000125",           "1000000.0",
        "1e20", "1.5e-9", "2.5e300", "5e-324", "1e-7",   "0.30000000000000004",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        cr_assert_str_eq(shortest(strtod(texts[i], NULL)), texts[i]);
}
