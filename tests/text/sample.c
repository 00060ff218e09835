#include "text/sample.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "buffer/line.h"
#include "support/plain.h"

#define PICK(state, array) ((array)[random_below(state, COUNT_OF(array))])

uint64_t random_integer(uint64_t *state)
{
    uint64_t value = 1;
    switch (random_below(state, 4)) {
    case 0:
        for (size_t zeros = random_below(state, 20); zeros > 0; zeros--)
            value *= 10;
        value -= random_below(state, 2);
        break;
    case 1:
        value <<= random_below(state, 64);
        value -= random_below(state, 2);
        break;
    default:
        value = random_next(state);
        value >>= random_below(state, 64);
    }
    return random_below(state, 4) == 0 ? -value : value;
}

static double random_magnitude(uint64_t *state)
{
    static const double edges[] = {0,   HUGE_VAL, (double)NAN, DBL_MAX, DBL_MIN,  DBL_TRUE_MIN,
                                   0.5, 0x1p52,   0x1p53,      1e23,    999999.5, 99.5,
                                   9.5, 1e-4};
    const uint64_t bits = random_next(state);
    const int scale = (int)random_below(state, 90);
    double value;
    switch (random_below(state, 8)) {
    case 0:
        return PICK(state, edges);
    case 1:
        memcpy(&value, &bits, sizeof value);
        return value;
    case 2: /* a tie at some precision */
        return ldexp((double)(bits % 100000), -scale % 22);
    case 3: /* near a tie */
        return (double)(bits % 100000 * 10 + 5) / pow(10, scale % 22);
    case 4: /* all nines, or nearly */
        return pow(10, scale % 30 - 10) * (1 - pow(10, -(double)(bits % 18)) / 2);
    case 5:
        return nextafter(ldexp(1, scale * 2 - 110), PICK(state, edges));
    default:
        return ldexp((double)(bits >> 11), scale * 2 - 160);
    }
}

double random_double(uint64_t *state)
{
    const double magnitude = random_magnitude(state);
    return random_below(state, 4) == 0 ? -magnitude : magnitude;
}

static const char *const strings[] = {
    "",
    "a",
    "alice",
    "exactly 16 bytes",
    "a string that takes more than two vectors to scan",
    "a string whose second vector has a \"quote\" and a \\",
    "two\nlines\n",
    "\033[2J\r\t\177",
    "日本語 é 😀",
    "\xc2\x85\xe2\x80\xa8",
    "\xe6\x97", /* with the next one, a character in two pieces */
    "\xa5",
    NULL,
};

struct maker {
    struct sample sample;
    size_t words, reals;
    uint64_t shape;
    uint64_t *state;
};

static void append(struct maker *maker, const char *text)
{
    const size_t used = strlen(maker->sample.format);
    snprintf(maker->sample.format + used, sizeof maker->sample.format - used, "%s", text);
}

static void append_amount(struct maker *maker)
{
    static const char *const amounts[] = {"",  "0",  "1",  "2",  "3",  "4",  "5",   "6", "7",
                                          "9", "15", "17", "19", "20", "40", "330", "*", "*"};
    const char *const amount = PICK(&maker->shape, amounts);
    append(maker, amount);
    if (*amount == '*')
        maker->sample.words[maker->words++] = (long)random_below(maker->state, 60) - 20;
}

static void append_conversion(struct maker *maker)
{
    static const char *const flags[] = {"-", "+", " ", "#", "0", "'"};
    static const char *const lengths[] = {"", "", "", "hh", "h", "l", "l", "ll", "z", "j", "t"};
    static const char letters[] = "ddiuuoxXcsssspffffFeEgGg";
    const char conversion[] = {letters[random_below(&maker->shape, strlen(letters))], '\0'};

    append(maker, "%");
    if (random_below(&maker->shape, 2)) {
        for (size_t count = random_below(&maker->shape, 4); count > 0; count--)
            append(maker, PICK(&maker->shape, flags));
        append_amount(maker);
    }
    if (random_below(&maker->shape, 2)) {
        append(maker, ".");
        append_amount(maker);
    }
    if (strchr("diuoxX", *conversion))
        append(maker, PICK(&maker->shape, lengths));
    append(maker, conversion);

    if (strchr("fFeEgG", *conversion))
        maker->sample.reals[maker->reals++] = random_double(maker->state);
    else if (*conversion == 's')
        maker->sample.words[maker->words++] = (long)PICK(maker->state, strings);
    else
        maker->sample.words[maker->words++] = (long)random_integer(maker->state);
}

struct sample random_sample(uint64_t shape, uint64_t *state)
{
    static const char *const literals[] = {
        "", "", "", " ", " id=", "%%", "\n", "\"", "é", "\xe6", " a literal of more than a block ",
    };
    struct maker maker = {.shape = shape};
    maker.state = state;
    append(&maker, PICK(&maker.shape, literals));
    for (size_t count = random_below(&maker.shape, 5); count > 0; count--) {
        append_conversion(&maker);
        append(&maker, PICK(&maker.shape, literals));
    }
    return maker.sample;
}

#pragma GCC diagnostic ignored "-Wformat-nonliteral"

struct xl_span print_sample(char *out, const struct sample *sample)
{
    const int size = snprintf(out, SAMPLE_SIZE, sample->format, SAMPLE_VALUES(*sample));
    MUST(size >= 0 && size < SAMPLE_SIZE);
    return (struct xl_span){out, (size_t)size};
}

static char *store_string(char *out, const long *word, int32_t precision)
{
    const char *const text = (const char *)*word;
    const long limit = precision == XL_PRECISION_STAR ? word[-1] : precision;
    const uint16_t size =
        text ? (uint16_t)strnlen(text, limit < 0 ? SAMPLE_SIZE : (size_t)limit) : XL_NULL_STRING;
    out = mempcpy(out, &size, sizeof size);
    return text ? mempcpy(out, text, size) : out;
}

const struct xl_plan *capture_sample(const struct sample *sample, struct xl_span *body)
{
    static void *memory;
    static char bytes[XL_PLAN_BODY_MAX + XL_READ_SLACK];
    const size_t size = xl_plan_size(xl_span_of(sample->format));
    MUST(size > 0);
    free(memory);
    memory = malloc(size);
    struct xl_arguments arguments;
    const struct xl_plan *const plan =
        xl_plan_compile(memory, xl_span_of(sample->format), &arguments);

    const long *word = sample->words;
    const double *real = sample->reals;
    char *out = bytes;
    for (size_t i = 0; i < arguments.count; i++) {
        const struct xl_argument argument = arguments.list[i];
        if (argument.kind == XL_ARGUMENT_INT)
            out = mempcpy(out, &(int){(int)*word++}, sizeof(int));
        else if (argument.kind == XL_ARGUMENT_LONG)
            out = mempcpy(out, word++, sizeof *word);
        else if (argument.kind == XL_ARGUMENT_DOUBLE)
            out = mempcpy(out, real++, sizeof *real);
        else
            out = store_string(out, word++, argument.precision);
    }
    *body = (struct xl_span){bytes, (size_t)(out - bytes)};
    return plan;
}
