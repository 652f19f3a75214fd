package table

import (
	"regexp"

	"pat/internal/experiment"
)

// role is what a wrapped call does. Calls and times on a file do not say which way the bytes went, so the name must.
type role uint8

const (
	otherRole role = iota
	readsFile
	writesFile
	collective
)

var roleNames = map[role]*regexp.Regexp{
	readsFile:  regexp.MustCompile(`(?i)read|get|scan|recv|underflow|\(in\)`),
	writesFile: regexp.MustCompile(`(?i)write|put|print|flush|sync|overflow|\(out\)`),
	collective: regexp.MustCompile(`(?i)^MPI_(I?(barrier|bcast|(ex)?scan)|.*(gather|scatter|alltoall|reduce))`),
}

func roleOf(function experiment.Function) role {
	for _, r := range []role{collective, writesFile, readsFile} {
		if function.Group != "" && roleNames[r].MatchString(function.Name) {
			return r
		}
	}
	return otherRole
}

func (c *code) role(id experiment.ContextID) role {
	if frame := c.owners.Frame(id); frame.Kind.IsFunction() {
		return c.roles[frame.Ref]
	}
	return otherRole
}

func onFile(r role) func(*code, experiment.ContextID) bool {
	return func(c *code, id experiment.ContextID) bool { return c.files[id] != none && c.role(id) == r }
}

// IsCollective goes by the name of an MPI routine.
func IsCollective(name string) bool { return roleNames[collective].MatchString(name) }
