package names

import (
	"regexp"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// MainProgram is what a Fortran main program is called, whichever compiler built it.
const MainProgram = "MAIN"

// bounded keeps a name to 4 KiB: a few hundred bytes of back references can spell gigabytes.
var bounded = demangle.MaxLength(12)

// IsMangled reports whether a link name is one of C++ or Rust.
func IsMangled(symbol string) bool {
	return strings.HasPrefix(symbol, "_Z") || strings.HasPrefix(symbol, "_R")
}

// Display returns the name for people of a link name that has no suffix.
func Display(symbol string) string {
	if target, isStub := strings.CutSuffix(symbol, "@plt"); isStub {
		return Display(target) + "@plt"
	}
	if name := kernel(symbol); name != "" {
		return name
	}
	if !IsMangled(symbol) {
		return fortran(symbol)
	}
	if strings.HasPrefix(symbol, "_Z") && rustHashEnd(symbol) == 0 {
		if name := cxx(symbol); name != "" {
			return name
		}
	}
	return strings.ReplaceAll(demangle.Filter(symbol, demangle.NoParams, demangle.NoTemplateParams, bounded), "::<>", "<>")
}

// Signature returns all that a mangled name says of its function in the source.
func Signature(symbol string) string { return demangle.Filter(symbol, bounded) }

// cxx returns a C++ name with its template arguments emptied, or "".
func cxx(symbol string) (name string) {
	defer func() { _ = recover() }() // the printer panics if it needs an argument that is gone
	tree, err := demangle.ToAST(symbol, demangle.NoParams, demangle.NoABITags)
	if err != nil {
		return ""
	}
	seen := map[demangle.AST]bool{}
	tree.Traverse(func(node demangle.AST) bool {
		if template, is := node.(*demangle.Template); is {
			template.Args = nil
		}
		first := !seen[node]
		seen[node] = true
		return first
	})
	return demangle.ASTToString(tree, demangle.NoEnclosingParams, demangle.NoABITags, bounded)
}

// moduleProcedures are the ways in which compilers join the names of a module and its procedure.
var moduleProcedures = []struct {
	mark    string
	pattern *regexp.Regexp
	name    string
}{
	{"_MOD_", regexp.MustCompile(`^__([a-z][a-z0-9_]*)(?:\.[a-z0-9_]+)?_MOD_(\w+)$`), "$1::$2"}, // GNU
	{"_mp_", regexp.MustCompile(`^([a-z][a-z0-9_]*?)_mp_([a-z][a-z0-9_]*)_$`), "$1::$2"},        // Intel
	{"$", regexp.MustCompile(`^([a-z][a-z0-9_]*)\$([a-z][a-z0-9_]*)_$`), "$2::$1"},              // Cray
}

// flangScope is a step of an LLVM Flang name: a module, submodule, host or procedure.
var (
	flangName  = regexp.MustCompile(`^_Q(?:[MSF][a-z0-9_]*)*P[a-z0-9_]+$`)
	flangScope = regexp.MustCompile(`[MFP][a-z0-9_]+`)
)

func fortran(symbol string) string {
	if symbol == "MAIN__" || symbol == "MAIN_" || symbol == "_QQmain" {
		return MainProgram
	}
	if strings.HasPrefix(symbol, "_Q") && flangName.MatchString(symbol) {
		scopes := flangScope.FindAllString(symbol, -1)
		for i := range scopes {
			scopes[i] = scopes[i][1:]
		}
		return strings.Join(scopes, "::")
	}
	for _, form := range moduleProcedures {
		if strings.Contains(symbol, form.mark) && form.pattern.MatchString(symbol) {
			return form.pattern.ReplaceAllString(symbol, form.name)
		}
	}
	return symbol
}

// IsFortran reports whether a link name has a form that Fortran compilers make.
func IsFortran(symbol string) bool {
	return !IsMangled(symbol) && (strings.HasSuffix(symbol, "_") || fortran(symbol) != symbol)
}
