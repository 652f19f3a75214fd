package commands

import (
	"strings"

	"pat/rewrite"
)

// appendNames splits lists at their commas, but for those within a pattern or a C++ name's brackets.
func appendNames(words []rewrite.Word, place string, lists ...string) []rewrite.Word {
	for _, list := range lists {
		for list != "" {
			end := endOfName(list)
			if name := strings.Trim(list[:end], ` "'`); name != "" {
				words = append(words, rewrite.Word{Text: name, Place: place})
			}
			list = list[min(end+1, len(list)):]
		}
	}
	return words
}

// endOfName returns where the first name of a list ends.
func endOfName(list string) int {
	pattern, isPattern := strings.CutPrefix(strings.TrimPrefix(strings.TrimLeft(list, ` "'`), "!"), "/")
	end, parentheses, angles := 0, 0, 0
	if isPattern {
		inside, _, _ := strings.Cut(pattern, "/")
		end = len(list) - len(pattern) + len(inside)
	}
	for part := range strings.SplitSeq(list[end:], ",") {
		parentheses += strings.Count(part, "(") - strings.Count(part, ")")
		angles += strings.Count(part, "<") - strings.Count(part, "operator<") - strings.Count(part, "operator<<") -
			strings.Count(part, ">")
		if end += len(part); isPattern || max(parentheses, angles) <= 0 {
			return end
		}
		end++
	}
	return len(list)
}
