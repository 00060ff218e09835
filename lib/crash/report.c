/*
 * The pending lines go first, since they are what cannot be had from a core dump. Then come the
 * signal and the backtrace, as emergency lines. Each part is guarded by itself.
 */
#include "crash/report.h"

#include <inttypes.h>

#include "crash/altstack.h"
#include "crash/backtrace.h"
#include "crash/drain.h"
#include "crash/guard.h"
#include "os/sys.h"
#include "os/time.h"
#include "text/format.h"

/* Together, the two seconds that a stuck sink can cost. */
static const int64_t pending_time = 1500 * XL_MS;
static const int64_t report_time = 500 * XL_MS;

static const char *cause_of_fault(const siginfo_t *info)
{
    static const struct {
        int signal;
        int code;
        const char *text;
    } causes[] = {
        {SIGSEGV, SEGV_MAPERR, "address not mapped"},
        {SIGSEGV, SEGV_ACCERR, "access not permitted"},
        {SIGBUS, BUS_ADRALN, "misaligned address"},
        {SIGBUS, BUS_ADRERR, "no storage behind the mapping"},
        {SIGFPE, FPE_INTDIV, "integer division error"},
    };
    for (size_t i = 0; i < XL_LENGTH(causes); i++)
        if (causes[i].signal == info->si_signo && causes[i].code == info->si_code)
            return causes[i].text;
    if (info->si_signo == SIGILL)
        return "illegal instruction";
    return info->si_signo == SIGFPE ? "arithmetic error" : "bad memory access";
}

static struct xl_span describe(const siginfo_t *info, char *out, size_t size)
{
    const int code = info->si_code;
    if (code == SI_USER || code == SI_TKILL || code == SI_QUEUE) {
        if ((uint32_t)info->si_pid == xl_pid())
            return XL_SPAN("raised by this process");
        return xl_format(out, size, "sent by process %d", info->si_pid);
    }
    /* A terminal's signals; and faults that have no address, such as a non-canonical pointer. */
    if (code == SI_KERNEL || code < 0)
        return XL_SPAN("sent by the kernel");
    return xl_format(out, size, "%s at 0x%" PRIxPTR, cause_of_fault(info),
                     (uintptr_t)info->si_addr);
}

static void log_signal(void *argument)
{
    const struct xl_crash *const crash = argument;
    char text[80];
    const struct xl_span cause = describe(crash->info, text, sizeof text);
    crosslog_emergency(CROSSLOG_LEVEL_FATAL, "signal %d (%s) in thread %" PRIu32 ": %.*s",
                       crash->info->si_signo, crash->name, xl_tid(), (int)cause.size, cause.data);
}

static void drain_until(void *deadline)
{
    xl_crash_drain(*(const int64_t *)deadline);
}

static void report(void *argument)
{
    struct xl_crash *const crash = argument;
    const int signal = crash->info->si_signo;
    int64_t deadline = xl_monotonic() + pending_time;
    xl_guarded(signal, drain_until, &deadline);
    if (crash->detail >= XL_AND_SIGNAL)
        xl_guarded(signal, log_signal, crash);
    if (crash->detail >= XL_AND_BACKTRACE)
        xl_backtrace_log(crash->info, crash->context);
    deadline = XL_MAX(deadline, xl_monotonic()) + report_time;
    xl_guarded(signal, drain_until, &deadline);
}

void xl_crash_report(struct xl_crash *crash)
{
    xl_altstack_rescue(report, crash);
}
