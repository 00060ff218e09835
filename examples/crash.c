/*
 * A crash with a report. The last lines are still in memory when the program faults.
 *
 *     crash app.log; cat app.log
 *
 * For the frame `#0 ./crash+0x1234 in ship`, `addr2line -fpie ./crash 0x1234` gives the line.
 */
#include <crosslog.h>
#include <stdio.h>

struct order {
    int id;
    char *status;
};

__attribute__((noinline)) static void ship(const struct order *order)
{
    CROSSLOG_INFO("order %d is %s, shipping it", order->id, order->status);
    *(volatile char *)order->status = 'P';
}

int main(int argc, char **argv)
{
    if ((argc > 1 && crosslog_set("file", argv[1]) < 0) || crosslog_open("mode=background") < 0 ||
        crosslog_catch_crashes() < 0) {
        fprintf(stderr, "%s\n", crosslog_error());
        return 1;
    }

    /* The bug: the third status is in read-only memory. */
    static const char constant[] = "paid";
    char first[] = "paid";
    char second[] = "paid";
    const struct order orders[] = {{1, first}, {2, second}, {3, (char *)(uintptr_t)constant}};
    for (size_t i = 0; i < sizeof orders / sizeof orders[0]; i++)
        ship(&orders[i]);
    return 0;
}
