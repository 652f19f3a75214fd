package text

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// Ranges writes ascending numbers as in "0-2,4,7-8".
func Ranges(numbers []int) string {
	var ranges []string
	for first, last := 0, 0; first < len(numbers); first = last + 1 {
		for last = first; last+1 < len(numbers) && numbers[last+1] == numbers[last]+1; {
			last++
		}
		if ranges = append(ranges, fmt.Sprint(numbers[first])); last > first {
			ranges[len(ranges)-1] += fmt.Sprint("-", numbers[last])
		}
	}
	return strings.Join(ranges, ",")
}

// Range is the numbers from one to another.
type Range struct{ First, Last int }

// ReadRanges is the inverse of Ranges. It passes over what starts with no number.
func ReadRanges(list string) (ranges []Range) {
	for item := range strings.SplitSeq(list, ",") {
		from, to, _ := strings.Cut(strings.TrimSpace(item), "-")
		last, _ := strconv.Atoi(cmp.Or(to, from))
		if first, err := strconv.Atoi(from); err == nil {
			ranges = append(ranges, Range{first, last})
		}
	}
	return ranges
}
