/*
 * Linux gives a new thread its creator's name, and does not tell that from a name of its own. So a
 * name that an older thread has, or had, is shown with the thread's id.
 */
#include "buffer/thread_name.h"

#include "os/process.h"
#include "text/format.h"

/* For creators that have ended: half of a name's digest, above the id of its first thread. */
static _Atomic uint64_t first_users[128];

static bool is_shared(const char *name, uint32_t tid)
{
    const uint64_t digest = xl_digest(XL_DIGEST_SEED, name, strlen(name));
    _Atomic uint64_t *const slot = &first_users[digest % XL_LENGTH(first_users)];
    const uint64_t first = atomic_load_explicit(slot, memory_order_relaxed);
    if (first >> 32 == digest >> 32)
        return (uint32_t)first != tid;
    if (xl_older_thread_has_name(name, tid))
        return true;
    atomic_store_explicit(slot, digest >> 32 << 32 | tid, memory_order_relaxed);
    return false;
}

void xl_thread_name_find(struct xl_thread_name *name)
{
    char kernel[XL_KERNEL_NAME_SIZE] = "main";
    name->tid = xl_tid();
    name->is_given = false;
    const bool is_main = name->tid == xl_pid();
    if (!is_main)
        xl_get_thread_name(kernel);
    struct xl_span text;
    if (!kernel[0])
        text = xl_format(name->text, sizeof name->text, "%u", name->tid);
    else if (!is_main && is_shared(kernel, name->tid))
        text = xl_format(name->text, sizeof name->text, "%s:%u", kernel, name->tid);
    else
        text = xl_format(name->text, sizeof name->text, "%s", kernel);
    name->size = (uint8_t)text.size;
}

void xl_thread_names_forget(void)
{
    /* Reading first spares the child a copy of the page. */
    for (size_t i = 0; i < XL_LENGTH(first_users); i++)
        if (atomic_load_explicit(&first_users[i], memory_order_relaxed))
            atomic_store_explicit(&first_users[i], 0, memory_order_relaxed);
}
