/* What a crash report says, and that it gets out of a damaged process. */
#include "signals/checks.h"

#include "os/hooks.h"

#include <elf.h>
#include <fcntl.h>
#include <jansson.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

enum { FIRST_OF_REPORT = 21 };

static const char *settings = "";

/* The store after the call keeps this frame on the stack. */
__attribute__((noinline)) static void call_and_stay(void (*volatile function)(void))
{
    function(); /* NOLINT(clang-analyzer-core.CallAndMessage): one test calls null on purpose */
    function = NULL;
}

static int log_and_fault(void *fixture)
{
    open_catching(fixture, settings);
    crosslog_name_thread("doomed");
    log_next(fixture, 0, 20);
    call_and_stay(fault);
    return 0;
}

Test(signals, report_follows_the_lines_and_names_signal_thread_address_and_frames)
{
    struct fixture *const fixture = make_fixture(BACKGROUND);
    const struct child child = run_child(log_and_fault, fixture);
    assert_killed(child, SIGSEGV);
    const struct lines lines = read_lines(fixture->path);
    cr_assert(lines.count > FIRST_OF_REPORT + 2);
    assert_contains(lines.at[FIRST_OF_REPORT],
                    text_of("Z FATAL [doomed] signal 11 (SIGSEGV) in thread %d: "
                            "address not mapped at 0x1230",
                            child.pid));
    const char *const log = read_file(fixture->path, NULL);
    assert_contains(resolve_frame(log, 0), "fault at ");
    assert_contains(resolve_frame(log, 1), "call_and_stay");
}

static int call_null(void *fixture)
{
    open_catching(fixture, "");
    call_and_stay(NULL);
    return 0;
}

Test(signals, report_finds_the_caller_of_a_null_pointer)
{
    struct fixture *const fixture = make_fixture(BACKGROUND);
    expect_death(call_null, fixture, SIGSEGV);
    const char *const log = read_file(fixture->path, NULL);
    assert_contains(log, "] #0 0x0\n");
    assert_contains(resolve_frame(log, 1), "call_and_stay");
    assert_contains(resolve_frame(log, 2), "call_null");
}

Test(signals, report_appears_at_every_level_but_off)
{
    for (EACH_MODE(fixture)) {
        settings = "level=fatal";
        expect_death(log_and_fault, fixture, SIGSEGV);
        expect_logged(fixture, "SIGSEGV", 1);
        settings = "level=off";
        write_file(fixture->path, "");
        expect_death(log_and_fault, fixture, SIGSEGV);
        cr_assert_str_empty(read_file(fixture->path, NULL));
    }
}

Test(signals, report_is_json_in_a_json_log)
{
    settings = "format=json";
    for (EACH_MODE(fixture)) {
        expect_death(log_and_fault, fixture, SIGSEGV);
        expect_complete(fixture);
        const struct lines lines = read_lines(fixture->path);
        cr_assert(lines.count > FIRST_OF_REPORT + 2);
        const size_t first_build_id = lines.count - count_containing(lines, "build id ");
        for (size_t i = FIRST_OF_REPORT; i < lines.count; i++) {
            json_t *const line = json_loads(lines.at[i], JSON_REJECT_DUPLICATES, NULL);
            const char *level, *message;
            cr_assert(json_unpack(line, "{s:s,s:s}", "level", &level, "msg", &message) == 0, "%s",
                      lines.at[i]);
            cr_assert_str_eq(level, "fatal");
            if (i == FIRST_OF_REPORT)
                assert_contains(message, "SIGSEGV");
            else if (i < first_build_id)
                assert_contains(message, text_of("#%zu ", i - FIRST_OF_REPORT - 1));
            else
                assert_contains(message, "build id ");
            json_decref(line);
        }
    }
}

static int fault_with_the_log_closed(void *context)
{
    const struct fixture *const fixture = context;
    forget_fault_handlers();
    MUST(crosslog_catch_crashes() == 0);
    if (fixture->variant) {
        open_fixture(fixture, "");
        MUST(crosslog_close() == 0);
    }
    fault();
    return 0;
}

