package test

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// A random program has no undefined behaviour, and ends because calls and trips burn fuel. It prints a checksum of all
// that it computed, then its own count of the calls of each function and of the entries to each for loop, by line.
const (
	randomFunctions = 14

	randomPrologue = `#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
typedef unsigned long word;
typedef word function(word, word, double);
static long fuel, depth, calls[64], hits[8192];
static word table[64], sum;
static jmp_buf escape;
#ifndef ROUNDS
#define ROUNDS 3000
#endif
#ifdef LARGE
char large[200 << 20];
#endif
extern function *const functions[];
`
	randomMain = `
static void tell(void) {
    for (int i = 0; i < 64; i++) sum = sum * 31 + table[i];
    printf("sum %%lx\n", sum);
    for (int i = 0; i < 64; i++) if (calls[i]) printf("f%%d %%ld\n", i, calls[i]);
    for (int i = 0; i < 8192; i++) if (hits[i]) printf("line%%d %%ld\n", i, hits[i]);
}
int main(void) {
    static word round;
    atexit(tell);
    while (++round < ROUNDS) {
        fuel = 600, depth = 0;
        if (!setjmp(escape)) {
            word result = functions[round %% %d](round * 0x9e3779b97f4a7c15, sum, round);
            sum = sum * 33 + result;
        }
    }
}
`
)

type programWriter struct {
	*rand.Rand
	strings.Builder
	function, labels int
	isStructured     bool
}

// A structured program has no goto, which could make loops of its own.
func randomProgram(seed uint64, isStructured bool) string {
	w := &programWriter{Rand: rand.New(rand.NewPCG(seed, 0)), isStructured: isStructured}
	w.WriteString(randomPrologue)
	var names []string
	for f := range randomFunctions {
		names = append(names, fmt.Sprint("f", f))
		// Weak functions are neither inlined nor cloned, so each call in the source is one in the machine.
		w.line("__attribute__((weak, noinline%s)) function f%d;", w.oneOf("", "", "", ", cold", ", hot"), f)
	}
	w.line("function *const functions[] = {%s};", strings.Join(names, ", "))
	for w.function = range randomFunctions {
		w.line("word f%d(word a, word b, double x) {", w.function)
		w.line("word c = %d; calls[%d]++;", w.IntN(99), w.function)
		if w.IntN(5) > 0 {
			w.line("if (--fuel < 0) return a;")
			w.line("%s", w.oneOf("", "", "volatile word room[1 + a % 9]; room[0] = b; c += room[0];",
				"_Alignas(64) volatile word room[2] = {a, b}; c += room[a & 1];"))
			w.block(3, false)
		}
		w.line("return %s + (word)x;\n}", w.value(2))
	}
	fmt.Fprintf(w, randomMain, randomFunctions)
	return w.String()
}

func (w *programWriter) line(format string, values ...any) { fmt.Fprintf(w, format+"\n", values...) }

func (w *programWriter) oneOf(choices ...string) string { return choices[w.IntN(len(choices))] }

func (w *programWriter) variable() string { return w.oneOf("a", "b", "c") }

func (w *programWriter) value(depth int) string {
	if depth == 0 {
		return w.oneOf("a", "b", "c", "table["+w.variable()+" & 63]", fmt.Sprint(w.IntN(1000), "ul"))
	}
	if w.IntN(4) == 0 {
		return fmt.Sprintf("(%s %s %d)", w.value(depth-1), w.oneOf(">>", "<<", "/", "%"), 1+w.IntN(13))
	}
	return fmt.Sprintf("(%s %s %s)", w.value(depth-1), w.oneOf("+", "-", "*", "^", "|"), w.value(w.IntN(depth)))
}

func (w *programWriter) condition() string {
	return w.oneOf(fmt.Sprintf("(%s + fuel) %% %d == 0", w.value(1), 2+w.IntN(5)), w.variable()+" < "+w.value(1),
		fmt.Sprintf("__builtin_expect((%s + fuel) %% 11 == 0, 0)", w.variable()))
}

