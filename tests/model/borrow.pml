/*
 * A takeover sends the lines in the holder's sink buffer, and then lines of its own. The holder
 * keeps running: it fills that buffer, writes from it, and compacts it. It follows sink/buffer.c,
 * sink/dispatch.c and sink/file_write.c. A takeover begins at any step, which covers both kinds.
 *
 * Lines differ from each other, and no write is short. A write to a regular file is one step, as
 * the kernel reads its length under the lock that lseek() takes too. Any other write, to a pipe or
 * through io_uring, may read its length first and land later.
 *
 * Holds: nobody reads a part of the buffer that has been reused; no line is lost or out of order;
 * a takeover that does not stall writes all that was sealed before it began; and a line repeats
 * only if the takeover found a write of that other kind in flight.
 */
#define LINES 3
#define OWN 255 /* a line of the takeover's */

bool regular;
bool taken, lost; /* the owner word */

byte data[LINES];
byte sent, sealed, filled;
bool borrowed, moving;

bool inflight_active;
byte inflight_from, inflight_to, inflight_size;
byte last_in_file;

/* Only for the checks. */
byte in_file, lines_sealed, first_line = 1, inflight_line;
bool may_repeat;

inline write(from, to)
{
    for (i : from .. to - 1) {
        assert(data[i] == first_line + i);
        assert(data[i] == in_file + 1 || (data[i] <= in_file && may_repeat));
        last_in_file = data[i];
        in_file = (data[i] > in_file -> data[i] : in_file)
    }
    i = 0
}

/* xl_run_pass() */
#define PASS(from, to) sent = (sent == from -> to : sent)

inline move_to_front()
{
    to = sealed;
    sealed = 0; /* step: hide the lines */
    refused = borrowed;
    if
    :: refused || sent != from -> sealed = to
    :: else ->
        atomic {
            filled = filled - from;
            for (i : 0 .. LINES - 1) { data[i] = (i < filled -> data[i + from] : 0) }
            i = 0;
            first_line = first_line + from
        }
        sent = 0;
        sealed = to - from
    fi
}

active proctype holder()
{
    byte from, to, size, i;
    bool refused;
    if :: regular = true :: regular = false fi;
    do
    :: atomic { lost && !taken -> lost = false }
    :: !lost && lines_sealed < LINES -> /* fill(), which a hostile takeover does not stop */
        atomic { data[filled] = lines_sealed + 1; filled++ }
        atomic { sealed = filled; lines_sealed++ }
    :: atomic { sent < sealed -> from = sent; to = sealed } /* write_next() */
        if
        :: !lost -> /* write_run() */
            atomic {
                if :: to = from + 1 :: skip fi;
                inflight_from = from; inflight_to = to; inflight_size = to - from;
                inflight_line = data[from]
            }
            inflight_active = true; /* step: describe the write */
            refused = lost; /* step: look for a takeover after describing it */
            if
            :: refused
            :: atomic { !refused && regular -> size = inflight_size; write(from, from + size) }
            :: atomic { !refused && !regular -> size = inflight_size }
                atomic { write(from, from + size) }
            fi;
            atomic { PASS(from, from + size); size = 0; refused = false }
            inflight_active = false
        :: else
        fi;
        atomic { from = 0; to = 0 }
    :: atomic { sent > 0 -> from = sent } /* xl_buffer_make_room() */
        if
        :: borrowed
        :: else ->
            if
            :: from < filled ->
                moving = true; /* step: say that pending lines are about to be hidden */
                refused = borrowed; /* step: look for a borrower after saying so */
            :: else
            fi;
            if :: refused :: else -> move_to_front() fi;
            moving = false
        fi;
        atomic { from = 0; to = 0; refused = false }
    :: lines_sealed == LINES && sent == sealed && !lost -> break
    od;
    assert(in_file == LINES)
}

inline resolve_inflight()
{
    atomic {
        found = inflight_active;
        inflight_active = false;
        may_repeat = may_repeat || (found && !regular)
    }
    if
    :: found ->
        inflight_size = 0; /* step: cancel the write */
        atomic { /* has_landed() */
            assert(data[inflight_from] == inflight_line);
            found = regular && last_in_file == data[inflight_to - 1]
        }
        if
        :: found ->
            PASS(inflight_from, inflight_to); /* step: note a write that has landed */
        :: else
        fi
    :: else
    fi
}

/* xl_buffer_pending() */
inline read_pending()
{
    do
    :: from = sent;
        to = sealed;
        if :: sent == from -> break :: else fi
    od
}

active proctype takeover()
{
    byte promised, from, to, i;
    bool found;
    atomic { taken = true; lost = true; promised = lines_sealed }

    /* send_buffer(), for the holder's buffer */
    borrowed = true;
    if :: moving -> goto stalled :: else fi;
    read_pending();
    if
    :: from < to ->
        resolve_inflight();
        do
        :: read_pending();
            if :: from >= to -> break :: else fi;
            atomic { write(from, to) }
            PASS(from, to)
        od
    :: else
    fi;
    atomic { borrowed = false; from = 0; to = 0 }

    /* send_buffer(), for its own */
    borrowed = true; /* step: borrow the holder's buffer to resolve its write */
    resolve_inflight();
    atomic { assert(in_file >= promised); last_in_file = OWN }
stalled:
    borrowed = false;
    taken = false
}
