package known

import "fmt"

// fortranUnit writes a module whose procedures only call and loop, since a spin needs assembly.
func (s *source) fortranUnit() {
	const arguments = "integer(8), value :: at, fuel"
	s.line("module part")
	s.line("integer(8), volatile :: no_jump")
	s.line("interface")
	for _, name := range []string{"ledger_step", "ledger_trips"} {
		s.line("    integer(8) function %s(at, fuel) bind(c); %s; end function", name, arguments)
	}
	for _, f := range s.functions {
		if f.unit != s.unit && f.form == plain && !f.isStatic {
			s.line(`    subroutine %s(at, fuel) bind(c, name="%s"); %s; end subroutine`, f.name, f.symbol(), arguments)
		}
	}
	s.line("end interface")
	s.line("contains")
	for _, f := range s.functions {
		if f.unit == s.unit {
			s.line("recursive subroutine %s(at, fuel)", f.name)
			s.line("    %s", arguments)
			s.block(f.body, s.fortranStatement)
			s.line("    no_jump = %s", f.name[1:])
			s.line("end subroutine")
		}
	}
	s.line("end module")
}

func (s *source) fortranStatement(t *statement) {
	at := fmt.Sprintf("ledger_step(at, %d_8)", t.id)
	switch t.action {
	case call, callPointer:
		s.line("call %s(%s, fuel)", t.callee.name, at)
	case callBack:
		s.line("if (fuel > 0) call %s(%s, fuel - 1)", t.callee.name, at)
	case loop:
		s.line("do i%d = 1, ledger_trips(at, %d_8)", t.id, t.count)
		s.block(t.body, s.fortranStatement)
		s.line("    no_jump = i%d", t.id) // an empty loop would be dropped
		s.line("end do")
	}
}
