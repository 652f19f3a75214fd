package python

import (
	"encoding/hex"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pat/internal/testkit"
)

var pythons = flag.String("pythons", "/usr/bin/python3,/opt/python3.14/bin/python3", "the interpreters to compare with")

// describe prints what Python itself says of the code of some of its modules.
const describe = `
import argparse, asyncio.tasks, base64, dis, functools, json, sys
def walk(code):
    yield dict(Minor=sys.version_info[1], Name=code.co_name, File=code.co_filename, FirstLine=code.co_firstlineno,
        Table=base64.b64encode(getattr(code, "co_linetable", None) or code.co_lnotab).decode(),
        Qualified=getattr(code, "co_qualname", ""), Starts=[s for s in dis.findlinestarts(code) if s[1]])
    for constant in code.co_consts:
        if hasattr(constant, "co_code") and constant.co_name != "__annotate__":
            yield from walk(constant)
files = [module.__file__ for module in (argparse, asyncio.tasks, functools)]
print(json.dumps([c for file in files for c in walk(compile(open(file).read(), file, "exec"))]))
`

func TestAgreesWithPython(t *testing.T) {
	for python := range strings.SplitSeq(*pythons, ",") {
		t.Run(python, func(t *testing.T) {
			testkit.Need(t, python)
			var codes []struct {
				Code
				Qualified string
				Starts    [][2]int
			}
			if err := json.Unmarshal([]byte(testkit.Run(t, ".", python, "-c", describe)), &codes); err != nil || len(codes) < 200 {
				t.Fatalf("got %d code objects: %v", len(codes), err)
			}
			var names Namer
			for _, c := range codes {
				for _, start := range c.Starts {
					if got := c.Line(start[0]); got != start[1] {
						t.Fatalf("byte %d of %s in %s is on line %d, not %d", start[0], c.Name, c.File, start[1], got)
					}
				}
				// The name that an older version would get from the file is the one that this version holds.
				c.Minor = 10
				if _, got := names.Names(&c.Code); c.Qualified != "" && got != c.Qualified && !strings.HasPrefix(c.Name, "<") {
					t.Errorf("line %d of %s has %s, not %s", c.FirstLine, c.File, c.Qualified, got)
				}
			}
		})
	}
}

func TestModuleNames(t *testing.T) {
	folder := t.TempDir()
	if err := os.MkdirAll(filepath.Join(folder, "model/solvers"), 0o777); err != nil {
		t.Fatal(err)
	}
	for _, file := range []string{"model/__init__.py", "model/solvers/__init__.py"} {
		if err := os.WriteFile(filepath.Join(folder, file), nil, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	for file, want := range map[string]string{
		folder + "/app.py": "app", folder + "/model/solvers/cg.py": "model.solvers.cg", folder + "/model/__init__.py": "model",
		"/env/lib/python3.12/site-packages/space/name/core.py": "space.name.core", "/usr/lib64/python3.9/json/decoder.py": "json.decoder",
		"/jobs/all.zip/tool/main.py": "tool.main", "<frozen importlib._bootstrap>": "importlib._bootstrap", "<string>": "<string>",
	} {
		if got, _ := new(Namer).Names(&Code{Minor: 12, File: file}); got != want {
			t.Errorf("%s is the module %s, not %s", file, want, got)
		}
	}
}

func TestText(t *testing.T) {
	for want, got := range map[string]string{
		"né": Text([]byte{'n', 0xe9}, 1), "π\xff": Text([]byte{0xc0, 3, 0xff, 0xdc}, 2), "🐍": Text([]byte{0x0d, 0xf4, 1, 0, 9}, 4),
		"": Text([]byte{1, 2}, 0),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// These are what 3.9 and 3.10 make of a call whose arguments lie 300 lines apart.
func TestOldLineTables(t *testing.T) {
	for minor, table := range map[int]string{9: "000108010201047f007f002f0280008000d3067f007f00310601",
		10: "080102010401007f007f022f0081008106d1007f007f0431fe01e800"} {
		code := Code{Minor: minor, FirstLine: 1, Table: testkit.Must(hex.DecodeString(table))}
		for offset, want := range map[int]int{0: 2, 6: 2, 8: 3, 12: 4, 14: 305, 16: 4, 22: 307, 28: 308, 350: 308} {
			if got := code.Line(offset); got != want {
				t.Errorf("in 3.%d byte %d is on line %d, not %d", minor, offset, want, got)
			}
		}
	}
}
