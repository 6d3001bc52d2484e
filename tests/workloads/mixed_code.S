/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Never run: what a disassembler has to tell apart. */
.macro function name
	.balign 4
	.globl \name
	.protected \name
	.type \name, %function
\name:
.endm
.macro end name
	.size \name, . - \name
.endm

	.text
#ifdef __arm__
	.syntax unified
	.arch armv7-a
	.fpu neon

	.arm
function wide
	push	{r4, lr}
	ldr	r4, 2f
	b	1f
2:	.word	0xe0800001 /* would read as an add */
1:	vld1.8	{d0, d1}, [r0]!
	vadd.i16 q0, q0, q1
	vmul.f64 d2, d2, d3
	.inst	0xfe000d00 /* vdot.bf16, of ARMv8.6 */
	blx	narrow
	pop	{r4, pc}
end wide

	.thumb
function narrow
	push	{r4, lr}
	cmp	r0, #1
	bhi	3f
	tbb	[pc, r0]
0:	.byte	(1f - 0b) / 2, (2f - 0b) / 2
1:	ite	eq
	moveq	r0, #1
	movne	r0, #2
2:	vqadd.u8 q1, q1, q2
	vsqrt.f32 s0, s0
	bl	puts
3:	ldr	r0, 4f
	pop	{r4, pc}
	.balign 4
4:	.word	0x18401840 /* would read as two adds */
end narrow
#elif defined(__aarch64__)
function wide
	hint	#25
	stp	x29, x30, [sp, #-16]!
	ldr	w4, 2f
	b	1f
2:	.word	0x8b010000 /* would read as an add */
1:	ld1	{v0.16b}, [x0], #16
	fmla	v0.4s, v1.4s, v2.4s
	.inst	0x04e0e3e0 /* cntd, of SVE */
	bl	puts
	ldp	x29, x30, [sp], #16
	hint	#29
	ret
end wide
#else
function wide
	.byte	0x62, 0xf4, 0x7c, 0x08, 0x01, 0xc8 /* an add of APX */
	addq	%rsi, %rdi
	ret
end wide
#endif
	.section .note.GNU-stack, "", %progbits
