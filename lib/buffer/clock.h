/*
 * Records are stamped in ticks: processor cycles where the kernel trusts them, else
 * monotonic nanoseconds. Each drain samples the clocks, and places its records between
 * an earlier sample and that one. So open needs no calibration, and a step of the wall
 * clock shows in the very next batch. All but xl_clock_choose() is signal-safe.
 */
#pragma once

#include "os/time.h"

/* For open, while nobody logs. */
void xl_clock_choose(bool allow_cycles);
bool xl_clock_counts_cycles(void);

/* Later than every tick that was read before the call, on any thread. */
uint64_t xl_ticks(void);

/* The line that maps ticks to nanoseconds since 1970. */
struct xl_timescale {
    uint64_t ticks;
    int64_t wall;
    double tick_ns;
    int64_t floor; /* keeps the jitter of sampling from turning time back between batches */
};

XL_INLINE int64_t xl_wall_at(const struct xl_timescale *scale, uint64_t ticks)
{
    const double offset = (double)(int64_t)(ticks - scale->ticks) * scale->tick_ns;
    const int64_t wall = scale->wall + (int64_t)offset;
    return XL_MAX(wall, scale->floor);
}

struct xl_sample {
    uint64_t ticks;
    int64_t monotonic;
};

/* One drain's view of time. */
struct xl_clock {
    struct xl_timescale scale;
    struct xl_sample anchor;      /* the rate is measured from here */
    struct xl_sample next_anchor; /* which moves on, to follow NTP's corrections */
};

/* The scale has no rate until the first refresh. */
void xl_clock_start(struct xl_clock *clock);

/* `latest` is the last wall time that was given out. Afterwards `scale.ticks` is now. */
void xl_clock_refresh(struct xl_clock *clock, int64_t latest);
