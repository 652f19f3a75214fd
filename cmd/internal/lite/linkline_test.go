package lite

import (
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestExecutableOf(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{"outer": "a.o\r\n@inner\r\n", "inner": `-o "my app"`,
		"endless": "@endless @endless @endless @endless @endless"} {
		if err := os.WriteFile(name, []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if err := syscall.Mkfifo("pipe", 0o666); err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]string{
		"a.o":                        "a.out",
		"-o first a.o -o app":        "app",
		"-oapp -O1":                  "app",
		"--output=app a.o":           "app",
		"-o -shared":                 "-shared",
		"-shared -o libx.so":         "",
		"-o all.o -r a.o":            "",
		"-o all.o -i a.o":            "",
		"@pipe -o app":               "app",
		"@outer":                     "my app",
		"@endless -o app":            "app",
		"-o app -orphan-handling=no": "app",
	} {
		if got := executableOf(strings.Fields(line)); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestIsProbe(t *testing.T) {
	t.Chdir(t.TempDir())
	for output, want := range map[string]bool{
		"conftest": true, "CMakeFiles/3.25.1/CompilerIdC/a.out": true, "cmTC_1a2b3": true, "meson-private/sanitycheckc.exe": true,
		"a.out": false, "bin/conftester": false,
	} {
		if isProbe(output) != want {
			t.Errorf("isProbe(%q) is not %v", output, want)
		}
	}
}
