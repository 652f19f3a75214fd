package driver

// Python finds its environment by its own path, and starts its children by that. So a copy never runs in its place. The
// plain one runs under pat-run, and takes the probes for its extensions from the copy, as its children do.

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"pat/internal/probe"
	"pat/internal/python"
	"pat/internal/settings"
	"pat/internal/text"
)

// IsPython tells an interpreter, or a script that starts one.
func IsPython(path string) bool { return python.IsInterpreter(path) || python.IsScript(path) }

// ScriptLine gives the words that run a script.
func ScriptLine(script string) string {
	if strings.HasPrefix(script, "-") {
		script = "./" + script
	}
	if info, err := os.Stat(script); err == nil && info.Mode()&0o111 != 0 && !strings.HasSuffix(script, ".py") {
		if !strings.Contains(script, "/") {
			script = "./" + script
		}
		return text.Quote(script)
	}
	return "python3 " + text.Quote(script)
}

// exportProbes hands the runtime an instrumented program, with its settings where the environment has none.
func exportProbes(program string) error {
	manifest, err := probe.ReadManifest(program)
	if err != nil {
		return fmt.Errorf("--probes: %w; give a program from pat-build", err)
	}
	if manifest == nil || !manifest.Tracing {
		return fmt.Errorf("--probes %s: it traces nothing; give a program from pat-build -O DIR/build-options.apa", text.Quote(program))
	}
	absolute, err := filepath.Abs(program)
	for _, assignment := range append(manifest.Settings, settings.Probes+"="+absolute) {
		if name, value, _ := strings.Cut(assignment, "="); os.Getenv(name) == "" || name == settings.Probes {
			err = cmp.Or(err, os.Setenv(name, value))
		}
	}
	return err
}
