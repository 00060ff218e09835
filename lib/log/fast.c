#include "log/fast.h"

#include "drain/log.h"

bool xl_fast_next_page(struct xl_thread *writer, uint64_t base)
{
    /* The log may have begun to close since the ticket was checked. */
    struct xl_store *const store = xl_log.store;
    return store && store->serial == writer->store_serial && xl_log.mode != XL_MODE_BUFFERED &&
           !xl_pool_is_filling(store) && xl_writer_next_page(writer, store, base);
}
