/*
 * crosslog_jump_v2() goes on to the entry of the site that is its first argument, with all others
 * as they are. C cannot pass a variable number of arguments on.
 */
#if (defined(__x86_64__) || defined(__AARCH64EL__)) && defined(__LP64__)

#if defined(__x86_64__)
#include <cet.h>
#endif

    .text
    .p2align 4
    .globl crosslog_jump_v2
    .type crosslog_jump_v2, %function
crosslog_jump_v2:
    .cfi_startproc
#if defined(__x86_64__)
    _CET_ENDBR
    jmp *(%rdi)
#else
    hint #34 /* bti c */
    ldar x16, [x0]
    br x16
#endif
    .cfi_endproc
    .size crosslog_jump_v2, . - crosslog_jump_v2

#if defined(__ARM_FEATURE_BTI_DEFAULT)
    /* Says that this file has its landing pads and no return to sign, as a compiler's would. */
    .section .note.gnu.property, "a"
    .p2align 3
    .long 4, 16, 5
    .asciz "GNU"
    .long 0xc0000000, 4, 3, 0
#endif

#endif

    .section .note.GNU-stack, "", %progbits
