package known

import "fmt"

// cUnit writes C, or C++ that differs from it by a namespace.
func (s *source) cUnit() {
	s.line(`#include "ledger.h"`)
	if s.unit.isCPP() {
		s.line("namespace grid {")
	}
	for _, f := range s.functions[1:] {
		if f.unit == s.unit {
			s.line("%s;", f.cHeading())
		} else if !f.isStatic || f.unit.isFortran() {
			s.line(`void %s(long, long) __asm__("%s");`, f.name, f.symbol())
		}
	}
	for _, f := range s.functions[1:] {
		if f.unit == s.unit {
			s.cFunction(f)
		}
	}
	if s.unit.isCPP() {
		s.line("} using namespace grid;")
	}
	if s.unit == s.functions[0].unit {
		s.cMain()
	}
}

func (f *function) cHeading() string {
	heading := "void %s(long at, long fuel)"
	switch f.form {
	case inlined:
		return fmt.Sprintf("static inline __attribute__((always_inline)) "+heading, f.name)
	case comparer:
		heading = "int %s(const void *given, const void *other)"
	case routine, holder, writer:
		heading = "void *%s(void *given)"
	case tiny:
		heading = "unsigned long %s(unsigned long x)"
	}
	if heading = "__attribute__((noinline)) " + heading; f.isStatic {
		heading = "static " + heading
	}
	return fmt.Sprintf(heading, f.name)
}

func (s *source) cFunction(f *function) {
	const (
		unpack = "struct errand *own = (struct errand *)given; long at = own->at, fuel = own->fuel; "
		begin  = unpack + "ledger_begin_thread(own); "
		noJump = `__asm__ volatile(""); ` // a call that ended the function would take its frame
	)
	ends := map[form][2]string{
		plain:    {"", noJump},
		comparer: {unpack, noJump + "return 0;"},
		routine:  {begin, noJump + "return 0;"},
		holder:   {begin + "pthread_mutex_lock(&own->mutex); sem_post(&own->is_held);", "pthread_mutex_unlock(&own->mutex); return 0;"},
		writer:   {begin, `write(own->pipe[1], "", 1); return 0;`},
		tiny:     {"", fmt.Sprintf("%sreturn (x ^ x >> 7) * %s1;", noJump, f.name[1:])},
	}[f.form]
	s.line("%s {", f.cHeading())
	s.line("    %s", ends[0])
	s.block(f.body, s.cStatement)
	s.line("    %s", ends[1])
	s.line("}")
}

func (s *source) cMain() {
	s.line("int main(int count, char **words) {")
	s.line("    long at = count > 2 ? atol(words[3]) : %d, fuel = count > 2 ? atol(words[4]) : %d;", firstPlace, s.fuel)
	s.line("    ledger_begin_program(words);")
	for _, spawner := range s.statements {
		if spawner.action == spawn {
			s.line("    if (count > 2 && atol(words[2]) == %d) { %s(at, fuel); ledger_exit(at); }", spawner.id, spawner.callee.name)
			spawner.lastLine = len(s.lines)
		}
	}
	s.block(s.functions[0].body, s.cStatement)
	s.line("    ledger_exit(at);")
	s.line("}")
}

func (s *source) cStatement(t *statement) {
	at := func(number int64) string { return fmt.Sprintf("ledger_step(at, %d)", t.id+number) }
	either := func(choices ...string) string { return choices[t.style%len(choices)] }
	switch t.action {
	case call:
		s.line("%s(%s, fuel);", t.callee.name, at(0))
	case callBack:
		s.line("if (fuel > 0) %s(%s, fuel - 1);", t.callee.name, at(0))
	case callPointer:
		s.line("{ void (*volatile pointer)(long, long) = %s; pointer(%s, fuel); }", t.callee.name, at(0))
	case loop:
		s.line("{ long i = 0, n = ledger_trips(at, %d);", t.count)
		t.line++
		s.line("%s", either("for (; i < n; i++) {", "while (n-- > 0) {", "do {", "while (ledger_always && i < n) {", "for (;;) { (void)ledger_always;"))
		s.block(t.body, s.cStatement)
		s.line("%s }", either("}", "}", "} while (++i < n);", "i++; }", "if (++i == n) break; }"))
		t.lastLine = len(s.lines)
	case spin:
		s.line("LAP(%s, SPIN(%d));", at(0), t.length.Microseconds())
	case sleep:
		s.line("{ LAP(%s, "+either("usleep(%d)", "struct timespec nap = {0, %d000}; nanosleep(&nap, 0)", "poll(0, 0, 1 + %d / 1000)")+"); }",
			at(0), t.length.Microseconds())
	case burst:
		trip := "x * 3 + i"
		if t.callee != nil {
			trip = t.callee.name + "(x + i)"
		}
		s.line("{ unsigned long x = at, n = ledger_trips(at, %d); ledger_lap(0);", t.count)
		t.line++
		s.line(`for (unsigned long i = 0; i < n; i++) { x = %s; __asm__ volatile("" : "+r"(x)); }`, trip)
		s.line("SPIN(0); ledger_lap(%s); }", at(0))
	case sort:
		s.line("{ struct errand two[2] = {{%s, fuel}}; two[1] = two[0]; qsort(two, 2, sizeof *two, %s); }", at(0), t.callee.name)
	default:
		s.cErrand(t, at)
	}
}

func (s *source) cErrand(t *statement, at func(int64) string) {
	s.line("{ struct errand e; ledger_prepare(&e, %s, fuel);", at(0))
	t.line++
	switch t.action {
	case thread:
		s.line("pthread_create(&e.thread, 0, %s, &e);", t.callee.name)
	case fork:
		s.line("if (!(e.child = fork())) { ledger_begin_child(&e); %s(e.at, fuel); ledger_exit(e.at); }", t.callee.name)
	case spawn:
		s.line("ledger_spawn(&e, %d);", t.id)
	}
	s.block(t.body, s.cStatement)
	wait := func(number int64, call, after string) {
		s.line("LAP(%s, %s); %s", at(number), call, after)
		t.waitLines[number] = len(s.lines)
	}
	switch t.callee.form {
	case holder:
		wait(1, "sem_wait(&e.is_held)", "")
		wait(2, "pthread_mutex_lock(&e.mutex)", "pthread_mutex_unlock(&e.mutex);")
	case writer:
		wait(1, "char byte; read(e.pipe[0], &byte, 1)", "")
	}
	if t.action == thread {
		wait(3, "pthread_join(e.thread, 0)", "ledger_collect(&e); }")
	} else {
		wait(3, "waitpid(e.child, 0, 0)", "ledger_collect(&e); }")
	}
}
