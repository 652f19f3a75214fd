	.intel_syntax noprefix
	.macro function name
	.globl \name
	.type \name, @function
\name:	.cfi_startproc
	.endm
	.macro done name
	.cfi_endproc
	.size \name, . - \name
	.endm

	function main
	ret
	done main

	function copied		# steps through a copy, and leaves both before and after the step
	xor eax, eax
1:	cmp byte ptr [rdi + rax], 0
	je 2f
	lea rdx, [rax + 2]
	mov rax, rdx
	cmp rdx, rsi
	jne 1b
2:	ret
	done copied

	function rotated	# the header is the whole body, and ends in the test
	xor eax, eax
	jmp 2f
1:	mov rax, rdx
2:	add rcx, [rdi + rax * 8]
	lea rdx, [rax + 1]
	cmp rax, rsi
	jne 1b
	ret
	done rotated

	function uneven		# one path steps further than the other
1:	test dil, 1
	je 2f
	inc rdi
2:	inc rdi
	cmp rdi, rsi
	jb 1b
	ret
	done uneven

	function wrapping	# nothing keeps eax from wrapping around
1:	inc eax
	mov rdi, [rdi]
	test rdi, rdi
	jne 1b
	ret
	done wrapping

	function carrying
	clc
1:	adc rax, [rdi]
	lea rdi, [rdi + 8]
	dec ecx
	jne 1b
	xor edx, edx
	ret
	done carrying

	function two_doors	# a cycle with two ways in, inside a loop
1:	test esi, esi
	je 3f
2:	dec esi
3:	dec edx
	jg 2b
	dec edi
	jne 1b
	ret
	done two_doors

	function host
	inc edi
inside:	lea eax, [rdi + 1]
	ret
	done host

	function guest
	dec edi
	jmp inside
	done guest

	function constants
	mov eax, [rip + 1f]
	ret
1:	.long 0x90909090
	done constants

	function abyss		# loops within one another, 1,001 deep
1:	.rept 1001
	clc
	.endr
	.set depth, 1001
	.rept 1001
	.set depth, depth - 1
	jne 1b + depth
	.endr
	ret
	done abyss

	.section .note.GNU-stack, "", @progbits