Test(signals, report_goes_to_stderr_before_open_and_after_close)
{
    struct fixture *const fixture = make_fixture(BACKGROUND);
    for (fixture->variant = 0; fixture->variant < 2; fixture->variant++) {
        const struct child child = run_child(fault_with_the_log_closed, fixture);
        assert_killed(child, SIGSEGV);
        assert_contains(child.err, "signal 11 (SIGSEGV)");
        assert_contains(child.err, "] #1 ");
    }
}

static int fault_without_descriptors(void *fixture)
{
    open_catching(fixture, "");
    log_next(fixture, 0, 20);
    MUST(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, 64}) == 0);
    while (open("/dev/null", O_RDONLY) >= 0)
        continue;
    fault();
    return 0;
}

Test(signals, report_needs_no_spare_descriptor)
{
    for (EACH_MODE(fixture)) {
        expect_death(fault_without_descriptors, fixture, SIGSEGV);
        expect_complete(fixture);
        expect_logged(fixture, "] #0 /", 1);
    }
}

static void (*mishap)(void);

static void mishap_in_unwinder(const char *step)
{
    if (strcmp(step, "report: unwinding") == 0)
        mishap();
}

static void mishap_in_first_drain(const char *step)
{
    static bool done;
    (void)step;
    if (!done) {
        done = true;
        mishap();
    }
}

static void interrupt(void)
{
    raise(SIGTERM);
}

static int die_with_a_mishap(void *context)
{
    struct fixture *const fixture = context;
    open_catching(fixture, "");
    log_next(fixture, 0, 20);
    xl_hooks.step = fixture->variant == SIGILL ? mishap_in_unwinder : mishap_in_first_drain;
    raise(fixture->variant);
    return 0;
}

static void expect_report_despite(void (*trouble)(void), int signal)
{
    struct fixture *const fixture = make_fixture(BUFFERED);
    fixture->variant = signal;
    mishap = trouble;
    expect_death(die_with_a_mishap, fixture, signal);
    expect_kept(fixture);
    expect_logged(fixture, " signal ", 1);
    expect_logged(fixture, "] #0 /", signal != SIGTERM);
}

Test(signals, report_outlives_a_fault_in_the_handler)
{
    expect_report_despite(fault, SIGILL);
    expect_report_despite(abort, SIGILL);
    expect_report_despite(fault, SIGFPE);
    expect_report_despite(fault, SIGTERM);
}

Test(signals, report_outlives_a_second_sigterm)
{
    expect_report_despite(interrupt, SIGTERM);
}

static char *locked_page;

static void map_the_page(const char *step)
{
    (void)step;
    MUST(mprotect(locked_page, 1, PROT_READ) == 0);
}

static int fault_only_once(void *fixture)
{
    open_catching(fixture, "");
    locked_page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    xl_hooks.step = map_the_page;
    (void)*(volatile char *)locked_page;
    park();
}

/* Only once, since the first hang is to end all lookups. */
static void hang_in_a_file(const char *step)
{
    static int hangs;
    if (strcmp(step, "report: reading a file") != 0)
        return;
    if (hangs++)
        _exit(1);
    park();
}

static int fault_with_a_hung_lookup(void *fixture)
{
    open_catching(fixture, "");
    xl_hooks.step = hang_in_a_file;
    call_and_stay(fault);
    return 0;
}

static int end_with_a_stuck_sink(void *context)
{
    struct fixture *const fixture = context;
    /* Otherwise exit waits for a reader as long as it is there. */
    open_catching(fixture, fixture->variant == 0 ? "overflow=drop" : "");
    MUST(crosslog_add_sink(text_of("file='%s' level=warn", settings)) == 0);
    log_next(fixture, 0, 20);
    /* In the other modes the call itself would wait for the pipe, as overflow=block promises. */
    crosslog_emergency(CROSSLOG_LEVEL_WARN, "for the pipe");
    if (fixture->variant == 1)
        fault();
    if (fixture->variant == 2) {
        crosslog_emergency_flush();
        _exit(0);
    }
    return 0;
}

