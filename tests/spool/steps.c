/* A kill at every step of logging and of recovering, and a failure of every system call. */
#include <errno.h>
#include <signal.h>
#include <sys/mman.h>

#include "os/hooks.h"
#include "spool/victims.h"
#include "support/support.h"

enum { WRITERS = 3, HANDLER = 2 };

/* For each writer, its calls that have returned. Children share the memory. */
static volatile long *returned;
static long steps_left;

static void set_up(void)
{
    reset_fixture();
    void *const shared = mmap(NULL, WRITERS * sizeof *returned, PROT_READ | PROT_WRITE,
                              MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    MUST(shared != MAP_FAILED);
    returned = shared;
}

TestSuite(spool_steps, .init = set_up);

static void count_down(const char *step)
{
    (void)step;
    if (--steps_left == 0)
        kill_self();
}

/* A kill cuts a write at any page boundary. A notice is shorter than this, and stays whole. */
static size_t cut_in_two(size_t size)
{
    return size > 400 ? size * 3 / 4 : size;
}

static void add_line(int writer, size_t size)
{
    CROSSLOG_INFO(NUMBERED(writer, returned[writer], size));
    returned[writer]++;
}

static void add_emergency_line(void)
{
    crosslog_emergency(CROSSLOG_LEVEL_WARN, NUMBERED(HANDLER, returned[HANDLER], 20));
    returned[HANDLER]++;
}

static void add_lines(int unused, void *writer)
{
    (void)unused;
    for (int i = 0; i < 2; i++)
        add_line(*(int *)writer, 150);
}

/* Two sinks, of which one rotates within a batch. Only this thread's calls drain. */
static void open_both_logs(void)
{
    MUST(crosslog_add_sink(text_of("file='%s/json' format=json", logs_dir())) == 0);
    open_spooled("mode=buffered rotate=700 memory=64K");
}

static int log_a_little(void *unused)
{
    (void)unused;
    xl_hooks.step = count_down;
    xl_hooks.shorten = cut_in_two;
    open_both_logs();
    add_lines(0, &(int){0});
    run_team(1, add_lines, &(int){1});
    add_emergency_line();
    xl_hooks.shorten = (size_t(*)(size_t))NULL;
    add_line(0, 9000);
    add_line(0, 10);
    return crosslog_close();
}

static int recover_both_logs(void *unused)
{
    (void)unused;
    open_both_logs();
    return crosslog_close();
}

static void start_afresh(void)
{
    reset_fixture();
    /* A failed shmget() leaves a drop box, which would add calls to every later open. */
    remove_tree(text_of("%s/crosslog-0-workers", shared_memory()));
    for (int writer = 0; writer < WRITERS; writer++)
        returned[writer] = 0;
}

static void recover_and_check(long step)
{
    cr_assert_eq(recover_both_logs(NULL), 0);
    static const char *const names[] = {"main", "json"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct tally_builder *const builder = start_tally(WRITERS);
        for (int writer = 0; writer < WRITERS; writer++)
            tally_expect(builder, writer, returned[writer]);
        tally_add_logs(builder, names[i]);
        const struct tally tally = finish_tally(builder);
        cr_assert(is_complete(tally) && tally.other == count_in_logs(names[i], RECOVERED),
                  "step %ld, %s: %s", step, names[i], describe_tally(tally));
    }
    cr_assert_eq(files_in(spool_dir()).count, 0, "step %ld", step);
}

/* False once there are no more steps to die at. */
static bool dies_at_step(int (*body)(void *), long step)
{
    steps_left = step;
    const struct child child = run_child(body, NULL);
    cr_assert(child.code == 0 || child.signal == SIGKILL, "%s", describe_child(child));
    return child.signal == SIGKILL;
}

Test(spool_steps, a_kill_at_any_step_loses_repeats_and_tears_nothing)
{
    long step = 1;
    for (; dies_at_step(log_a_little, step); step++) {
        recover_and_check(step);
        start_afresh();
    }
    cr_assert_gt(step, 50);
}

static void log_more_and_die(const char *step)
{
    if (strcmp(step, "sink: after write") != 0)
        return;
    xl_hooks.step = (void (*)(const char *))NULL;
    run_team(1, add_lines, &(int){1});
    run_team(1, add_lines, &(int){1});
    add_emergency_line();
    kill_self();
}

/* It leaves a torn line, the rest of that batch, and more lines behind it. */
static int die_in_a_write(void *unused)
{
    (void)unused;
    open_both_logs();
    add_lines(0, &(int){0});
    add_lines(0, &(int){0});
    xl_hooks.shorten = cut_in_two;
    xl_hooks.step = log_more_and_die;
    return crosslog_flush(-1);
}

static int recover_until_killed(void *unused)
{
    xl_hooks.step = count_down;
    xl_hooks.shorten = cut_in_two;
    return recover_both_logs(unused);
}

Test(spool_steps, nor_does_a_kill_at_any_step_of_a_recovery)
{
    long step = 1;
    for (bool died = true; died; step++) {
        start_afresh();
        run_victim(die_in_a_write, NULL);
        died = dies_at_step(recover_until_killed, step);
        recover_and_check(step);
        cr_assert_gt(count_in_logs("main", RECOVERED), 0, "step %ld", step);
    }
    cr_assert_gt(step, 50);
}

/* Of the reads of the spool's pages, which are all alike, only the first few count. */
static int fail_in_turn(const char *call)
{
    static int reads;
    return !(strstr(call, "pread") && ++reads > 6) && --steps_left == 0 ? EIO : 0;
}

static int recover_with_a_fault(void *unused)
{
    (void)unused;
    xl_hooks.fault = fail_in_turn;
    crosslog_open(text_of("file='%s' spool='%s' name=test mode=buffered", main_log(), spool_dir()));
    xl_hooks.fault = (int (*)(const char *))NULL;
    crosslog_close();
    return steps_left > 0;
}

Test(spool_steps, no_failed_call_during_open_loses_a_line)
{
    long call = 1;
    for (bool more = true; more; call++) {
        start_afresh();
        leave_spool("memory=64K", 20);
        steps_left = call;
        const struct child child = run_child(recover_with_a_fault, NULL);
        cr_assert(child.code == 0 || child.code == 1, "call %ld: %s", call, describe_child(child));
        more = child.code == 0;
        recover_here("memory=64K");
        const struct tally tally = tally_file(main_log(), 1, 20);
        cr_assert(!tally.missing && !tally.torn, "call %ld: %s", call, describe_tally(tally));
        cr_assert(!tally.repeated || count_in_logs("main", MAY_REPEAT), "call %ld", call);
        cr_assert_eq(files_in(spool_dir()).count, 0, "call %ld", call);
    }
    cr_assert_gt(call, 30);
}
