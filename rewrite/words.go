package rewrite

import (
	"fmt"
	"strings"

	"path/filepath"

	"pat/internal/probe"
	"pat/internal/text"
)

// notFound is an error for a word on the command line, and a refusal for one in a file.
func (c *chooser) notFound(word Word, loop bool) error {
	where := filepath.Base(c.executable.path) + " or the libraries that it is linked with"
	reason := "it is not in " + where + " (it may have been inlined, or be in a plug-in, whose path -l takes)"
	if isPattern(word.Text) {
		reason = "it matches no function in " + where + ", system libraries aside"
	}
	if reason += c.suggest(word.Text); word.Place == "" {
		return fmt.Errorf("cannot trace %s: %s", word.Text, reason)
	}
	c.refuseWord(word, loop, reason)
	return nil
}

func (c *chooser) refuseWord(word Word, loop bool, reason string) {
	c.addRefusal(probe.Refusal{Name: word.Text, Loop: loop, Reason: word.at() + reason})
}

func (c *chooser) suggest(name string) string {
	const maxSuggestions = 10 // each compares the name with every function's
	if isPattern(name) || len(c.Refusals)+len(c.Warnings) >= maxSuggestions {
		return ""
	}
	var names []string
	for _, m := range c.user {
		for _, known := range m.code.Names() {
			// A name may lack its outer namespaces.
			parts := strings.Split(known, "::")
			names = append(names, strings.Join(parts[max(len(parts)-1-strings.Count(name, "::"), 0):], "::"))
		}
	}
	return text.DidYouMean(name, names)
}

func isPattern(word string) bool {
	return len(word) > 2 && strings.HasPrefix(word, "/") && strings.HasSuffix(word, "/")
}

// at starts a message about the word.
func (w Word) at() string {
	if w.Place == "" {
		return ""
	}
	return w.Place + ": "
}
