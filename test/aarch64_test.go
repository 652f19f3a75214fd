package test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"

	"pat/internal/testkit"
)

// armRoot holds the packages that .ci/arm-root unpacks.
const armRoot = "/opt/arm64"

func init() { commands["need-aarch64"] = needAArch64 }

// need-aarch64 prepares a script that runs AArch64 programs here, each as `exec emulate COMMAND`. $CC, $CXX and $FC
// compile for that CPU, and $ARM is a prefix of Pat that was built for it. The commands on PATH are still this CPU's.
func needAArch64(ts *testscript.TestScript, _ bool, _ []string) {
	const triple = "aarch64-linux-gnu"
	testkit.Need(ts.Value(testKey{}).(testscript.T), "gcc", triple+"-gcc", triple+"-g++", triple+"-gfortran", armRoot+"/usr/bin/qemu-aarch64-static")
	folder, err := installForArm()
	ts.Check(err)
	for name, value := range map[string]string{
		"PATH": filepath.Join(folder, "x86_64", "bin") + ":" + ts.Getenv("PATH"),
		"CC":   triple + "-gcc", "CXX": triple + "-g++", "FC": triple + "-gfortran",
		"ARM": filepath.Join(folder, "aarch64"), "QEMU_LD_PREFIX": armRoot,
		"QEMU_CPU": "max,pauth-impdef=on", // the architecture's own signatures are slow to emulate
	} {
		ts.Setenv(name, value)
	}
}

// The prefix for this CPU is a copy, which is given the runtime that its pat-build would otherwise compile a second time.
var installForArm = sync.OnceValues(func() (string, error) {
	folder := armFolder()
	crossRuntime := folder + "/x86_64/lib/pat/abi1-aarch64"
	for _, command := range [][]string{
		{"make", "-C", "..", "cross", "FOR=aarch64"},
		{"../share/install", "../build/aarch64", folder + "/aarch64", "bin", "include", "lib", "share"},
		{"cp", "-a", prefix, folder + "/x86_64"},
		{"cp", "-a", folder + "/aarch64/lib/pat/abi1", crossRuntime},
		{"rm", crossRuntime + "/pat-report", crossRuntime + "/pat-stack"},
		{"gcc", "-O1", `-DARM_ROOT="` + armRoot + `"`, "testdata/common/emulate.c", "-o", folder + "/x86_64/bin/emulate"},
	} {
		if output, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
			return "", fmt.Errorf("%q: %w\n%s", command, err, output)
		}
	}
	return folder, nil
})

func armFolder() string { return prefix + "-arm" }
