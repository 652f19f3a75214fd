package object

import (
	"os"
	"testing"
)

func TestGlanceAgreesWithTheFullTable(t *testing.T) {
	f := mustOpen(t, compileNames(t, "gcc -O2"+threeFiles))
	kinds := map[PartKind]bool{}
	for _, fn := range f.Functions() {
		for _, part := range fn.Parts {
			got := f.Glance(part.End - 1)
			if got == (Glimpse{}) {
				continue // start-up code, whose symbols have no size
			}
			if want := (Glimpse{fn.Symbol, part.Kind, part.Start}); got != want {
				t.Errorf("a glance at %s gives %+v, want %+v", part.Symbol, got, want)
			}
			kinds[got.Kind] = true
		}
	}
	if !kinds[Entry] || !kinds[Cold] || !kinds[Clone] {
		t.Errorf("only parts of the kinds %v were found", kinds)
	}
}

func TestGlanceLendsNoNameToStrippedCode(t *testing.T) {
	f := mustOpen(t, compileNames(t, "gcc -O2 -s -rdynamic"+threeFiles))
	nameless := 0
	for _, fn := range f.Functions() {
		if got := f.Glance(fn.Address); fn.nameless {
			if nameless++; got.Symbol != "" {
				t.Errorf("%s took the name %s", fn.Symbol, got.Symbol)
			}
		}
	}
	if nameless == 0 || f.Glance(findOne(t, f, "main").Address).Symbol != "main" {
		t.Errorf("main is not named, or none of the functions is nameless (%d are)", nameless)
	}
}

func TestGlanceAtFileThatShrank(t *testing.T) {
	f := mustOpen(t, compileNames(t, "gcc -O2"+threeFiles))
	main := findOne(t, f, "main").Address
	if err := os.Truncate(f.Path, 0); err != nil {
		t.Fatal(err)
	}
	if got := f.Glance(main); got != (Glimpse{}) {
		t.Errorf("an empty file gives %+v", got)
	}
}
