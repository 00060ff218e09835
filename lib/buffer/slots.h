/*
 * The emergency slots: short pages of one line each, which anyone can claim at any moment
 * with a compare-and-swap. A slot is claimed, filled, made ready, and freed by the drain.
 * One that is stuck half filled holds up no other. All of it is signal-safe.
 */
#pragma once

#include "buffer/store.h"

enum { XL_NO_SLOT = XL_SLOTS, XL_SLOT_ROOM = XL_SLOT_SIZE - sizeof(struct xl_page) };

/* The lowest free slot, or XL_NO_SLOT. */
uint32_t xl_slot_claim(void);

/* Gives a claimed slot its page. */
struct xl_page *xl_slot_begin(const struct xl_store *store, uint32_t slot);
void xl_slot_publish(uint32_t slot);

/* The first ready slot from `slot` on, or XL_NO_SLOT. */
uint32_t xl_slot_next_ready(uint32_t slot);
struct xl_page *xl_slot_page(uint32_t slot);

/* For a claimed slot that was never begun. */
void xl_slot_cancel(uint32_t slot);

/* For the holder of the drain: frees a slot that is done. False if taken over. */
bool xl_slot_free(uint32_t slot);

/* Whether more than half are in use. */
bool xl_slots_are_filling(void);

/* Whether no slot is between its claim and its publication. */
bool xl_slots_are_idle(void);

/* For close and for a forked child: frees slots, and leaves their pages as they are. */
void xl_slots_forget(bool unfinished_too);
