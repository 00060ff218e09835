/*
 * The log is closed while two threads and a signal handler log. One thread starts on the fast path
 * and the other on the slow one. It follows xl_log_close() in log/open.c, buffer/thread.c,
 * buffer/fast.h, log/submit.c and log/emergency.c.
 *
 * Neither path has a fence, so each thread's plain stores wait in a store buffer here, and
 * xl_barrier() returns once the stores made before it have left. Close waits without a limit here;
 * at its limit, the code leaves the store mapped. reuse.pml has close against a takeover.
 *
 * Holds: nobody touches the store after it is unmapped, and every line put in it is written.
 */
#define THREADS 2
#define NO_EPOCH 0

mtype = { ENTER, LEAVE, LINE };

bool has_store = true, mapped = true;
byte epoch = 1;
bool in_log_call[THREADS];
bool slot_is_claimed, slot_is_ready;
byte published;

chan store_buffer[THREADS] = [3] of { mtype };

/* Only for the checks. */
byte accepted, written;

#define STORE(what) store_buffer[_pid]!what

inline put_line()
{
    atomic { STORE(LINE); assert(mapped); accepted++ }
}

active [THREADS] proctype thread()
{
    byte calls = 1 + _pid, fast_epoch = (_pid == 0 -> 1 : NO_EPOCH), epoch_seen;
    do
    :: calls > 0 ->
        /* xl_fast_begin() */
        STORE(ENTER); /* step: set XL_IN_LOG_CALL before reading the epoch */
        if
        :: fast_epoch == epoch -> put_line()
        :: else -> /* submit() */
            STORE(LEAVE);
            STORE(ENTER); /* step: set it again before reading the store */
            epoch_seen = epoch;
            if
            :: has_store ->
                put_line();
                fast_epoch = epoch_seen
            :: else /* the line goes to stderr */
            fi
        fi;
        atomic { STORE(LEAVE); epoch_seen = 0; calls-- }
    :: else -> break
    od
}

active [THREADS] proctype memory()
{
end:
    do
    :: atomic { store_buffer[_pid - THREADS]?ENTER -> in_log_call[_pid - THREADS] = true }
    :: atomic { store_buffer[_pid - THREADS]?LEAVE -> in_log_call[_pid - THREADS] = false }
    :: atomic { store_buffer[_pid - THREADS]?LINE -> assert(mapped); published++ }
    od
}

/* record() */
active proctype handler()
{
    slot_is_claimed = true; /* step: claim the slot before reading the store */
    if
    :: has_store ->
        d_step { assert(mapped); accepted++ }
        slot_is_ready = true
    :: else ->
        slot_is_claimed = false
    fi
}

active proctype closer()
{
    byte i;
    has_store = false; /* step: clear the store */

    /* xl_threads_quiesce() */
    epoch++; /* step: invalidate the fast path */
    for (i : 0 .. THREADS - 1) {
        empty(store_buffer[i]); /* step: empty the store buffers */
    }
    for (i : 0 .. THREADS - 1) {
        !in_log_call[i]; /* step: wait for calls under way */
    }
    !slot_is_claimed || slot_is_ready; /* step: wait for claimed slots */

    written = published + slot_is_ready; /* step: make a last pass */
    mapped = false;
    timeout -> assert(written == accepted)
}
