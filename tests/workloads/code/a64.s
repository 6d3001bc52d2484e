// SPDX-License-Identifier: GPL-2.0-or-later
// Frames in A64. tests/commands/test_code.py explains the notes.
	.arch armv8.5-a
leaf:
	add w0, w0, #1			// sp+0 lr
	ret
signed_return_address:
	paciasp				// sp+0 lr
	stp x29, x30, [sp, #-16]!
	mov x29, sp			// sp+16 cfa-8
	bl leaf
	ldp x29, x30, [sp], #16
	autiasp				// sp+0 lr
	ret
shrink_wrapped_with_tail_call:
	cbz x0, 1f			// sp+0 lr
	str x30, [sp, #-16]!
	bl leaf				// sp+16 cfa-16
	ldr x30, [sp], #16
	b leaf				// sp+0 lr
1:	mov w0, #1
	ret
jump_table:
	stp x29, x30, [sp, #-16]!	// sp+0 lr
	cmp w0, #1			// sp+16 cfa-8
	b.hi 2f
	adrp x1, 0f
	add x1, x1, :lo12:0f
	ldrb w1, [x1, w0, uxtw]
	adr x2, 1f
	add x1, x2, w1, sxtb #2
	br x1
1:	bl leaf
2:	ldp x29, x30, [sp], #16
	ret				// sp+0 lr
	.section .rodata
0:	.byte 0, (2b - 1b) / 4
	.text
frameless_switch_without_a_guard:
	adrp x1, 0b			// sp+0 lr
	add x1, x1, :lo12:0b
	adr x2, 1f
	ldrb w1, [x1, x0]
	add x2, x2, x1, lsl #2
	br x2
1:	mov w0, #1
	ret
call_that_never_returns:
	stp x29, x30, [sp, #-16]!	// sp+0 lr
	bl leaf				// sp+16 cfa-8
large_frame_behind_such_a_call:
	mov x12, #8224			// sp+0 lr
	sub sp, sp, x12
	stp x29, x30, [sp]		// sp+8224 lr
	bl leaf				// sp+8224 cfa-8216
	mov x12, #8224
	ldp x29, x30, [sp]
	add sp, sp, x12
	ret				// sp+0 lr
alloca:
	stp x29, x30, [sp, #-32]!	// sp+0 lr
	mov x29, sp			// sp+32 cfa-24
	sub sp, sp, x0			// x29+32 cfa-24
	bl leaf
	mov sp, x29
	ldp x29, x30, [sp], #32
	ret				// sp+0 lr
vector_saves:
	stp d8, d9, [sp, #-32]!		// sp+0 lr
	str d10, [sp, #16]		// sp+32 lr
	ld1 {v8.8b-v10.8b}, [x0]
	ldr d10, [sp, #16]
	ldp d8, d9, [sp], #32
	ret				// sp+0 lr
x29_as_a_plain_register:
	stp x29, x30, [sp, #-32]!	// sp+0 lr
	sub sp, sp, #64			// sp+32 cfa-24
	add x29, sp, #16		// sp+96 cfa-24
	bl leaf
	ldr x0, [x29]
	add sp, sp, #64
	ldp x29, x30, [sp], #32		// sp+32 cfa-24
	ret				// sp+0 lr
return_address_in_another_register:
	mov x15, x30			// sp+0 lr
	bl leaf
	add x0, x0, #1			// sp+0 x15
	ret x15
plt_stub:
	adrp x16, 0b			// sp+0 lr
	ldr x17, [x16, #8]
	add x16, x16, #8
	br x17
