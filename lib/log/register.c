#include "log/register.h"

#include <pthread.h>

#include "buffer/registry.h"
#include "buffer/thread.h"
#include "drain/flusher.h"
#include "os/host.h"

/* These belong to the registry's lock. */
static pthread_key_t key;
static bool have_key;

/* The thread's lines stay in its lane. A later destructor that logs enrolls it once more. */
static void thread_ends(void *unused)
{
    (void)unused;
    if (!xl_thread_is_registered())
        return;
    const struct xl_host_state host = xl_host_save();
    if (xl_thread_release())
        xl_flusher_wake();
    xl_host_restore(host);
}

static bool watch_for_end(void)
{
    if (!have_key)
        have_key = pthread_key_create(&key, thread_ends) == 0;
    return have_key && pthread_setspecific(key, &key) == 0;
}

bool xl_thread_register(void)
{
    if (xl_thread_is_registered())
        return true;
    const struct xl_host_state host = xl_host_save();
    struct xl_registry_lock registry;
    xl_registry_lock(&registry);
    /* A handler may have enrolled the thread before signals were blocked. */
    const bool known = xl_thread_is_registered() || (watch_for_end() && xl_thread_claim());
    xl_registry_unlock(&registry);
    xl_host_restore(host);
    return known;
}
