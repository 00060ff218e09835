#include "text/time.h"

#include "text/escape.h"
#include "text/scan.h"

struct moment {
    int64_t seconds; /* since 1970 */
    bool is_local;
    int minutes_east;
    struct xl_zone zone;
    struct xl_civil_time civil;
};

static struct moment moment_of(int64_t wall, bool local)
{
    struct moment moment = {.seconds = wall / XL_SECOND - (wall % XL_SECOND < 0),
                            .is_local = local};
    moment.zone = local ? xl_zone_at(moment.seconds) : (struct xl_zone){0, "UTC"};
    /* An offset is written in minutes, so the time beside it must not use the odd seconds. */
    moment.minutes_east = moment.zone.offset / 60;
    moment.civil = xl_civil_time(moment.seconds + (int64_t)moment.minutes_east * 60);
    return moment;
}

static char *put_two(char *out, int value)
{
    return xl_put_padded(out, (uint64_t)value, 2);
}

static char *put_next_two(char *out, char separator, int value)
{
    *out = separator;
    return put_two(out + 1, value);
}

static char *put_offset(char *out, int minutes_east, bool has_colon)
{
    const int minutes = minutes_east < 0 ? -minutes_east : minutes_east;
    out = put_next_two(out, minutes_east < 0 ? '-' : '+', minutes / 60);
    return has_colon ? put_next_two(out, ':', minutes % 60) : put_two(out, minutes % 60);
}

static char *put_name(char *out, const char *name, bool in_full)
{
    return xl_copy(out, name, in_full ? strlen(name) : 3);
}

/* NULL for an unknown conversion. */
static char *convert(char *out, char conversion, const struct moment *moment)
{
    static const char months[][10] = {"January",   "February", "March",    "April",
                                      "May",       "June",     "July",     "August",
                                      "September", "October",  "November", "December"};
    static const char days[][10] = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                    "Thursday", "Friday", "Saturday"};
    const struct xl_civil_time *const time = &moment->civil;
    switch (conversion) {
    case 'Y':
        return xl_put_padded(out, (uint64_t)time->year, 4);
    case 'y':
        return put_two(out, time->year % 100);
    case 'm':
        return put_two(out, time->month);
    case 'b':
    case 'h':
    case 'B':
        return put_name(out, months[time->month - 1], conversion == 'B');
    case 'd':
        return put_two(out, time->day);
    case 'e':
        put_two(out, time->day);
        *out = time->day < 10 ? ' ' : *out;
        return out + 2;
    case 'j':
        return xl_put_padded(out, time->day_of_year, 3);
    case 'a':
    case 'A':
        return put_name(out, days[time->weekday], conversion == 'A');
    case 'F':
        out = xl_put_padded(out, (uint64_t)time->year, 4);
        return put_next_two(put_next_two(out, '-', time->month), '-', time->day);
    case 'D':
        return put_next_two(put_next_two(put_two(out, time->month), '/', time->day), '/',
                            time->year % 100);
    case 'H':
        return put_two(out, time->hour);
    case 'I':
        return put_two(out, (time->hour + 11) % 12 + 1);
    case 'p':
        return xl_put(out, time->hour < 12 ? XL_SPAN("AM") : XL_SPAN("PM"));
    case 'M':
        return put_two(out, time->minute);
    case 'S':
        return put_two(out, time->second);
    case 'R':
    case 'T':
        out = put_next_two(put_two(out, time->hour), ':', time->minute);
        return conversion == 'T' ? put_next_two(out, ':', time->second) : out;
    case 's':
        return xl_put_signed(out, moment->seconds);
    case 'z':
        return put_offset(out, moment->minutes_east, false);
    case 'K':
        return moment->is_local ? put_offset(out, moment->minutes_east, true)
                                : xl_put(out, XL_SPAN("Z"));
    case 'Z':
        return put_name(out, moment->zone.name, true);
    case '%':
        return xl_put(out, XL_SPAN("%"));
    default:
        return NULL;
    }
}

/* Takes a fraction that follows a %, as date(1) or Python spells it, and gives its digits; or 0. */
static uint8_t take_fraction(const char **layout)
{
    const char first = **layout;
    if (first == 'N' || first == 'f') {
        *layout += 1;
        return first == 'N' ? 9 : 6;
    }
    if ((first != '3' && first != '6' && first != '9') || (*layout)[1] != 'N')
        return 0;
    *layout += 2;
    return (uint8_t)(first - '0');
}

/* Leaves a gap for the fraction. NULL if the layout is not valid. */
static char *put_second(char *start, const char *layout, const struct moment *moment,
                        struct xl_fraction *fraction)
{
    char *out = start;
    *fraction = (struct xl_fraction){0};
    while (out && *layout) {
        if (*layout++ != '%') {
            *out++ = layout[-1];
            continue;
        }
        const uint8_t digits = take_fraction(&layout);
        if (digits && fraction->digits)
            return NULL;
        if (digits) {
            *fraction = (struct xl_fraction){(uint32_t)(out - start), digits};
            out += digits;
        } else if (layout[0] == ':' && layout[1] == 'z') {
            out = put_offset(out, moment->minutes_east, true);
            layout += 2;
        } else {
            out = convert(out, *layout++, moment);
        }
    }
    return out;
}

bool xl_time_layout_is_valid(const char *layout)
{
    const struct xl_span text = xl_span_of(layout);
    const struct moment moment = moment_of(0, false);
    char out[XL_TIME_ROOM];
    return text.size < XL_TIME_LAYOUT_SIZE && xl_escape_span(text, XL_ESCAPE_JSON) == text.size &&
           put_second(out, layout, &moment, &(struct xl_fraction){0});
}

char *xl_put_time(char *out, const char *layout, int64_t wall, bool local,
                  struct xl_fraction *fraction)
{
    const struct moment moment = moment_of(wall, local);
    struct xl_fraction found;
    char *const end = put_second(out, layout, &moment, &found);
    xl_put_fraction(out, found, (uint32_t)xl_within_second(wall));
    if (fraction)
        *fraction = found;
    return end;
}

char *xl_put_time_via(struct xl_timestamp *stamp, char *out, const char *layout, int64_t wall,
                      bool local)
{
    if (stamp->size == 0 || (uint64_t)wall - stamp->second >= XL_SECOND) {
        stamp->second = (uint64_t)wall - xl_within_second(wall);
        stamp->size =
            (size_t)(xl_put_time(stamp->text, layout, wall, local, &stamp->fraction) - stamp->text);
    }
    xl_copy(out, stamp->text, stamp->size);
    xl_put_fraction(out, stamp->fraction, (uint32_t)((uint64_t)wall - stamp->second));
    return out + stamp->size;
}
