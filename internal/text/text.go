// Package text handles words that users typed, and names that come from their programs.
package text

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the choice that word most resembles, or "" when none is close.
func Nearest(word string, choices []string) string {
	const longestTyped = 1000 // a comparison costs the product of the lengths
	if len(word) > longestTyped {
		return ""
	}
	nearest, least := "", len(word)/2+2
	for _, choice := range choices {
		distance := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(choice))
		if distance < least {
			nearest, least = choice, distance
		}
	}
	return nearest
}

// DidYouMean returns a clause to end an error with, such as `; did you mean "mpi"?`, or "".
func DidYouMean(word string, choices []string) string {
	if nearest := Nearest(word, choices); nearest != "" {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return ""
}

// Printable escapes whatever would control a terminal or break a line, and bytes that are not UTF-8.
func Printable(s string) string {
	var printable strings.Builder
	for i, r := range s {
		if r == utf8.RuneError && !strings.HasPrefix(s[i:], string(utf8.RuneError)) {
			fmt.Fprintf(&printable, `\x%02x`, s[i])
		} else if unicode.IsGraphic(r) {
			printable.WriteRune(r)
		} else {
			printable.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return printable.String()
}

// Inert keeps a spreadsheet from running a name as a formula.
func Inert(cell string) string {
	if cell = Printable(cell); cell != "" && strings.ContainsRune("=+-@", rune(cell[0])) {
		return "'" + cell
	}
	return cell
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Quote makes s one word of a shell command or an option file.
func Quote(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// Few joins the first names with commas. If there are more it adds the ending, in which %d stands for their number.
func Few(names []string, most int, ending string) string {
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return strings.Join(names[:most], ", ") + strings.Replace(ending, "%d", strconv.Itoa(len(names)-most), 1)
}
