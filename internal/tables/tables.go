// Package tables holds the facts that C and Go share. The runtime includes each table as tables/NAME.def,
// with its own meaning for the macros, and Go reads the same rows.
package tables

import (
	"embed"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Files are the tables.
//
//go:embed *.def
var Files embed.FS

// Rows returns the fields of a table's lines KIND(a, "b"). A line #define A "b" is of the kind "define".
func Rows(table, kind string) [][]string {
	text, err := Files.ReadFile(table)
	if err != nil {
		panic(err)
	}
	return RowsIn(string(text), kind)
}

var field = regexp.MustCompile(`"[^"]*"|[\w-]+`)

// RowsIn does the same for any text.
func RowsIn(text, kind string) (rows [][]string) {
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, kind+"(") || strings.HasPrefix(line, "#"+kind+" ") {
			fields := field.FindAllString(line, -1)[1:]
			for i := range fields {
				fields[i] = strings.Trim(fields[i], `"`)
			}
			rows = append(rows, fields)
		}
	}
	return rows
}

var lists = sync.OnceValue(func() [][]string { return Rows("libraries.def", "define") })

// List returns the words of a list that libraries.def defines.
func List(name string) []string {
	return strings.Fields(lists()[slices.IndexFunc(lists(), func(row []string) bool { return row[0] == name })][1])
}

// Lists tells whether a list has the library at a path.
func Lists(name, file string) bool {
	return slices.ContainsFunc(List(name), func(start string) bool { return strings.HasPrefix(path.Base(file), start) })
}

// IsMPILibrary tells an MPI library, or one of its bindings. What it only stands on, such as UCX, is not one.
func IsMPILibrary(file string) bool { return Lists("MPI_LIBRARIES", file) }

// LaunchCommands holds, by their names in launchers.def, the launchers whose command does not depend on the MPI.
var LaunchCommands = map[string]string{"srun": "srun", "Flux": "flux run", "PALS": "mpiexec"}
