/*
 * The holder of the drain frees pages and a slot, which writers reuse, and at last closes the log.
 * Signal handlers take over, twice, while it keeps running. It follows xl_lane_trim() in
 * buffer/store.c, xl_slot_free() in buffer/slots.c, buffer/merge.c, buffer/owner.c, and
 * tear_down() in log/open.c.
 *
 * A takeover begins at any step, which covers both kinds. A page holds one line, and a pass is one
 * batch. Writing, staging and marking done are one step for each page: takeover.pml has the rest.
 *
 * Holds: nothing is freed that a takeover has reached; nobody reads a free page, a free slot or an
 * unmapped store; every line is written; and no page or slot is leaked.
 */
#define PAGES 3 /* numbered from 1 */
#define SLOT (PAGES + 1)
#define NONE 0
#define PAGE_LINES 4
#define SLOT_LINES 2
#define TAKEOVERS 2

#define BIT(page) (1 << (page))

bool taken, lost, exclusive; /* the owner word */
byte head = 1, tail = 1;
byte next[PAGES + 1];
byte free = BIT(2) | BIT(3) | BIT(SLOT), done;
bool slot_is_ready;
bool attached = true, mapped = true;
byte page_lines = 1, slot_lines;

/* Only for the checks. */
byte written;
byte reached; /* by the takeover that is under way */

#define TOUCH(page) assert(mapped && page != NONE && !(free & BIT(page)))
#define REACH(page) reached = (is_takeover -> reached | BIT(page) : reached)

active proctype writers()
{
    byte fresh;
end:
    do
    :: atomic {
            page_lines < PAGE_LINES && (free & ~BIT(SLOT)) ->
            fresh = (free & BIT(1) -> 1 : (free & BIT(2) -> 2 : 3));
            free = free & ~BIT(fresh);
            next[tail] = fresh;
            tail = fresh;
            fresh = 0;
            page_lines++
        }
    :: atomic {
            slot_lines < SLOT_LINES && (free & BIT(SLOT)) ->
            free = free & ~BIT(SLOT);
            slot_is_ready = true;
            slot_lines++
        }
    od
}

inline write(page)
{
    TOUCH(page);
    written = written + !(done & BIT(page));
    done = done | BIT(page)
}

inline pass()
{
    /* gather() and xl_merge_run() */
    atomic { assert(mapped); first = head; last = first; REACH(first) }
    do
    :: atomic { next[last] != NONE -> TOUCH(last); last = next[last]; REACH(last) }
    :: atomic { next[last] == NONE -> TOUCH(last) }; break
    od;
    atomic { has_slot = slot_is_ready; if :: has_slot -> REACH(SLOT) :: else fi }

    /* stage_cursor() follows the links again. */
    do
    :: atomic { first != last -> write(first); first = next[first] }
    :: atomic { first == last -> write(last); first = NONE; last = NONE }; break
    od;
    atomic { if :: has_slot -> write(SLOT) :: else fi }
}

inline give_back(page)
{
    assert(!(reached & BIT(page)) && (done & BIT(page)));
    done = done & ~BIT(page);
    free = free | BIT(page)
}

active proctype holder()
{
    bool is_takeover = false, has_slot, is_last, refused;
    byte first, last;
begin:
    atomic {
        !taken -> /* xl_owner_begin_pass() */
        lost = false;
        has_slot = false; refused = false; first = NONE;
        is_last = page_lines == PAGE_LINES && slot_lines == SLOT_LINES
    }
    pass();

    do /* xl_lane_trim() */
    :: atomic {
            first = head;
            if :: next[first] == NONE || !(done & BIT(first)) -> first = NONE; break :: else fi
        }
        head = next[first]; /* step: unlink the page */
        refused = lost; /* step: look for a takeover after unlinking the page */
        if
        :: refused ->
            head = first; /* step: link the page again */
            goto begin
        :: else -> atomic { give_back(first); next[first] = NONE; first = NONE }
        fi
    od;

    if
    :: has_slot -> /* xl_slot_free() */
        slot_is_ready = false;
        refused = lost; /* step: look for a takeover after unlinking the slot */
        if
        :: refused ->
            slot_is_ready = true; /* step: publish the slot again */
            goto begin
        :: else -> atomic { give_back(SLOT) }
        fi
    :: else
    fi;
    atomic {
        assert(slot_is_ready || (free & BIT(SLOT)));
        assert(next[head] != NONE || (free | BIT(head) | BIT(SLOT)) == BIT(SLOT + 1) - 2)
    }
    if :: !is_last -> goto begin :: else fi;
    assert(written == PAGE_LINES + SLOT_LINES);

    /* tear_down() */
    exclusive = true; /* step: forbid takeovers */
    !taken; /* step: wait for the takeover that is under way */
    attached = false; /* step: detach the store */
    mapped = false;
    exclusive = false
}

active proctype handlers()
{
    bool is_takeover = true, has_slot;
    byte first, last, takeovers;
    do
    :: atomic { takeovers < TAKEOVERS && !exclusive -> taken = true; lost = true; takeovers++ }
        if
        :: attached -> pass()
        :: else
        fi;
        atomic { taken = false; reached = 0; has_slot = false }
    :: takeovers == TAKEOVERS -> break
    od
}