func (w *programWriter) block(depth int, isInLoop bool) {
	for range 1 + w.IntN(3) {
		if depth > 0 && w.IntN(4) > 0 {
			w.compound(depth-1, isInLoop)
		} else {
			w.simple(isInLoop)
		}
	}
}

func (w *programWriter) simple(isInLoop bool) {
	arguments := fmt.Sprintf("(%s, %s, x)", w.value(1), w.variable())
	switch kind := w.IntN(12); {
	case kind < 3: // The count of depth also keeps recursion from becoming a loop.
		callee := w.oneOf(fmt.Sprint("f", w.IntN(randomFunctions)), fmt.Sprint("f", w.function),
			fmt.Sprintf("functions[%s %% %d]", w.variable(), randomFunctions))
		w.line("if (depth < 12) { depth++; word r = %s%s; depth--; %s += r; }", callee, arguments, w.variable())
	case kind == 3 && w.function+1 < randomFunctions:
		later := randomFunctions - w.function - 1
		callee := w.oneOf(fmt.Sprint("f", w.function+1+w.IntN(later)), fmt.Sprintf("functions[%d + a %% %d]", w.function+1, later))
		w.line("if (%s) return %s%s;", w.condition(), callee, arguments)
	case kind == 4:
		w.line("if (%s) %s;", w.condition(), w.oneOf("return a ^ c", "return b", "if (fuel % 7 == 0) longjmp(escape, 1)"))
	case kind < 7 && isInLoop:
		w.line("if (%s) %s;", w.condition(), w.oneOf("break", "continue"))
	case kind == 7:
		w.line("x = x / 2 + (%s & 255);", w.value(1))
	case kind == 8:
		w.line("for (word k = 0, n = %s & 63; k < n; k++) table[k] += %s;", w.variable(), w.variable())
	default:
		w.line("%s %s %s;", w.oneOf("a", "b", "c", "table[c & 63]"), w.oneOf("+=", "^=", "-="), w.value(2))
	}
}

func (w *programWriter) compound(depth int, isInLoop bool) {
	w.labels++
	label := w.labels
	body := func(opening string, isInLoop bool, closing string) {
		w.line("%s", opening)
		w.block(depth, isInLoop)
		w.line("%s", closing)
	}
	kind := w.IntN(8)
	if w.isStructured && (kind == 5 || kind == 6) {
		kind = 0
	}
	switch kind {
	case 0, 1:
		header := w.oneOf("int i = 0, n = a % 7; i < n; i++", "long i = b % 9; i > 0; i -= 2", "word i = 0; i < 3; i++")
		body("hits[__LINE__]++; for ("+header+") { c += i;", true, "}")
	case 2:
		body("while (--fuel > 0 && !("+w.condition()+")) {", true, "}")
	case 3:
		body("do { b++;", true, "} while (--fuel > 0 && "+w.condition()+");")
	case 4:
		body("if ("+w.condition()+") {", isInLoop, "}")
		body("else {", isInLoop, "}")
	case 5: // a loop with two ways in
		w.line("if (%s) goto middle%d;", w.condition(), label)
		body(fmt.Sprintf("top%d: a++;", label), isInLoop, fmt.Sprintf("middle%d: b++;", label))
		w.line("if (--fuel > 0 && %s) goto top%d;", w.condition(), label)
	case 6:
		w.line("{ static void *const to[] = {&&one%d, &&two%[1]d, &&end%[1]d}; goto *to[%s %% 3]; }", label, w.variable())
		body(fmt.Sprintf("one%d: c++;", label), isInLoop, fmt.Sprintf("two%d: c *= 3; end%[1]d:;", label))
	default:
		cases := 3 + w.IntN(7)
		w.line("switch ((%s + c) %s) {", w.value(1), w.oneOf("& 7", "% 11", "% 5 + 2"))
		for value := range cases {
			w.line("case %d:", value)
			w.block(depth/2, isInLoop)
			w.line("%s", w.oneOf("break;", "break;", ""))
		}
		w.line("default: c--; }")
	}
}
