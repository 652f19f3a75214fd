package xf

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// Folder is where an experiment directory keeps its raw files.
const Folder = "xf-files"

var rawName = regexp.MustCompile(`^pe\.(\d{1,9})(\.\d+\.\d+)?\.xf$`)

// ParseName returns the PE in the name of a raw file, or None for another name. A later file is
// a child's, or that of a later image of the process that the launcher started.
func ParseName(name string) (pe int, isLater bool) {
	match := rawName.FindStringSubmatch(name)
	if match == nil {
		return None, false
	}
	pe, _ = strconv.Atoi(match[1]) // it is a few digits
	return pe, match[2] != ""
}

// LocalFile returns the node-local file that the process mapped in place of this one, or "". Commands open,
// change and remove that file, so it must have a name that the runtime's backing.c would give it.
func (f *File) LocalFile() string {
	path := f.Text(TextLocalFile)
	name, isOfJob := strings.CutPrefix(filepath.Base(path), fmt.Sprintf("pat-%x-", f.Job))
	if !isOfJob || !filepath.IsAbs(path) || !strings.HasPrefix(name, "pe.") {
		return ""
	}
	return path
}
