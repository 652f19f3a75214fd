package flow

// What follows a call that never returns is unrelated code. An edge to it would join loops that are apart
// and hide the ones that are there, so we need to know what the compiler knew.

import (
	"slices"
	"strings"

	"pat/internal/object/cpu"
)

var neverReturning = strings.Fields(`abort exit _exit _Exit quick_exit thrd_exit pthread_exit __pthread_unwind_next
	longjmp _longjmp siglongjmp __longjmp_chk err errx verr verrx __assert __assert_fail __assert_perror_fail
	__stack_chk_fail __chk_fail __fortify_fail __libc_fatal __libc_start_main
	_Unwind_Resume __cxa_throw __cxa_rethrow __cxa_bad_cast __cxa_bad_typeid __cxa_call_unexpected __cxa_call_terminate
	__cxa_pure_virtual __cxa_deleted_virtual __cxa_throw_bad_array_new_length _ZSt9terminatev _ZSt10unexpectedv
	_ZSt17rethrow_exceptionNSt15__exception_ptr13exception_ptrE _ZSt21__glibcxx_assert_failPKciS0_S0_
	_gfortran_stop_numeric _gfortran_stop_string _gfortran_error_stop_numeric _gfortran_error_stop_string
	_gfortran_runtime_error _gfortran_runtime_error_at _gfortran_os_error _gfortran_os_error_at _gfortran_abort
	_gfortran_exit_i4 _gfortran_exit_i8 _FortranAStopStatement _FortranAStopStatementText`)

func neverReturns(name string) bool {
	standard := strings.HasPrefix(name, "_ZSt") || strings.HasPrefix(name, "_ZNSt")
	return standard && strings.Contains(name, "__throw_") || slices.Contains(neverReturning, name)
}

// ReturnsTwice reports whether a function of this name is setjmp or one of its kind.
func ReturnsTwice(name string) bool {
	return slices.Contains([]string{"setjmp", "sigsetjmp", "getcontext", "vfork"}, strings.TrimLeft(name, "_"))
}

// Callee returns the name of what a call or jump goes to, directly or through the PLT or the GOT, or "".
func (g *Graph) Callee(inst *cpu.Inst) string {
	name, _ := g.image.callee(inst)
	return name
}

// ImportCalledAt returns the function of another file that the instruction around an address calls, or "".
func (m *Image) ImportCalledAt(address Addr) (name string) {
	if part, found := m.partAt(address); found {
		m.each(part, func(inst *cpu.Inst) bool {
			if inst.End() <= address {
				return true
			}
			if callee, target := m.callee(inst); target == 0 {
				name = callee
			}
			return false
		})
	}
	return name
}

// MayEnter reports whether a call leads to a function with one of some names, at once or through tail calls in this file.
func (m *Image) MayEnter(call *cpu.Inst, names []string) bool {
	const mostTailCalls = 64
	pending := []cpu.Inst{*call}
	for k := 0; k < min(len(pending), mostTailCalls); k++ {
		name, target := m.callee(&pending[k])
		if slices.Contains(names, name) {
			return true
		}
		if part, found := m.partAt(target); found && target == part.Start {
			pending = append(pending, m.tailCallsOf(part)...)
		}
	}
	return false
}

func (m *Image) tailCallsOf(part Part) (jumps []cpu.Inst) {
	if known, found := m.tailCalls.Load(part.Start); found {
		return known.([]cpu.Inst)
	}
	m.each(part, func(inst *cpu.Inst) bool {
		if leaves(part, inst) || inst.Flow == cpu.IndirectJump && m.slotOf(inst) != 0 {
			jumps = append(jumps, *inst)
		}
		return true
	})
	m.tailCalls.Store(part.Start, jumps)
	return jumps
}

// OnlyJumps returns the target of code that is nothing but a jump.
func (m *Image) OnlyJumps(start, end Addr) (target Addr, isJump bool) {
	const longest = 9
	isJump = end-start <= longest && m.each(Part{Start: start, End: end}, func(inst *cpu.Inst) bool {
		if inst.Flow == cpu.Jump && inst.End() == end {
			target = inst.Target()
			return true
		}
		return inst.IsLanding() || inst.IsPadding()
	})
	return target, isJump && target != 0
}

// Imports reports whether the loader looks a symbol up for the file.
func (m *Image) Imports(name string) bool {
	return slices.ContainsFunc(m.relocations(), func(r Relocation) bool { return r.Symbol == name })
}

// CalleeName is the symbol that an instruction calls, or "".
func (m *Image) CalleeName(inst *cpu.Inst) string {
	name, _ := m.callee(inst)
	return name
}

// callee returns the name and the address in this file of an instruction's target, as far as they are known.
func (m *Image) callee(inst *cpu.Inst) (string, Addr) {
	var r Relocation
	switch {
	case inst.IsDirect():
		target := m.PastVeneer(inst.Target())
		var isStub bool
		if r, isStub = m.Stub(target); !isStub {
			r = Relocation{Target: target}
		}
	case (inst.Flow == cpu.IndirectCall || inst.Flow == cpu.IndirectJump) && m.slotOf(inst) != 0:
		if r, _ = m.RelocationAt(m.slotOf(inst)); !r.isGOT() && !m.IsConstant(r.Slot) {
			return "", 0
		}
	}
	if symbols := m.SymbolsAt(r.Target); r.Symbol == "" && len(symbols) > 0 {
		return symbols[0].Name, r.Target
	}
	return r.Symbol, r.Target
}

// slotOf returns the word that an indirect call or jump goes through, or 0.
func (m *Image) slotOf(inst *cpu.Inst) Addr {
	if slot, found := m.Refers(inst); found {
		return slot
	}
	return 0
}

// PastVeneer returns where a branch really leads, if the linker had to extend its reach.
func (m *Image) PastVeneer(target Addr) Addr {
	if far, isVeneer := m.CPU.Veneer(m.From(target), target); isVeneer && m.IsCode(far) {
		return far
	}
	return target
}

// callReturns reports whether control may come back from a call.
func (m *Image) callReturns(inst *cpu.Inst) bool {
	if inst.Flow != cpu.Call {
		return m.comesBack(inst, map[Addr]bool{})
	}
	if known, found := m.returning.Load(inst.Target()); found {
		return known.(bool)
	}
	returns := m.comesBack(inst, map[Addr]bool{})
	m.returning.Store(inst.Target(), returns)
	return returns
}

// comesBack looks for a return in the target of a call, and in all that this jumps to. It need not ask whether the
// return can be reached: where the compiler knew that it cannot, it wrote none.
func (m *Image) comesBack(inst *cpu.Inst, seen map[Addr]bool) bool {
	const mostParts = 64
	name, target := m.callee(inst)
	if target == 0 || strings.HasPrefix(name, "_") && neverReturns(name) || strings.HasSuffix(name, "longjmp") {
		return !neverReturns(name)
	}
	part, found := m.partAt(target)
	if !found || len(seen) > mostParts {
		return true
	}
	if seen[part.Start] {
		return false
	}
	seen[part.Start] = true
	last := cpu.Next
	noReturn := m.each(part, func(inst *cpu.Inst) bool {
		if !inst.IsPadding() && !inst.IsData() {
			last = inst.Flow
		}
		return inst.Flow != cpu.Return && inst.Flow != cpu.IndirectJump
	})
	if !noReturn || last == cpu.Next || last == cpu.Branch {
		return true
	}
	return slices.ContainsFunc(m.jumpsOut(part), func(jump cpu.Inst) bool { return m.comesBack(&jump, seen) })
}
