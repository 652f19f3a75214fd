package stacks

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"pat/internal/text"
)

var mpiRoutine = regexp.MustCompile(`^P?(MPIX?_[A-Z][a-z0-9_]+)$`)

// fold leaves of each stretch of system code the routine that user code called, and nothing of what called user code first.
func fold(stack Stack) (folded Stack) {
	for at := max(0, slices.IndexFunc(stack, isUserCode)); at < len(stack); {
		isStaticMPI := !stack[at].IsSystem && mpiRoutine.MatchString(stack[at].Function)
		if !stack[at].IsSystem && !isStaticMPI {
			folded = append(folded, stack[at])
			at++
			continue
		}
		length := slices.IndexFunc(stack[at:], isUserCode)
		if length <= 0 {
			length = len(stack) - at
		}
		if at == 0 && !isStaticMPI { // all of it is system code, so the innermost says most
			return Stack{stack[len(stack)-1]}
		}
		folded = append(folded, Frame{Function: calledRoutine(stack[at : at+length]), IsSystem: true})
		at += length
	}
	return folded
}

// An MPI routine goes by its name in C, whichever binding or wrapper led to it. A tail call into a stripped
// library leaves no name, so the first that there is must do, or else the library's.
func calledRoutine(stretch Stack) string {
	for _, frame := range stretch {
		if match := mpiRoutine.FindStringSubmatch(frame.Function); match != nil {
			return match[1]
		}
	}
	for _, frame := range stretch {
		if !strings.HasPrefix(frame.Module, "libpat") && !strings.HasPrefix(frame.Function, frame.Module+"+0x") {
			return strings.TrimPrefix(frame.Function, "__GI_")
		}
	}
	return stretch[len(stretch)-1].Module
}

// foldRecursion shows once a cycle of frames that comes many times in a row.
func foldRecursion(stack Stack) (folded Stack) {
	const longestCycle, leastRepeats = 16, 4
	for at := 0; at < len(stack); {
		length, repeats := 1, 1
		for cycle := 1; cycle <= longestCycle && repeats == 1; cycle++ {
			end := at + cycle
			for end < len(stack) && stack[end] == stack[end-cycle] {
				end++
			}
			if (end-at)/cycle >= leastRepeats {
				length, repeats = cycle, (end-at)/cycle
			}
		}
		folded = append(folded, stack[at:at+length]...)
		if repeats > 1 {
			remark := fmt.Sprintf("(recursion: %s repeated %d times)", text.Counted(length, "frame"), repeats)
			folded = append(folded, Frame{Function: remark, IsSystem: true})
		}
		at += length * repeats
	}
	return folded
}
