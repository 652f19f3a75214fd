// Package secret masks the passwords and tokens in a command line. The runtime's secrets.c does the same, by the same rules.
package secret

import (
	"regexp"
	"strings"
	"sync"

	"pat/internal/text"
)

// Mask stands for a secret of any length.
const Mask = "***"

var expressions = sync.OnceValue(func() (compiled []*regexp.Regexp) {
	syntax := strings.NewReplacer(`\\`, `\\`, `\0`, `\x00`, `(`, `(?:`, `\<`, `(`, `\>`, `)`)
	for _, r := range rules {
		compiled = append(compiled, regexp.MustCompile(syntax.Replace(r.pattern)))
	}
	return compiled
})

// InCommand returns a program and its arguments, with the secrets masked.
func InCommand(words []string) []string {
	if len(words) == 0 {
		return words
	}
	return mask(words, false)
}

// InText masks a command that is held as one string, such as a compiler's.
func InText(line string) string { return mask([]string{line}, false)[0] }

// InName masks the name of a file, which may have come from a URL.
func InName(path string) string { return mask([]string{path}, true)[0] }

func mask(words []string, isName bool) (masked []string) {
	folded := []byte(strings.Join(words, "\x00") + "\x00")
	for i, c := range folded {
		folded[i] = fold(c)
	}
	isSecret := make([]bool, len(folded))
	for i, r := range rules {
		if isName && !r.inNames {
			continue
		}
		for _, match := range expressions()[i].FindAllSubmatchIndex(folded, -1) {
			for span := match[2:]; len(span) > 0; span = span[2:] {
				for at := span[0]; at < span[1]; at++ {
					isSecret[at] = !r.spares
				}
			}
		}
	}
	for _, word := range words {
		var kept strings.Builder
		for i := range len(word) {
			if !isSecret[i] {
				kept.WriteByte(word[i])
			} else if i == 0 || !isSecret[i-1] {
				kept.WriteString(Mask)
			}
		}
		masked, isSecret = append(masked, kept.String()), isSecret[len(word)+1:]
	}
	return masked
}

func fold(c byte) byte {
	switch {
	case c == '_':
		return '-'
	case c >= 'A' && c <= 'Z':
		return c - 'A' + 'a'
	}
	return min(c, '~')
}

// Hint quotes masked words for a shell. Each secret becomes (secret), which a shell refuses, so the line does not run until
// the user has filled it in.
func Hint(words []string) string {
	var quoted []string
	for _, word := range words {
		parts := strings.Split(word, Mask)
		for i, part := range parts {
			if part != "" || word == "" {
				parts[i] = text.Quote(part)
			}
		}
		quoted = append(quoted, strings.Join(parts, "(secret)"))
	}
	return strings.Join(quoted, " ")
}
