package stacks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"pat/internal/text"
)

// class is the processes whose first threads behave alike.
type class struct {
	members set
	first   *Process
	stack   Stack // what all their snapshots share
	moves   bool
	seen    []string // where they were below that, if they move
}

// classes sorts processes into classes, the smallest first.
func classes(members []member) (all []*class) {
	byKey := map[string]*class{}
	for _, m := range members {
		if len(m.Main) == 0 {
			continue
		}
		stack, moves := sharedPart(m.Main)
		key := fmt.Sprintf("%#v %v %s", stack, moves, m.State)
		if byKey[key] == nil {
			byKey[key] = &class{first: m.Process, stack: stack, moves: moves}
			all = append(all, byKey[key])
		}
		c := byKey[key]
		c.members.add(m.number)
		for _, snapshot := range m.Main {
			depth := len(stack) - 1
			if moves && depth >= 0 && snapshot[depth].Line > 0 && !slices.Contains(c.seen, snapshot[depth].location()) {
				c.seen = append(c.seen, snapshot[depth].location())
			}
		}
	}
	slices.SortStableFunc(all, func(a, b *class) int { return oddFirst(a.members, b.members) })
	return all
}

// sharedPart returns the frames that all snapshots have. Where they differ it ends with the function that they move in.
func sharedPart(snapshots []Stack) (shared Stack, moves bool) {
	first := snapshots[0]
	if !slices.ContainsFunc(snapshots, func(s Stack) bool { return !slices.Equal(s, first) }) {
		return first, false
	}
	for depth, frame := range first {
		if slices.ContainsFunc(snapshots, func(s Stack) bool { return depth >= len(s) || s[depth].Function != frame.Function }) {
			break
		}
		shared = append(shared, frame)
		if slices.ContainsFunc(snapshots, func(s Stack) bool { return s[depth] != frame }) {
			break
		}
	}
	if len(shared) > 0 {
		shared[len(shared)-1].File, shared[len(shared)-1].Line = "", 0
	}
	return shared, true
}

// String is such as "stuck in MPI_Recv, called by exchange at ring.c:14".
func (c *class) String() string {
	if c.moves && len(c.stack) == 0 {
		return "moving"
	}
	if c.moves {
		const mostSeen = 4
		slices.SortFunc(c.seen, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
		seen := text.Few(c.seen, mostSeen, " and more")
		return strings.TrimSuffix("moving within "+c.stack[len(c.stack)-1].Function+", seen at "+seen, ", seen at ")
	}
	words := "in " + c.stack.innermost()
	if len(c.first.Main) > 1 {
		words = "stuck " + words
	}
	if c.first.State != "" {
		words += " (" + c.first.State + ")"
	}
	return words
}

// innermost names the last frame of user code, and the routine that it has called.
func (s Stack) innermost() string {
	if len(s) == 0 {
		return "unknown code"
	}
	last := s[len(s)-1]
	for _, frame := range slices.Backward(s) {
		if frame.IsSystem {
			if !strings.HasPrefix(frame.Function, "(") {
				last = frame
			}
			continue
		}
		if last.IsSystem && !strings.HasPrefix(last.Function, "(") {
			return last.Function + ", called by " + frame.String()
		}
		return frame.String()
	}
	return s[len(s)-1].String()
}
