package text

import (
	"fmt"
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
