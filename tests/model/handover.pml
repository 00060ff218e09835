/*
 * With no flusher, a signal handler that cannot have the drain leaves its line to the holder.
 * It follows xl_drain_soon() and xl_drain_release() in drain/drain.c, and buffer/owner.c.
 *
 * Holds: there is one holder at a time, and no line is left behind when all have returned.
 */
bool held, requested; /* HOLDER and REQUESTED in the owner word */
byte holders, published, written;

#define TRY_ACQUIRE atomic { acquired = !held; held = true }

inline pass_and_release()
{
    holders++;
    assert(holders == 1);
    requested = false; /* xl_owner_begin_pass() */
    written = published;
    holders--;
    held = false
}

inline pass_while_requested()
{
    do
    :: requested ->
        TRY_ACQUIRE; /* step: acquire the drain */
        if
        :: acquired -> pass_and_release()
        :: else -> break
        fi
    :: else -> break
    od
}

active proctype caller()
{
    bool acquired;
    atomic { !held -> held = true }
    pass_and_release();
    pass_while_requested(); /* step: look for a request after releasing */
}

active [3] proctype handler()
{
    bool acquired;
    published++;
    requested = true; /* step: request a pass before trying to acquire */
    pass_while_requested(); /* step: try to acquire */
}

active proctype observer()
{
    timeout -> assert(written == published)
}
