/*
 * The flusher falls asleep while a thread and a signal handler log. It follows log/fast.h,
 * log/submit.c, drain/schedule.c, drain/wake.c and drain/flusher.c.
 *
 * A log call has no fence, so the thread's plain stores wait in a store buffer here. The one
 * assumption about time is the code's own: an interval outlasts the stores made before it.
 *
 * Holds: when the flusher sleeps with no timer and nothing will wake it, every line is written.
 */
#define CALLS 3

mtype = { AWAKE, DROWSY, ASLEEP, BUSY, IDLE, LINE };

mtype state = ASLEEP;
byte epoch = 1;
bool busy, woken;
byte bytes_in_pipe;
byte published, written;

chan store_buffer = [3] of { mtype };
byte old_stores; /* made before the flusher grew drowsy, and still in the buffer */

#define STORE(what) store_buffer!what
#define LANDED old_stores = (old_stores > 0 -> old_stores - 1 : 0)
#define FENCE empty(store_buffer)

active proctype memory()
{
end:
    do
    :: atomic { store_buffer?BUSY -> busy = true; LANDED }
    :: atomic { store_buffer?IDLE -> busy = false; LANDED }
    :: atomic { store_buffer?LINE -> published++; LANDED }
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

inline rouse()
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
    byte call, ticket, epoch_seen;
    mtype was;
    bool was_woken;
    for (call : 1 .. CALLS) {
        STORE(BUSY); /* step: set busy before reading the epoch */
        if
        :: ticket == epoch ->
            STORE(LINE)
        :: true -> /* the slow path, which a full page also takes */
            STORE(IDLE); /* it sets busy again, but only close relies on that */
            FENCE;
            epoch_seen = epoch;
            STORE(LINE);
            rouse(); /* step: rouse the flusher */
            ticket = epoch_seen
        fi;
        STORE(IDLE)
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

        /* xl_pace_turn() */
        may_sleep = state == DROWSY;
        may_sleep = may_sleep && old_stores == 0; /* step: wait out an interval */
        may_sleep = may_sleep && !busy; /* step: look for calls under way */
        atomic { found_lines = written < published; written = published }

        /* next_turn() */
        timer = true;
        if
        :: found_lines ->
            state = AWAKE
        :: else ->
            atomic {
                may_sleep = may_sleep && state == DROWSY; /* step: sleep only if nobody roused */
                state = (may_sleep -> ASLEEP : state)
            }
            if
            :: may_sleep -> timer = false
            :: else ->
                if
                :: state == AWAKE ->
                    state = DROWSY;
                    epoch++; /* step: revoke the tickets */
                    old_stores = len(store_buffer)
                :: state == DROWSY
                :: state == ASLEEP -> timer = false
                fi
            fi
        fi
    od;
    assert(written == CALLS + 1)
}
