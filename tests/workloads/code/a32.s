// SPDX-License-Identifier: GPL-2.0-or-later
// Frames in A32. tests/commands/test_code.py explains the notes.
	.syntax unified
	.arch armv7-a
	.fpu neon
	.arm
leaf:
	add r0, r0, #1			// sp+0 lr
	bx lr
conditional_return:
	cmp r0, #0			// sp+0 lr
	bxeq lr
	push {r4, lr}
	bl leaf				// sp+8 cfa-4
	cmp r0, #0
	popne {r4, pc}
	pop {r4, lr}
	b leaf				// sp+0 lr
table_of_branches:
	cmp r0, #1			// sp+0 lr
	addls pc, pc, r0, lsl #2
	b 2f
	b 1f
	b 2f
1:	push {r4, lr}
	bl leaf				// sp+8 cfa-4
	pop {r4, pc}
2:	bx lr				// sp+0 lr
alloca:
	push {r11, lr}			// sp+0 lr
	add r11, sp, #4			// sp+8 cfa-4
	cmp r0, #0			// r11+4 cfa-4
	subne sp, sp, r0
	beq 1f
	bl leaf
1:	sub sp, r11, #4
	pop {r11, pc}			// sp+8 cfa-4
call_before_armv5:
	push {r4, lr}			// sp+0 lr
	mov lr, pc			// sp+8 cfa-4
	bx r3
	pop {r4, lr}
	bx lr				// sp+0 lr
neon_with_lr_as_scratch:
	push {r4, lr}			// sp+0 lr
	vpush {d8-d15}			// sp+8 cfa-4
	mov lr, #8			// sp+72 cfa-4
1:	vld1.8 {d8-d11}, [r1]!
	vst1.8 {d8-d11}, [r0]!
	subs lr, lr, #1
	bne 1b
	vpop {d8-d15}
	pop {r4, pc}			// sp+8 cfa-4
realigned_sp:
	push {r4, lr}			// sp+0 lr
	mov r4, sp			// sp+8 cfa-4
	sub ip, sp, #64
	bic ip, ip, #31
	mov sp, ip
	vst1.8 {d0-d3}, [sp]		// r4+8 cfa-4
	mov sp, r4
	pop {r4, pc}			// sp+8 cfa-4
realigned_sp_spilled_until_a_loop_ends:
	push {r4, lr}			// sp+0 lr
	mov ip, sp			// sp+8 cfa-4
	sub r4, sp, #64
	bic r4, r4, #15
	mov sp, r4
	str ip, [sp, #48]		// r12+8 cfa-4
1:	subs r0, r0, #1			// [sp+48]+8 cfa-4
	ldreq sp, [sp, #48]
	mov ip, #0			// unknown
	bne 1b
	pop {r4, pc}			// sp+8 cfa-4
return_address_in_ip:
	mov ip, lr			// sp+0 lr
	mov lr, #3
	add r0, r0, lr			// sp+0 r12
	bx ip
jump_into_an_unrolled_loop:
	cmp r2, #16			// sp+0 lr
	bhi 1f
	rsb r3, r2, #12
	add pc, pc, r3
	vld1.8 {d0}, [r1]!
	vst1.8 {d0}, [r0]!
	vld1.8 {d0}, [r1]!
	vst1.8 {d0}, [r0]!
	bx lr
1:	push {r8}
	ldr r8, [r1]			// sp+4 lr
	pop {r8}
	bx lr				// sp+0 lr
call_that_never_returns:
	push {r4, lr}			// sp+0 lr
	bl leaf				// sp+8 cfa-4
	udf #0
lazy_binder:
	push {r0-r4}			// sp+4 cfa-4
	ldr r0, [lr, #-4]		// sp+24 cfa-4
	bl leaf
	mov ip, r0
	pop {r0-r4, lr}
	bx ip				// sp+0 lr
plt_stub:
	add ip, pc, #0			// sp+0 lr
	add ip, ip, #8192
	ldr pc, [ip, #2916]!
long_veneer:
	ldr pc, [pc, #-4]		// sp+0 lr
	.word leaf
loop_that_moves_sp:
	push {r4, lr}			// unknown
1:	push {r0}
	subs r0, r0, #1
	bne 1b
	add sp, sp, #64			// sp+72 cfa-4
	pop {r4, pc}			// sp+8 cfa-4
v8_builtin:
	push {r4, lr}			// sp+0 lr
	bl leaf				// sp+8 cfa-4
	pop {r4, pc}
	.word 0xe1a00000, 0xe7f000f2, 0x52fd, 0x5301
	.fill 8, 4, 0xcccccccc
behind_v8_literals_and_filler:
	mov ip, #30			// sp+0 lr
	push {r4, lr}
	bl leaf				// sp+8 cfa-4
	pop {r4, pc}
