/*
 * The flusher falls asleep while a thread and a signal handler log. It follows buffer/fast.h,
 * log/submit.c, log/deliver.c, drain/schedule.c, drain/wake.c and drain/flusher.c.
 *
 * A log call has no fence, so the thread's plain stores wait in a store buffer here. Nothing is
 * assumed about time: xl_barrier() returns once the stores made before it have left the buffer.
 *
 * Holds: when the flusher sleeps with no timer and nothing will wake it, every line is written.
 */
#define CALLS 3

mtype = { AWAKE, IDLE_PENDING, ASLEEP, ENTER, LEAVE, LINE };

mtype state = ASLEEP;
byte epoch = 1;
bool in_log_call, woken;
byte bytes_in_pipe;
byte published, written;

chan store_buffer = [4] of { mtype };

#define STORE(what) store_buffer!what
#define FENCE empty(store_buffer)
#define BARRIER empty(store_buffer)

active proctype memory()
{
end:
    do
    :: atomic { store_buffer?ENTER -> in_log_call = true }
    :: atomic { store_buffer?LEAVE -> in_log_call = false }
    :: atomic { store_buffer?LINE -> published++ }
    od
}

inline wake()
{
    atomic { was_woken = woken; woken = true }
    if
    :: was_woken
    :: else ->
        bytes_in_pipe++; /* step: write to the self-pipe */
    fi
}

/* xl_schedule_notify() */
inline notify()
{
    if
    :: state == AWAKE
    :: else ->
        FENCE;
        atomic { was = state; state = AWAKE }
        if
        :: was == ASLEEP -> wake()
        :: else
        fi
    fi
}

active proctype thread()
{
    byte call, fast_epoch, epoch_seen;
    mtype was;
    bool was_woken;
    for (call : 1 .. CALLS) {
        STORE(ENTER); /* step: set XL_IN_LOG_CALL before reading the epoch */
        if
        :: fast_epoch == epoch ->
            STORE(LINE)
        :: true -> /* the slow path, which a full page also takes */
            STORE(LEAVE);
            STORE(ENTER);
            epoch_seen = epoch;
            STORE(LINE);
            notify(); /* step: notify the flusher */
            fast_epoch = epoch_seen
        fi;
        STORE(LEAVE)
    }
}

active proctype handler()
{
    bool was_woken;
    published++;
    wake(); /* step: wake the flusher from a handler */
}

active proctype flusher()
{
    bool timer, may_sleep, found_lines;
    do
    :: if
        :: bytes_in_pipe > 0 -> /* xl_wake_clear() */
            bytes_in_pipe = 0;
            woken = false; /* step: clear the flag */
        :: timer
        :: timeout -> break
        fi;

        /* xl_schedule_run() */
        if
        :: state == IDLE_PENDING ->
            BARRIER; /* step: empty the store buffer */
            may_sleep = true
        :: may_sleep = false /* also when woken before `recheck_at` */
        fi;
        may_sleep = may_sleep && !in_log_call; /* step: look for calls under way */
        atomic { found_lines = written < published; written = published }

        /* next_due() */
        timer = true;
        if
        :: found_lines ->
            state = AWAKE
        :: else ->
            atomic {
                may_sleep = may_sleep && state == IDLE_PENDING; /* step: sleep unless notified */
                state = (may_sleep -> ASLEEP : state)
            }
            if
            :: may_sleep -> timer = false
            :: else ->
                if
                :: state == AWAKE ->
                    state = IDLE_PENDING;
                    epoch++; /* step: invalidate the fast path */
                :: state == IDLE_PENDING
                :: state == ASLEEP -> timer = false
                fi
            fi
        fi
    od;
    assert(written == CALLS + 1)
}
