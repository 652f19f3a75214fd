package main

import (
	"os"
	"path/filepath"
)

func init() {
	benchmarks["python"] = benchmark{[]string{"/usr/bin/python3", "py-spy"}, pythonScript}
}

// script divides about four seconds between the standard library's Python, which makes many calls, and numpy.
const script = `import difflib, fractions, inspect
import numpy as np

lines = inspect.getsource(difflib).splitlines()
plate = np.random.default_rng(1).random((100, 100))
for step in range(300):
    difflib.SequenceMatcher(None, "".join(lines[:40]), "".join(lines[step % 9:45])).ratio()
    sum(fractions.Fraction(1, n) for n in range(1, 2000))
    for _ in range(500):
        plate[1:-1] = (plate[2:] + plate[:-2] + np.sqrt(plate[1:-1])) / 3
`

func pythonScript(b *bench) {
	check(os.WriteFile(filepath.Join(b.folder, "app.py"), []byte(script), 0o666))
	python := func(before ...string) []string { return append(before, "/usr/bin/python3", "app.py") }
	plain := python()
	show("the script against itself (the error)", b.ratio(plain, plain), "x")
	showTarget("under pat-run", b.ratio(python("pat-run"), plain), "x", 1.01)
	// py-spy may fail once it has written its profile, when it finds the script gone.
	spy := `py-spy record --output spy.svg -- "$@"; test -s spy.svg`
	show("under py-spy, at 100 Hz", b.ratio(python("sh", "-c", spy, "sh"), plain), "x")
	show("under cProfile", b.ratio([]string{"/usr/bin/python3", "-m", "cProfile", "-o", "app.prof", "app.py"}, plain), "x")
}
