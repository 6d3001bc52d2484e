// SPDX-License-Identifier: GPL-2.0-or-later
// Frames in Thumb-1. tests/commands/test_code.py explains the notes.
	.syntax unified
	.arch armv5te
	.thumb
leaf:
	adds r0, #1			// sp+0 lr
	bx lr
high_registers:
	push {r4, lr}			// sp+0 lr
	mov r4, r8			// sp+8 cfa-4
	push {r4}
	bl leaf				// sp+12 cfa-4
	pop {r4}
	mov r8, r4			// sp+8 cfa-4
	pop {r4, pc}
return_through_a_low_register:
	push {r4, lr}			// sp+0 lr
	cmp r0, #0			// sp+8 cfa-4
	beq 1f
	bl leaf
1:	pop {r4}
	pop {r1}			// sp+4 cfa-4
	bx r1				// sp+0 r1
varargs:
	push {r2, r3}			// sp+0 lr
	push {r4, lr}			// sp+8 lr
	bl leaf				// sp+16 cfa-12
	pop {r4}
	pop {r3}			// sp+12 cfa-12
	add sp, #8			// sp+8 r3
	bx r3				// sp+0 r3
large_frame_from_a_literal:
	push {r4, lr}			// sp+0 lr
	ldr r4, 1f			// sp+8 cfa-4
	add sp, r4
	bl leaf				// sp+4104 cfa-4
	movs r3, #1
	lsls r3, r3, #12
	add sp, r3
	pop {r4, pc}			// sp+8 cfa-4
	.balign 4
1:	.word -4096
switch_by_libgcc:
	push {r4, lr}			// sp+0 lr
	cmp r0, #1			// sp+8 cfa-4
	bhi 2f
	bl __gnu_thumb1_case_uqi
0:	.byte (1f - 0b) / 2, (2f - 0b) / 2
1:	bl leaf
2:	pop {r4, pc}
long_jump_by_bl:
	push {r4, lr}			// sp+0 lr
1:	subs r4, #1			// sp+8 cfa-4
	beq 2f
	bl 1b
2:	pop {r4, pc}
call_through_a_thunk:
	push {r4, lr}			// sp+0 lr
	bl thunk_behind_its_caller	// sp+8 cfa-4
	pop {r4, pc}
thunk_behind_its_caller:
	bx r4				// sp+0 lr
