#include "buffer/clock.h"

/* Relaxed: it changes only while the log is closed, and opening publishes it. */
static _Atomic bool counts_cycles;

void xl_clock_choose(bool allow_cycles)
{
    atomic_store_explicit(&counts_cycles, allow_cycles && xl_cycles_are_steady(),
                          memory_order_relaxed);
}

bool xl_clock_counts_cycles(void)
{
    return atomic_load_explicit(&counts_cycles, memory_order_relaxed);
}

uint64_t xl_ticks(void)
{
    xl_cycles_fence();
    const uint64_t ticks = xl_clock_counts_cycles() ? xl_cycles() : (uint64_t)xl_monotonic();
    xl_cycles_fence();
    return ticks;
}

/* Reads the three clocks together, and again if the thread was held up in between. */
static struct xl_sample take_sample(int64_t *wall)
{
    struct xl_sample best = {0};
    int64_t best_spread = INT64_MAX;
    for (int tries = 0; tries < 4 && best_spread > XL_US; tries++) {
        const int64_t before = xl_monotonic();
        const int64_t now = xl_wall();
        const uint64_t ticks = xl_ticks();
        const int64_t after = xl_monotonic();
        if (after - before < best_spread) {
            best_spread = after - before;
            best = (struct xl_sample){.ticks = ticks, .monotonic = after};
            *wall = now;
        }
    }
    return best;
}

void xl_clock_start(struct xl_clock *clock)
{
    int64_t wall = 0;
    const struct xl_sample now = take_sample(&wall);
    *clock = (struct xl_clock){
        .scale = {.ticks = now.ticks, .wall = wall, .floor = INT64_MIN},
        .anchor = now,
        .next_anchor = now,
    };
}

void xl_clock_refresh(struct xl_clock *clock, int64_t latest)
{
    struct xl_timescale *const scale = &clock->scale;
    const int64_t old_wall = scale->wall;
    const uint64_t old_ticks = scale->ticks;
    const struct xl_sample now = take_sample(&scale->wall);
    scale->ticks = now.ticks;

    /* A counter that restarted, as after a suspend, keeps the rate that it had. */
    if (now.ticks > clock->anchor.ticks)
        scale->tick_ns = (double)(now.monotonic - clock->anchor.monotonic) /
                         (double)(now.ticks - clock->anchor.ticks);
    if (now.monotonic - clock->next_anchor.monotonic > XL_SECOND) {
        clock->anchor = clock->next_anchor;
        clock->next_anchor = now;
    }

    scale->floor = INT64_MIN;
    const bool stepped_back = xl_wall_at(scale, old_ticks) < old_wall - 10 * XL_MS;
    if (!stepped_back && latest <= scale->wall)
        scale->floor = latest;
}
