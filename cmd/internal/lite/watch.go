package lite

// A link that no shim catches leaves no trace, so it can only be missed by counting those that were caught.

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"pat/cmd/internal/cli"
	"pat/internal/signals"
)

// tallyVariable names a file that grows with each link of a program.
const tallyVariable = "PAT_LITE_TALLY"

const nothingCaught = `pat[WARNING]: no program was instrumented, since lite mode saw none being linked.
If the program was up to date, remove it and build again. If it was linked, that was in a way that lite mode cannot catch:
run pat-build on the program, or start it with pat-run -r. See pat-help lite.`

// watch runs a build, and warns if it ends well with no program linked through a shim.
func watch(build *exec.Cmd) error {
	become := func() error { return signals.Exec(build.Path, build.Args) }
	if isRegular(os.Getenv(tallyVariable)) { // it is part of a build that is watched
		return become()
	}
	file, err := os.CreateTemp("", "pat-lite-")
	if err != nil {
		return become()
	}
	defer file.Close()
	defer os.Remove(file.Name())
	name, _ := filepath.Abs(file.Name())
	build.Env = append(os.Environ(), tallyVariable+"="+name)
	if err := cli.RunChild(build); err != nil {
		return err
	}
	if status, err := file.Stat(); err == nil && status.Size() == 0 {
		fmt.Fprintln(os.Stderr, nothingCaught)
	}
	return nil
}

func tally() {
	if file, err := os.OpenFile(os.Getenv(tallyVariable), os.O_WRONLY|os.O_APPEND, 0); err == nil {
		_, _ = file.WriteString("\n") // at worst, the warning is wrong
		file.Close()
	}
}
