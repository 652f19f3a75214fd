package manual

import (
	"cmp"
	"slices"
	"strings"
)

// Hit is a topic that holds the words of a search.
type Hit struct {
	Topic   *Topic
	Excerpt string // from a little before the first word to the topic's end
	score   int
}

// Search lists the topics that hold all the words, in any letter case, the best first.
func (t *Topic) Search(words []string) (hits []Hit) {
	const titleWorth, phraseWorth, wordsBefore = 10, 5, 4
	phrase := strings.ToLower(strings.Join(words, " "))
	if words = strings.Fields(phrase); len(words) == 0 {
		return nil
	}
	for _, topic := range t.All()[1:] {
		var prose []string
		for _, block := range topic.blocks {
			prose = append(prose, strings.Fields(plainText(block, topic.source))...)
		}
		title, body := strings.ToLower(topic.Title), strings.ToLower(strings.Join(prose, " "))
		if slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(title+" "+body, word) }) {
			continue
		}
		hit := Hit{Topic: topic, score: phraseWorth * strings.Count(body, phrase)}
		for _, word := range words {
			hit.score += titleWorth*phraseWorth*strings.Count(title, word) + strings.Count(body, word)
		}
		at := strings.Index(body, phrase)
		if at < 0 {
			at = max(strings.Index(body, words[0]), 0)
		}
		first := max(strings.Count(body[:at], " ")-wordsBefore, 0)
		if hit.Excerpt = strings.Join(prose[first:], " "); first > 0 {
			hit.Excerpt = "... " + hit.Excerpt
		}
		hits = append(hits, hit)
	}
	slices.SortStableFunc(hits, func(a, b Hit) int { return cmp.Compare(b.score, a.score) })
	return hits
}
