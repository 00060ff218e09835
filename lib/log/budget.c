#include "log/log.h"

#include "os/deadlines.h"

enum { FILL_DIVISOR = 1000 };

/* What a pass takes for each line. The flusher would have spent it on others' lines anyway. */
#define LINE_ALLOWANCE (XL_US / 4)

/* One slow write leaves a debt that lasts as long as a busy log would. */
#define MOST_DEBT (XL_BUSY_SILENCE_LIMIT / FILL_DIVISOR)

void xl_budget_reset(struct xl_budget *budget)
{
    budget->left = XL_WRITE_BUDGET;
    budget->filled_at = xl_monotonic();
}

static int64_t add(struct xl_budget *budget, int64_t amount)
{
    for (int64_t left = budget->left;;) {
        const int64_t sum = XL_MAX(XL_MIN(left + amount, XL_WRITE_BUDGET), -MOST_DEBT);
        if (atomic_compare_exchange_weak(&budget->left, &left, sum))
            return sum;
    }
}

static int64_t fill(struct xl_budget *budget, int64_t now)
{
    return add(budget, (now - atomic_exchange(&budget->filled_at, now)) / FILL_DIVISOR);
}

bool xl_budget_allows(struct xl_budget *budget)
{
    return fill(budget, xl_monotonic()) > 0;
}

struct xl_expense xl_expense_begin(void)
{
    const struct xl_usage usage = xl_thread_usage();
    return (struct xl_expense){usage, xl_monotonic(), xl_counted(XL_WRITTEN)};
}

void xl_budget_charge(struct xl_budget *budget, const struct xl_expense *expense)
{
    const int64_t now = xl_monotonic();
    int64_t cost = now - expense->started;
    /* A loaded machine must not give a quiet program a thread. */
    if (cost > XL_PREEMPTED_WRITE_LIMIT) {
        const struct xl_usage usage = xl_thread_usage();
        if (usage.waits == expense->usage.waits && usage.preemptions != expense->usage.preemptions)
            cost = XL_MAX(XL_MIN(cost, usage.running - expense->usage.running),
                          XL_PREEMPTED_WRITE_LIMIT);
    }
    const int64_t lines = (int64_t)(xl_counted(XL_WRITTEN) - expense->written);
    cost = XL_MAX(cost - XL_MAX(lines - 1, 0) * LINE_ALLOWANCE, XL_US) + XL_OFFSET(write_cost_ns);
    fill(budget, now);
    add(budget, -cost);
}
