// Package test runs the installed commands, one script for each behaviour.
package test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"pat/internal/testkit"
)

// prefix is where Pat is installed for the tests.
var prefix string

func TestMain(m *testing.M) {
	if flag.Parse(); testing.Short() {
		os.Exit(m.Run())
	}
	os.Exit(installAndRun(m))
}

// needInstall starts each test that uses the prefix, which -short leaves empty.
func needInstall(t *testing.T) { testkit.Slow(t, "it needs Pat installed") }

func installAndRun(m *testing.M) int {
	var err error
	if prefix, err = os.MkdirTemp("", "pat-prefix-"); err != nil {
		fmt.Println(err)
		return 1
	}
	defer os.RemoveAll(prefix)
	defer os.RemoveAll(armFolder())
	if err := testkit.ProvideGCC(filepath.Join(prefix, "compiler")); err != nil {
		fmt.Println(err)
		return 1
	}
	if output, err := exec.Command("make", "-C", "..", "install", "PREFIX="+prefix).CombinedOutput(); err != nil {
		fmt.Printf("make install: %v\n%s", err, output)
		return 1
	}
	if err := installCeilings(); err != nil {
		fmt.Println(err)
		return 1
	}
	return m.Run()
}

// alsoTraced is the line by which a script asks for a second run, where pat-build and pat-run trace all of each program.
const alsoTraced = "\n# Also run with everything traced.\n"

// TestScripts runs testdata/AREA/NAME.txtar as TestScripts/AREA/NAME, and any second run as TestScripts/AREA-traced/NAME.
func TestScripts(t *testing.T) {
	needInstall(t)
	areas, err := os.ReadDir("testdata")
	if err != nil {
		t.Fatal(err)
	}
	for _, area := range areas {
		scripts, _ := filepath.Glob(filepath.Join("testdata", area.Name(), "*.txtar"))
		runScripts(t, area.Name(), scripts, setUp)
		runScripts(t, area.Name()+"-traced", slices.DeleteFunc(slices.Clone(scripts), func(script string) bool {
			content, _ := os.ReadFile(script)
			return !strings.Contains(string(content), alsoTraced)
		}), setUpTraced)
	}
}

func runScripts(t *testing.T, name string, scripts []string, setUp func(*testscript.Env) error) {
	if len(scripts) == 0 {
		return
	}
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		testscript.Run(t, testscript.Params{
			Files: scripts, Cmds: commands, Condition: condition, RequireExplicitExec: true,
			Setup: func(env *testscript.Env) error {
				env.Values[areaKey{}] = filepath.Dir(scripts[0])
				return setUp(env)
			},
		})
	})
}

func setUpTraced(env *testscript.Env) error {
	err := setUp(env)
	env.Setenv("PATH", filepath.Join(env.Getenv("COMMON"), "tracing")+":"+env.Getenv("PATH"))
	return err
}

func setUp(env *testscript.Env) error {
	root, err := filepath.Abs("..")
	if err != nil {
		return err
	}
	common := filepath.Join(root, "test", "testdata", "common")
	env.Values[testKey{}] = env.T()
	env.Vars = append(env.Vars,
		"PATH="+filepath.Join(prefix, "bin")+":"+os.Getenv("PATH"),
		"HOME="+env.WorkDir,
		"REAL_HOME="+os.Getenv("HOME"), // where Go keeps its caches
		"PREFIX="+prefix,
		"ROOT="+root,
		"COMMON="+common,
		"CPATH="+common,
	)
	env.Vars = append(env.Vars, goCaches()...)
	env.Vars = append(env.Vars, testkit.LoopbackMPI...)
	return nil
}

// goCaches spares the scripts that build a Go program from compiling its runtime.
var goCaches = sync.OnceValue(func() (assignments []string) {
	for _, name := range []string{"GOCACHE", "GOMODCACHE"} {
		folder, _ := exec.Command("go", "env", name).Output()
		assignments = append(assignments, name+"="+strings.TrimSpace(string(folder)))
	}
	return assignments
})
