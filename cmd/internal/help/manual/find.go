package manual

import (
	"slices"
	"strconv"
	"strings"

	"pat/internal/text"
)

// Found is what some words lead to: one topic, several to choose from, or the entries of a term with the topics
// that say more of it.
type Found struct {
	Topics  []*Topic
	Entries []*Entry
}

// IsEmpty tells that the words lead nowhere.
func (f Found) IsEmpty() bool { return len(f.Topics)+len(f.Entries) == 0 }

// Find follows words, each a name, a prefix or a term. The first may be near this topic or anywhere else.
func (t *Topic) Find(words []string) Found {
	if len(words) == 0 {
		return Found{Topics: []*Topic{t}}
	}
	var nearby [][]*Topic
	for around := t; around != nil; around = around.Parent {
		nearby = append(nearby, around.Children)
	}
	return t.follow(words, nearby, t.Top().All()[1:])
}

// follow tries the surest readings first: a name or prefix nearby, a whole term, a topic far off, the start of a term.
func (t *Topic) follow(words []string, nearby [][]*Topic, far []*Topic) Found {
	for _, matches := range []func(*Topic, string) bool{isName, startsName} {
		for _, topics := range nearby {
			if found := descend(topics, words, matches); !found.IsEmpty() {
				return found
			}
		}
	}
	// In "-O callers" it is the last word that is asked about.
	word := words[len(words)-1]
	asksForTerm := len(words) == 1 || flag.MatchString(words[0])
	if asksForTerm {
		if found := t.lookUp(word); !found.IsEmpty() {
			// A plain word, such as "loops", may be some table's term by chance.
			titled := descend(t.Top().All()[1:], words, hasTitleWord).Topics
			isHere := func(topic *Topic) bool { return topic.page() == t.page() }
			if i := slices.IndexFunc(titled, isHere); i >= 0 && !isHere(found.Entries[0].Topic) {
				return Found{Topics: titled[i : i+1]}
			}
			found.Topics = appendNew(titled, found.Topics)
			return found
		}
	}
	for _, matches := range []func(*Topic, string) bool{isName, startsTitleWord} {
		for _, topics := range append(nearby, far) {
			if found := descend(topics, words, matches); !found.IsEmpty() {
				return found
			}
		}
	}
	if !asksForTerm {
		return Found{}
	}
	return Found{Entries: t.Top().entriesWith(func(term string) bool { return len(word) > 2 && hasPrefixFold(term, word) })}
}

// descend picks among topics by the first words, since a title may have several, and follows the rest below them.
func descend(topics []*Topic, words []string, matches func(*Topic, string) bool) (found Found) {
	for count := len(words); count > 0 && found.IsEmpty(); count-- {
		name, rest := slug(strings.Join(words[:count], " ")), words[count:]
		if name == "" || slices.ContainsFunc(words[:count], flag.MatchString) {
			continue
		}
		for _, topic := range topics {
			if !matches(topic, name) {
				continue
			}
			below := Found{Topics: []*Topic{topic}}
			if len(rest) > 0 {
				below = topic.below(rest)
			}
			found.Topics, found.Entries = appendNew(found.Topics, below.Topics), appendNew(found.Entries, below.Entries)
		}
	}
	return found
}

func (t *Topic) below(words []string) Found {
	if number, err := strconv.Atoi(words[0]); err == nil && number >= 1 && number <= len(t.Children) {
		return t.Children[number-1].Find(words[1:])
	}
	return t.follow(words, [][]*Topic{t.Children}, t.All()[1:])
}

func isName(t *Topic, name string) bool {
	return t.Name == name || t.level == 1 && t.Name == pageName(name)
}

func startsName(t *Topic, name string) bool { return strings.HasPrefix(t.Name, name) }

func startsTitleWord(t *Topic, name string) bool {
	return strings.Contains("-"+slug(t.Title), "-"+name)
}

func hasTitleWord(t *Topic, name string) bool {
	return strings.Contains("-"+slug(t.Title)+"-", "-"+name+"-")
}

// lookUp finds a term on this page, or else on any. Letter case tells short terms apart, such as -T and -t.
func (t *Topic) lookUp(word string) (found Found) {
	word, _, _ = strings.Cut(word, "=")
	exact := func(term string) bool { return term == word }
	loose := func(term string) bool {
		return len(word) > 2 && (strings.EqualFold(term, word) || strings.EqualFold(term, "PAT_RT_"+word))
	}
	// Each command has its own flags, but a variable is the same everywhere.
	scopes := []*Topic{t.page(), t.Top()}
	if variable.MatchString(word) {
		scopes = scopes[1:]
	}
	for _, matches := range []func(string) bool{exact, loose} {
		for _, scope := range scopes {
			if found.Entries = scope.entriesWith(matches); len(found.Entries) > 0 {
				found.Topics = t.Top().sayingMore(found.Entries, matches)
				return found
			}
		}
	}
	return found
}

// sayingMore returns the other topics that use a term, unless it is so short that they may mean another.
func (t *Topic) sayingMore(shown []*Entry, matches func(string) bool) (topics []*Topic) {
	for _, topic := range t.All() {
		uses := slices.ContainsFunc(topic.entries, func(e *Entry) bool {
			return !slices.Contains(shown, e) &&
				slices.ContainsFunc(e.mentions, func(term string) bool { return len(term) > 2 && matches(term) })
		})
		if uses {
			topics = append(topics, topic)
		}
	}
	return topics
}

// Complete lists the names and terms that may end a line, after the words before them.
func (t *Topic) Complete(before []string, start string) []string {
	found := t.Find(before)
	if len(found.Topics) != 1 || len(found.Entries) > 0 {
		return nil
	}
	topics := found.Topics[0].Children
	for around := t.Parent; around != nil && len(before) == 0 && start != ""; around = around.Parent {
		topics = slices.Concat(topics, around.Children)
	}
	starting := func(words []string) []string {
		slices.Sort(words)
		return slices.DeleteFunc(slices.Compact(words), func(word string) bool { return !strings.HasPrefix(word, start) })
	}
	for _, words := range [][]string{names(topics), found.Topics[0].Terms(), t.Top().Terms()} {
		if words = starting(words); len(words) > 0 {
			return words
		}
	}
	return nil
}

// DidYouMean returns a clause that offers the name or term nearest to the first word that leads nowhere, or "".
func (t *Topic) DidYouMean(words []string) string {
	for i, word := range words {
		if t.Find(words[:i+1]).IsEmpty() {
			return text.DidYouMean(word, append(names(t.Top().All()[1:]), t.Top().Terms()...))
		}
	}
	return ""
}

func names(topics []*Topic) (names []string) {
	for _, topic := range topics {
		names = append(names, topic.Name)
	}
	return names
}

func hasPrefixFold(s, prefix string) bool {
	return strings.HasPrefix(strings.ToLower(s), strings.ToLower(prefix))
}

func appendNew[T comparable](list, more []T) []T {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
