// SPDX-License-Identifier: GPL-2.0-or-later
// Frames in Thumb-2. tests/commands/test_code.py explains the notes.
	.syntax unified
	.arch armv7-a
	.fpu neon
	.thumb
leaf:
	adds r0, #1			// sp+0 lr
	bx lr
prologue_and_epilogue:
	push {r4, r5, lr}		// sp+0 lr
	movs r4, r0			// sp+12 cfa-4
	sub sp, #20
	bl leaf				// sp+32 cfa-4
	add sp, #20
	pop {r4, r5, pc}		// sp+12 cfa-4
shrink_wrapped:
	cbz r0, 1f			// sp+0 lr
	push {r3, lr}
	bl leaf				// sp+8 cfa-4
	pop {r3, pc}
1:	movs r0, #1			// sp+0 lr
	bx lr
tail_call:
	push {r4, lr}			// sp+0 lr
	bl leaf				// sp+8 cfa-4
	pop {r4, lr}
	b.w it_block			// sp+0 lr
thunk_behind_a_frame:
	b.w leaf			// sp+0 lr
it_block:
	push {r4, lr}			// sp+0 lr
	sub sp, #8			// sp+8 cfa-4
	cmp r0, #0			// sp+16 cfa-4
	itt eq
	addeq sp, #8
	popeq {r4, pc}			// unknown
	bl leaf				// sp+16 cfa-4
	add sp, #8
	pop {r4, pc}			// sp+8 cfa-4
jump_table:
	push {r4, lr}			// sp+0 lr
	cmp r0, #2			// sp+8 cfa-4
	bhi 3f
	tbb [pc, r0]
0:	.byte (1f - 0b) / 2, (2f - 0b) / 2, (3f - 0b) / 2, 0
1:	pop {r4, lr}
	b.w leaf			// sp+0 lr
2:	bl leaf				// sp+8 cfa-4
3:	pop {r4, pc}
	.balign 4
literal_pool_like_a_prologue:
	push {r4, lr}			// sp+0 lr
	ldr r0, 1f			// sp+8 cfa-4
	b 2f
	.balign 4
1:	.word 0xb082b510
2:	bl leaf
	pop {r4, pc}
call_that_never_returns:
	push {r3, lr}			// sp+0 lr
	bl leaf				// sp+8 cfa-4
leaf_behind_such_a_call:
	movs r0, #0			// sp+0 lr
	bx lr
.set __aeabi_unwind_cpp_pr0, 0
.fnstart
.save {r4, lr}
landing_pad:
	push {r4, lr}			// sp+0 lr
	bl leaf				// sp+8 cfa-4
	pop {r4, pc}
	mov r4, r0
	bl leaf
.fnend
varargs:
	push {r1, r2, r3}		// sp+0 lr
	push {lr}			// sp+12 lr
	bl leaf				// sp+16 cfa-16
	pop {lr}
	add sp, #12			// sp+12 lr
	bx lr				// sp+0 lr
alloca:
	push {r4, r7, lr}		// sp+0 lr
	sub sp, #12			// sp+12 cfa-4
	add r7, sp, #0			// sp+24 cfa-4
	sub sp, sp, r0			// r7+24 cfa-4
	bl leaf
	adds r7, #12
	mov sp, r7			// r7+12 cfa-4
	pop {r4, r7, pc}		// sp+12 cfa-4
large_frame:
	push {r4, lr}			// sp+0 lr
	sub sp, sp, #69632		// sp+8 cfa-4
	subw sp, sp, #2344		// sp+69640 cfa-4
	bl leaf				// sp+71984 cfa-4
	movw r3, #71976 & 0xffff
	movt r3, #1
	add sp, r3
	pop {r4, pc}			// sp+8 cfa-4
vfp_saves:
	push {r3, lr}			// sp+0 lr
	vpush {d8-d10}			// sp+8 cfa-4
	bl leaf				// sp+32 cfa-4
	vpop {d8-d10}
	pop {r3, pc}			// sp+8 cfa-4
calls_a32:
	push {r3, lr}			// sp+0 lr
	blx a32_among_thumb		// sp+8 cfa-4
	pop {r3, pc}
	.arm
	.balign 4
a32_among_thumb:
	push {r4, lr}			// sp+0 lr
	mov r4, r0			// sp+8 cfa-4
	blx leaf
	add r0, r0, r4
	pop {r4, pc}
	.thumb
thumb_behind_a32:
	push {r3, lr}			// sp+0 lr
	bl leaf				// sp+8 cfa-4
	pop {r3, pc}
	.balign 4
interworking_veneer:
	bx pc				// sp+0 lr
	.short 0xe7fd
	.arm
	ldr ip, [pc]
	add pc, ip, pc
	.word a32_among_thumb - . - 4