/* All that has to wait out a deadline is in this one test, and waits at the same time. */
Test(signals, the_process_ends_despite_a_full_pipe_a_hung_report_or_a_cured_fault)
{
    enum { ENDINGS = 3 };
    struct fixture *fixtures[ENDINGS * MODES];
    struct child children[ENDINGS * MODES];
    settings = make_full_pipe()->path;
    for (int i = 0; i < ENDINGS * MODES; i++) {
        fixtures[i] = make_fixture((enum mode)(i % MODES));
        fixtures[i]->variant = i / MODES;
        children[i] = start_child(end_with_a_stuck_sink, fixtures[i]);
    }

    const struct child cured = start_child(fault_only_once, make_fixture(BUFFERED));
    struct fixture *const unnamed = make_fixture(BUFFERED);
    const struct child hung = start_child(fault_with_a_hung_lookup, unnamed);
    expect_report_despite(park, SIGILL);
    assert_killed(finish_child(hung), SIGSEGV);
    const char *const log = read_file(unnamed->path, NULL);
    cr_assert_str_empty(parse_frame(log, 1).name);
    assert_contains(resolve_frame(log, 1), "call_and_stay");
    assert_contains(log, "] build id ");
    assert_killed(finish_child(cured), SIGSEGV);

    for (int i = 0; i < ENDINGS * MODES; i++) {
        const struct child child = finish_child(children[i]);
        const bool crashed = fixtures[i]->variant == 1;
        cr_assert(crashed ? child.signal == SIGSEGV : child.code == 0, "%s\n%s",
                  describe_child(child), describe_fixture(fixtures[i]));
        /* The file beside the pipe does not suffer. */
        expect_kept(fixtures[i]);
        expect_logged(fixtures[i], "SIGSEGV", crashed);
    }
}

enum { NO_TRACING = 77 };

static int fault_under_trace(void *fixture)
{
    if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) < 0)
        return NO_TRACING;
    return log_and_fault(fixture);
}

struct delivery {
    siginfo_t info;
    struct user_regs_struct registers;
};

#ifdef __x86_64__
#define PC rip
#define SP rsp
#else
#define PC pc
#define SP sp
#endif

/* A core dump holds the siginfo and the registers of the last delivery, which a tracer sees. */
Test(signals, the_signal_that_kills_has_the_original_siginfo_and_registers)
{
    const struct child child = start_child(fault_under_trace, make_fixture(BUFFERED));
    struct delivery deliveries[2] = {0};
    size_t count = 0;
    int status;
    while (waitpid(child.pid, &status, 0) == child.pid && WIFSTOPPED(status)) {
        cr_assert(count < 2 && WSTOPSIG(status) == SIGSEGV);
        struct delivery *const delivery = &deliveries[count++];
        struct iovec registers = {&delivery->registers, sizeof delivery->registers};
        cr_assert(ptrace(PTRACE_GETSIGINFO, child.pid, NULL, &delivery->info) == 0);
        cr_assert(ptrace(PTRACE_GETREGSET, child.pid, (void *)NT_PRSTATUS, &registers) == 0);
        cr_assert(ptrace(PTRACE_CONT, child.pid, NULL, (void *)SIGSEGV) == 0);
    }
    if (WIFEXITED(status) && WEXITSTATUS(status) == NO_TRACING)
        cr_skip_test("needs permission to trace a child");
    cr_assert(count == 2 && WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
    cr_assert_eq(deliveries[1].info.si_code, SEGV_MAPERR);
    cr_assert_eq(deliveries[1].info.si_addr, BAD_ADDRESS);
    cr_assert_eq(deliveries[1].registers.PC, deliveries[0].registers.PC);
    cr_assert_eq(deliveries[1].registers.SP, deliveries[0].registers.SP);
}
