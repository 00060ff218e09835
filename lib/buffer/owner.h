/*
 * Who may drain: read the pages, write the sinks, and free what is done. It is one word, after
 * the console ownership of Linux's nbcon. All of it is signal-safe.
 *
 * Normally a holder has it, in the PRIMARY role. A handler that cannot wait for the holder, since
 * that is its own thread or is stuck, takes over. The holder may be running meanwhile, or go on at
 * any later time, so both sides keep to three rules:
 *
 * - A takeover has cursors and buffers of its own, and frees nothing.
 * - The holder reuses a page or a slot only after it has unlinked it, and then seen that it may
 *   proceed. So either it sees the takeover, or the takeover does not see the page.
 * - The holder changes shared state in unsafe sections. It cannot enter one once it has been taken
 *   over, and a takeover waits for one to end. Only if that is hopeless is the takeover hostile;
 *   then lines may repeat or change places, and files are neither checked nor rotated.
 *
 * takeover.pml, reuse.pml and borrow.pml in tests/model check this.
 */
#pragma once

#include "os/base.h"

enum xl_role { XL_PRIMARY, XL_TAKEOVER };

/* The flusher would retake the word before a sleeper wakes, so it lets urgent waiters go first. */
enum xl_priority { XL_NORMAL, XL_URGENT };

/* False at the deadline. */
bool xl_owner_acquire(enum xl_priority priority, int64_t deadline);
bool xl_owner_take_over(int64_t deadline);
void xl_owner_release(enum xl_role role);

/* For the holder, while it builds or frees what a takeover would use. Release ends that too. */
void xl_owner_forbid_takeover(void);
void xl_owner_allow_takeover(void);

bool xl_owner_is(enum xl_role role);

/* In either role: true in a callback, and in a handler that interrupted a drain. */
bool xl_owner_is_me(void);

/* Whether the holder has not come back since it was taken over. */
bool xl_owner_is_stuck(void);

/* Asks for another pass. Whoever releases the word looks for this afterwards. */
void xl_owner_request_pass(void);
bool xl_owner_pass_is_requested(void);

/* The holder starts from the marks, which answers any request. False during a takeover. */
bool xl_owner_begin_pass(void);

/* False for a holder that has been taken over since its pass began. */
bool xl_owner_may_proceed(enum xl_role role);

/* False for such a holder too, and for a takeover that is hostile. They do not nest. */
bool xl_owner_enter_unsafe(enum xl_role role);
void xl_owner_leave_unsafe(enum xl_role role);

/* Frees the word. True if it was free in the parent too. */
bool xl_owner_forked(void);
