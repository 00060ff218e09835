/*
 * Signal handlers take the drain over, twice, while its holder keeps running. Each takeover either
 * waits for the unsafe section to end, or is hostile. The sink may stall once. It follows
 * buffer/owner.c, drain/pass.c, drain/batch.c and sink/dispatch.c.
 *
 * Marks count lines, and a buffer is a set of lines. Sending a buffer is one step here, which
 * borrow.pml justifies. Nothing is freed here: that is in reuse.pml.
 *
 * Holds: a takeover that does not stall leaves every earlier line in the file; no line is lost;
 * marks only rise; and a line is marked done before it is written only after a hostile takeover.
 * Lines repeat or change places only if a hostile takeover began in the window of doubt, which
 * lasts from the start of the holder's unsafe section in fill() until it has staged.
 */
#define LINES 3
#define BATCH 2
#define TAKEOVERS 2

#define PRIMARY 0
#define TAKEOVER 1
#define ROLE _pid

#define MIN(a, b) ((a) < (b) -> (a) : (b))
#define MAX(a, b) ((a) > (b) -> (a) : (b))
#define FIRST(count) ((1 << (count)) - 1)
#define MAY_PROCEED (ROLE == TAKEOVER || !lost)

bool taken, lost, unsafe; /* the owner word */
byte committed = 1, staged, done;
bool batch_is_sealed;
byte pending[2];
bool takeover_is_older;
bool may_stall = true;

/* Only for the checks. */
byte in_file;
bool sealing, was_hostile, in_doubt;

inline enter_unsafe()
{
    if :: !MAY_PROCEED -> goto stop :: else fi; /* step: stay out once taken over */
    unsafe = unsafe || ROLE == PRIMARY; /* step: announce the unsafe section */
}

inline leave_unsafe()
{
    unsafe = unsafe && ROLE != PRIMARY
}

inline raise(shared)
{
    mark = MAX(mark, shared); /* step: only raise a mark */
    assert(mark >= shared);
    shared = mark;
    mark = 0
}

inline send(buffer)
{
    atomic {
        if
        :: !pending[buffer]
        :: pending[buffer] && !MAY_PROCEED -> goto stop
        :: pending[buffer] && may_stall -> may_stall = false; goto stop
        :: pending[buffer] && MAY_PROCEED ->
            assert(!(in_file & pending[buffer]) || in_doubt);
            in_file = in_file | pending[buffer];
            assert(!(in_file & (in_file + 1)) || in_doubt);
            pending[buffer] = 0
        fi
    }
}

active [2] proctype drainer()
{
    byte takeovers, promised, at, cutoff, lines, mark;
    bool gives_up, resuming, older;
begin:
    if
    :: ROLE == PRIMARY -> /* xl_owner_begin_pass() */
        atomic {
            !taken; /* step: begin no pass during a takeover */
            lost = false
        }
    :: ROLE == TAKEOVER && takeovers < TAKEOVERS -> /* xl_owner_take_over() */
        atomic {
            if :: gives_up = true :: gives_up = false fi;
            gives_up || !unsafe; /* step: wait for the unsafe section to end */
            taken = true;
            lost = true; /* step: tell the holder */
            was_hostile = was_hostile || (gives_up && unsafe);
            in_doubt = in_doubt || (gives_up && sealing);
            gives_up = false;
            promised = committed;
            takeovers++
        }
    :: else -> goto finished
    fi;

    /* run() */
    resuming = true;
gather:
    atomic {
        do :: committed < LINES -> committed++ :: break od;
        cutoff = committed;
        at = staged
    }
    atomic {
        resuming = resuming && batch_is_sealed;
        if :: resuming -> goto finish :: else fi
    }

    /* xl_batches_run() */
next_batch:
    if
    :: !batch_is_sealed && at < cutoff -> /* fill() */
        atomic {
            enter_unsafe();
            sealing = sealing || ROLE == PRIMARY;
            lines = FIRST(MIN(at + BATCH, cutoff)) & ~FIRST(at);
            at = MIN(at + BATCH, cutoff)
        }
        batch_is_sealed = true;
        if
        :: !pending[ROLE] ->
            older = ROLE == PRIMARY && pending[TAKEOVER];
            atomic { takeover_is_older = older; older = false }
        :: else
        fi;
        atomic { pending[ROLE] = pending[ROLE] | lines; lines = 0 }; /* step: seal before staging */
        atomic {
            mark = at;
            raise(staged);
            sealing = sealing && ROLE != PRIMARY
        }
        leave_unsafe()
    :: else
    fi;

finish: /* xl_batch_finish() */
    older = takeover_is_older;
    send(older);
    atomic {
        mark = !takeover_is_older;
        mark = !older; /* step: read the order of the buffers once */
        older = mark;
        mark = 0
    }
    send(older);
    atomic { older = false; enter_unsafe() }
    mark = staged;
    atomic {
        raise(done);
        assert((in_file & FIRST(done)) == FIRST(done) || was_hostile)
    }
    batch_is_sealed = false;
    leave_unsafe();
    atomic {
        if
        :: !MAY_PROCEED -> goto stop
        :: MAY_PROCEED && resuming -> resuming = false; goto gather
        :: MAY_PROCEED && !resuming && at < cutoff -> goto next_batch
        :: else
        fi;
        assert((in_file & FIRST(promised)) == FIRST(promised));
        if
        :: ROLE == PRIMARY && cutoff == LINES ->
            assert(in_file == FIRST(LINES) && done == LINES);
            goto finished
        :: else
        fi
    }
stop:
    atomic {
        taken = taken && ROLE != TAKEOVER;
        promised = 0; at = 0; cutoff = 0; resuming = false; older = false
    }
    goto begin;
finished:
    skip
}
