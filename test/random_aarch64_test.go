package test

import (
	"path/filepath"
	"testing"

	"pat/internal/testkit"
)

const armGCC, armClang = "aarch64-linux-gnu-gcc", "clang"

// The seeds take these in turn. A large .bss puts the copies out of a direct jump's reach.
var randomArmBuilds = func() []string {
	const target, protected = " --target=aarch64-linux-gnu", " -mbranch-protection=standard"
	const sve, large = " -march=armv8.2-a+sve", " -DLARGE"
	return []string{
		armGCC + " -O0" + protected, armClang + " -O2" + target + large, armGCC + " -O3 -no-pie -fno-pie" + sve,
		armClang + " -O0" + target, armGCC + " -O2" + large + protected, armClang + " -Os -no-pie -fno-pie" + target + protected,
		armGCC + " -Os", armClang + " -O3" + target + sve + protected, armGCC + " -O1 -fPIC -mcmodel=tiny", armClang + " -O1" + target,
		armGCC + " -O2 -fstack-protector-all -fomit-frame-pointer",
	}
}()

// To try more: go test ./test -run TestRandomAArch64 -seeds 100 -timeout 0
func TestRandomAArch64Programs(t *testing.T) {
	needInstall(t)
	testkit.Need(t, "gcc", armGCC, armClang, armRoot+"/usr/bin/qemu-aarch64-static")
	bin := filepath.Join(testkit.Must(installForArm()), "x86_64", "bin")
	var builds []string
	for _, build := range randomArmBuilds {
		builds = append(builds, build+" -DROUNDS=150")
	}
	checkRandomPrograms(t, 3, builds, func(t *testing.T, folder string, command ...string) string {
		if command[0] == installed("pat-build") {
			command[0] = filepath.Join(bin, "pat-build")
		}
		emulated := []string{"QEMU_CPU=max,pauth-impdef=on", "QEMU_LD_PREFIX=" + armRoot, filepath.Join(bin, "emulate")}
		return testkit.Run(t, folder, "env", append(emulated, command...)...)
	})
}
