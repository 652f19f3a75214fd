// Package commands defines each command's flags, operands and examples, and reads pat-build's options from all their sources.
package commands

import (
	"pat/cmd/internal/cli"
	"pat/internal/experiment"
)

var systemLibraries = cli.Variable{
	Name: experiment.LibrariesVariable, Meaning: "changes which libraries count as the system's, and not as your code",
}
