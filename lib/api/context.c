/*
 * A thread's name and fields. After a change, the next log call writes a new ORIGIN record, which
 * stands for all the lines after it.
 */
#include <crosslog.h>
#include <errno.h>

#include "buffer/fast.h"
#include "log/log.h"
#include "os/host.h"
#include "os/sys.h"
#include "text/utf8.h"

/* The flusher must not register from a callback, or it would keep itself running. */
static int register_thread(void)
{
    if (XL_LIKELY(xl_thread_is_registered()))
        return 0;
    if (xl_context() & XL_IN_DRAIN)
        return xl_fail(-EDEADLK, "A callback sink has no thread context of its own.");
    return xl_thread_register()
               ? 0
               : xl_fail(-ENOMEM, "There is no room for one more thread's context.");
}

static void identity_changed(void)
{
    atomic_signal_fence(memory_order_seq_cst);
    atomic_store_explicit(&xl_self->direct_epoch, XL_NO_EPOCH, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    xl_self->origin_written = false;
    xl_self->identity->serial = 0;
}

/* An earlier thread may have had this memory, in an order that ThreadSanitizer cannot see. */
static char *store(char *out, const char *limit, const struct crosslog_field *field)
{
    if (xl_type_of(field) == CROSSLOG_TYPE_END_)
        return out;
    if (XL_LIKELY(xl_fast_is_open(CROSSLOG_LEVEL_TRACE)))
        return xl_field_try(out, limit, field);
    xl_tsan_ignore(true);
    out = xl_field_try(out, limit, field);
    xl_tsan_ignore(false);
    return out;
}

static XL_NOINLINE int refuse(const struct crosslog_field *field)
{
    char room[XL_FIELD_HEAD_SIZE];
    const struct xl_span key = xl_key_of(field, room);
    return xl_fail(
        -ENOSPC, "The field \"%.*s\" was left out: a thread's context holds %d fields in %d bytes.",
        (int)XL_MIN(key.size, (size_t)64), key.data, XL_CONTEXT_DEPTH, XL_CONTEXT_MAX);
}

int crosslog_push(struct crosslog_field field)
{
    const int error = register_thread();
    if (error)
        return error;
    struct xl_identity *const identity = xl_self->identity;
    const uint16_t size = atomic_load_explicit(&identity->context_size, memory_order_relaxed);
    const char *end = NULL;
    if (identity->depth < XL_CONTEXT_DEPTH) {
        identity->marks[identity->depth] = size;
        end = store(identity->context + size, identity->context + XL_CONTEXT_MAX, &field);
    }
    identity->depth++;
    if (XL_UNLIKELY(!end))
        return refuse(&field);
    atomic_store_explicit(&identity->context_size, (uint16_t)(end - identity->context),
                          memory_order_release);
    identity_changed();
    return 0;
}

int crosslog_pop(void)
{
    struct xl_identity *const identity = xl_self->identity;
    if (!identity || identity->depth == 0)
        return xl_fail(-ENOENT, "This thread has no field to pop.");
    if (--identity->depth < XL_CONTEXT_DEPTH) {
        atomic_store_explicit(&identity->context_size, identity->marks[identity->depth],
                              memory_order_release);
        identity_changed();
    }
    return 0;
}

int crosslog_name_thread(const char *name)
{
    const int error = register_thread();
    if (error)
        return error;
    struct xl_identity *const identity = xl_self->identity;
    const struct xl_host_state host = xl_host_save();
    if (name && name[0]) {
        const size_t size = xl_utf8_cut(xl_span_of(name), XL_THREAD_NAME_MAX);
        memcpy(identity->name, name, size);
        identity->name_size = (uint8_t)size;
        identity->named = true;
    } else {
        xl_thread_default_name(identity);
    }
    xl_host_restore(host);
    identity_changed();
    return 0;
}
