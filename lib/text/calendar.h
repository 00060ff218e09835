/* Dates, and the local zone as a table, so that drains and forked children make no zone call. */
#pragma once

#include "os/base.h"

/* Reads the zone's changes for the years around now. For open; not signal-safe. */
void xl_zone_load(void);

struct xl_zone {
    int32_t offset; /* seconds east of UTC */
    char name[8];   /* such as CET */
};

/* The zone at this many seconds since 1970. Signal-safe. */
struct xl_zone xl_zone_at(int64_t seconds);

struct xl_civil_time {
    int32_t year;
    uint8_t month, day, hour, minute, second;
    uint8_t weekday; /* 0 is Sunday */
    uint16_t day_of_year;
};

/* Splits seconds since 1970, with any offset already added. Signal-safe. */
struct xl_civil_time xl_civil_time(int64_t seconds);
