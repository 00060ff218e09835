/*
 * The holder of the drain is stopped at any instruction, a signal handler drains with the rescue
 * role, and the holder carries on; twice. It follows drain/pass.c and sink/batch.c. Marks and
 * buffers count lines. As in the code, the holder is taken to be at rest during a rescue.
 *
 * Holds: a rescue leaves every line in the file, in order; marks only rise; no line is marked
 * done before it is written; and a line repeats only after a rescue in a window of doubt.
 */
#define LINES 4
#define BATCH 2
#define RESCUES 2

#define MIN(a, b) ((a) < (b) -> (a) : (b))
#define MAX(a, b) ((a) > (b) -> (a) : (b))

byte committed, staged, done;
byte sent, sealed; /* the regular hand's buffer has these lines pending */
byte rescues;

/* Only for the checks. */
byte in_file;
bool in_doubt, may_repeat;

inline write(from, to)
{
    d_step {
        if
        :: from < to ->
            assert(from <= in_file);
            assert(from == in_file || may_repeat);
            in_file = MAX(in_file, to)
        :: else
        fi
    }
}

inline mark_done()
{
    mark = staged;
    d_step {
        done = mark;
        assert(done <= in_file)
    }
}

active proctype writer()
{
    do
    :: committed < LINES -> committed++
    :: else -> break
    od
}

active proctype holder()
{
    byte rescues_seen, cutoff, from, to, mark;
gather:
    rescues_seen = rescues;
    to = staged; /* step: start again from the marks */
    cutoff = committed;
    do
    :: to < cutoff ->
        /* make_batch() */
        from = to;
        to = MIN(from + BATCH, cutoff);
        atomic {
            if :: rescues != rescues_seen -> goto gather :: else fi; /* step: discard a batch that a rescue took */
            in_doubt = true
        }
        d_step { sent = from; sealed = to }; /* step: seal before staging */
        d_step {
            mark = to;
            mark = MAX(mark, staged); /* step: only raise a mark */
            assert(mark >= staged);
            staged = mark; /* step: stage the batch */
            in_doubt = false
        }

        /* finish_batch(). The doubt lasts from reading `sent` to moving it. */
        d_step { from = sent; in_doubt = true }
        write(from, sealed); /* step: write before marking done */
        d_step {
            sent = sealed; /* step: note what was sent */
            in_doubt = false
        }
        if :: rescues != rescues_seen -> goto gather :: else fi;
        mark_done()
    :: else ->
        if
        :: cutoff == LINES -> break
        :: else -> goto gather
        fi
    od;
    assert(in_file == LINES)
}

active [RESCUES] proctype handler()
{
    byte from, mark;
    atomic {
        may_repeat = may_repeat || in_doubt;
        rescues++; /* step: tell the holder */
        from = staged;
        write(sent, sealed); /* step: first write what the holder sealed */
        sent = sealed; /* step: note that for the holder */
        staged = committed; /* step: stage the rescued lines */
        write(from, committed);
        mark_done();
        assert(in_file == committed)
    }
}
