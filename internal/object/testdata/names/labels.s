	.globl first, second, outer, inner, label
first:	nop
	ret
second:	nop
	nop
	ret

	.type outer, @function
	.type inner, @function
outer:	nop
inner:	nop
	.size inner, 1
	nop
label:	ret
	.size outer, . - outer
	.section .note.GNU-stack, "", @progbits
