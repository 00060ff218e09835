/*
 * A backtrace is gathered in steps, from the most needed to the least: addresses, modules, what is
 * in memory of each module, and what is in its file. Each step is guarded by itself and only adds
 * to the trace, which is logged at the end with whatever it has by then.
 */
#include <inttypes.h>

#include "buffer/thread.h"
#include "crash/crash.h"
#include "crash/symbols.h"
#include "os/deadlines.h"
#include "os/signals.h"
#include "text/digits.h"
#include "text/escape.h"

enum { HANDLER_FRAMES = 16 };

struct unwinding {
    ucontext_t *context;
    bool wild;         /* the interrupted instruction is not code: a call had a bad pointer */
    uintptr_t resumes; /* the unwinder's name for the interrupted frame */
    void *frames[HANDLER_FRAMES + XL_MAX_FRAMES]; /* up to a null pointer */
};

struct trace {
    size_t frame_count, image_count;
    struct xl_stack_frame frames[XL_MAX_FRAMES];
    struct xl_image images[XL_MAX_FRAMES];
};

static void unwind(void *argument)
{
    struct unwinding *const unwinding = argument;
    XL_STEP("report: unwinding");
    /* After a call through a bad pointer there is no frame to unwind, but the caller is known. */
    if (unwinding->wild)
        xl_return_to_caller(unwinding->context);
    unwinding->resumes = xl_interrupted_at(unwinding->context);
    xl_unwind(unwinding->frames, XL_LENGTH(unwinding->frames) - 1);
}

static void add_frame(struct trace *trace, uintptr_t address)
{
    trace->frames[trace->frame_count++].address = address;
}

static void find_addresses(struct trace *trace, const siginfo_t *info, ucontext_t *context)
{
    const uintptr_t first = xl_interrupted_at(context);
    struct unwinding unwinding = {
        .context = context,
        .wild = info->si_signo == SIGSEGV && info->si_code > 0 && (uintptr_t)info->si_addr == first,
    };
    const mcontext_t registers = context->uc_mcontext;
    xl_crash_guard(info->si_signo, unwind, &unwinding);
    context->uc_mcontext = registers;

    add_frame(trace, first);
    if (unwinding.wild && unwinding.resumes)
        add_frame(trace, unwinding.resumes);
    void *const *frame = unwinding.frames;
    while (*frame && (uintptr_t)*frame != unwinding.resumes)
        frame++;
    /* The rest are return addresses. One byte earlier is inside the call, on its source line. */
    while (*frame && *++frame && trace->frame_count < XL_MAX_FRAMES)
        add_frame(trace, (uintptr_t)*frame - 1);
}

static const struct xl_image *image_of(struct trace *trace, const struct xl_module *module)
{
    for (size_t i = 0; i < trace->image_count; i++) {
        const struct xl_module *const known = &trace->images[i].module;
        if (known->path == module->path && known->bias == module->bias)
            return &trace->images[i];
    }
    trace->images[trace->image_count].module = *module;
    return &trace->images[trace->image_count++];
}

static void find_modules(void *argument)
{
    struct trace *const trace = argument;
    XL_STEP("report: finding modules");
    for (size_t i = 0; i < trace->frame_count; i++) {
        struct xl_module module;
        if (xl_locate(trace->frames[i].address, &module))
            trace->frames[i].image = image_of(trace, &module);
    }
}

struct lookup {
    struct trace *trace;
    struct xl_image *image;
    int64_t deadline;
    struct xl_module_file file;
};

static size_t list_unnamed(const struct lookup *lookup, struct xl_stack_frame **unnamed)
{
    size_t count = 0;
    for (size_t i = 0; i < lookup->trace->frame_count; i++) {
        struct xl_stack_frame *const frame = &lookup->trace->frames[i];
        if (frame->image == lookup->image && !frame->name_size)
            unnamed[count++] = frame;
    }
    return count;
}

static void look_in_memory(void *argument)
{
    const struct lookup *const lookup = argument;
    XL_STEP("report: reading an image");
    xl_image_inspect(lookup->image);
    struct xl_stack_frame *unnamed[XL_MAX_FRAMES];
    const size_t count = list_unnamed(lookup, unnamed);
    struct xl_symbols symbols;
    if (lookup->image->is_intact && xl_image_symbols(lookup->image, &symbols))
        xl_name_frames(&symbols, unnamed, count, lookup->deadline);
}

static void look_in_file(void *argument)
{
    struct lookup *const lookup = argument;
    struct xl_stack_frame *unnamed[XL_MAX_FRAMES];
    const size_t count = list_unnamed(lookup, unnamed);
    struct xl_symbols symbols;
    if (count && lookup->image->is_intact &&
        xl_module_file_symbols(&lookup->file, lookup->image, &symbols, lookup->deadline))
        xl_name_frames(&symbols, unnamed, count, lookup->deadline);
}

/* A fault costs one module's names. The deadline is shared, so that hangs do not add up. */
static void find_names(struct trace *trace, int signal)
{
    void (*const steps[])(void *) = {look_in_memory, look_in_file};
    struct lookup lookup = {
        .trace = trace, .deadline = xl_after(XL_CRASH_STEP_LIMIT), .file = XL_NO_MODULE_FILE};
    for (size_t step = 0; step < XL_LENGTH(steps); step++) {
        for (size_t i = 0; i < trace->image_count && xl_monotonic() < lookup.deadline; i++) {
            lookup.image = &trace->images[i];
            xl_crash_guard(signal, steps[step], &lookup);
            xl_module_file_close(&lookup.file);
        }
    }
}

/* A name may hold any bytes. The sinks escape it, as they do every message. */
static void log_frame(size_t depth, const struct xl_stack_frame *frame)
{
    if (!frame->image) {
        crosslog_emergency(CROSSLOG_LEVEL_FATAL, "#%zu 0x%" PRIxPTR, depth, frame->address);
        return;
    }
    const struct xl_module *const module = &frame->image->module;
    crosslog_emergency(CROSSLOG_LEVEL_FATAL, "#%zu %s+0x%" PRIxPTR "%s%.*s%s", depth, module->path,
                       frame->address - module->bias, frame->name_size ? " in " : "",
                       (int)XL_MIN(frame->name_size, (size_t)XL_MAX_NAME), frame->name,
                       frame->name_size > XL_MAX_NAME ? XL_CUT_MARK : "");
}

/* The path comes last, since a long one is cut. */
static void log_build_id(const struct xl_image *image)
{
    char digits[2 * XL_MAX_BUILD_ID + 1] = {0};
    for (size_t i = 0; i < image->build_id_size; i++)
        xl_put_binary_base(digits + 2 * i, image->build_id[i], 4, 2, false);
    crosslog_emergency(CROSSLOG_LEVEL_FATAL, "build id %s of %s", digits, image->module.path);
}

static void log_trace(void *argument)
{
    const struct trace *const trace = argument;
    for (size_t i = 0; i < trace->frame_count; i++)
        log_frame(i, &trace->frames[i]);
    for (size_t i = 0; i < trace->image_count; i++)
        if (trace->images[i].build_id_size)
            log_build_id(&trace->images[i]);
}

void xl_log_backtrace(const siginfo_t *info, ucontext_t *context)
{
    struct trace trace = {0};
    find_addresses(&trace, info, context);
    xl_crash_guard(info->si_signo, find_modules, &trace);
    find_names(&trace, info->si_signo);
    xl_crash_guard(info->si_signo, log_trace, &trace);
}
