package help

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"pat/cmd/internal/cli"
	"pat/cmd/internal/help/manual"
	"pat/internal/text"
)

// browser is a walk through the manual.
type browser struct {
	screen      *screen
	interactive bool
	at          *manual.Topic
	trail       []*manual.Topic // where it was before
	menu        []*manual.Topic // what the numbers on the screen stand for
	unread      []string        // the lines that did not fit on the screen
	unpaged     bool            // the next lines are to scroll past
}

const mostWords, mostHits = 32, 10

var keys = [][2]string{
	{"WORD", "Go to a topic, flag, variable or report. A prefix or a number is enough, and Tab completes."},
	{"Enter", "Go on reading."},
	{",", "Go back."},
	{"^", "Go up."},
	{"/", "Go to the top."},
	{"all", "Print this topic and all below it."},
	{"/WORDS", "Search; so does search WORDS."},
	{"next", "The command to type next in this directory."},
	{"guide", "The commands that answer a question about your program."},
	{"doctor", "Check this machine."},
	{".", "Quit."},
}

func (b *browser) run(ctx context.Context, words []string) error {
	var lines []string
	var err error
	if len(words) == 0 {
		lines = b.welcome(ctx)
	} else if lines, err = b.answer(ctx, words); err != nil {
		return err
	}
	if !b.interactive {
		return b.screen.print(lines)
	}
	for {
		if err := b.page(lines); err != nil {
			return err
		}
		line, err := b.screen.ask(ctx, b.prompt(), "", b.complete)
		if err != nil {
			return err
		}
		// The pages show whole commands, and people type them as they stand.
		switch lines, err = b.answer(ctx, strings.Fields(strings.TrimPrefix(line, "pat-help "))); {
		case err == nil || err == errChecksFailed:
		case errors.As(err, new(cli.Exit)) || ctx.Err() != nil:
			return err
		default:
			lines = manual.Join(lines, b.screen.layout().Wrap(text.Printable(err.Error())))
		}
	}
}

func (b *browser) welcome(ctx context.Context) []string {
	layout := b.screen.layout()
	// The manual is of use even where the directory cannot be read.
	advice, _ := next(ctx, b.screen, nil)
	return manual.Join(advice, b.show(b.at), layout.Wrap(
		"pat-help guide writes the commands that answer a question about your program, and pat-help doctor checks this machine."))
}

// page prints what fits above the prompt, and keeps the rest for Enter.
func (b *browser) page(lines []string) error {
	const reserved, least = 4, 4
	_, height := b.screen.size()
	fitting := max(height-reserved, least)
	if len(lines) <= fitting+1 || b.unpaged {
		fitting = len(lines)
	}
	b.unread, b.unpaged = lines[fitting:], false
	hint := "Enter goes on   ? lists the keys   . quits"
	if len(b.unread) > 0 {
		hint = fmt.Sprintf("Enter shows %d more lines   . quits", len(b.unread))
	}
	return b.screen.print(slices.Concat([]string{""}, lines[:fitting], []string{"", hint}))
}

func (b *browser) prompt() string {
	// The editor needs room to the right of the prompt.
	prompt := strings.TrimSpace("pat-help " + b.at.Path())
	return cut(prompt, b.screen.layout().Width/2) + "> "
}

func (b *browser) answer(ctx context.Context, words []string) ([]string, error) {
	if len(words) == 0 {
		if len(b.unread) > 0 {
			return b.unread, nil
		}
		return b.goTo(b.at.Following()), nil
	}
	if len(words) > mostWords {
		return nil, fmt.Errorf("%d words are too many for a topic or a search; give at most %d", len(words), mostWords)
	}
	first, rest := strings.ToLower(words[0]), words[1:]
	switch first {
	case ".", "q", "quit", "exit":
		return nil, cli.Exit(0)
	case "?":
		return b.keys(), nil
	case ",":
		if last := len(b.trail) - 1; last >= 0 {
			b.at, b.trail = b.trail[last], b.trail[:last]
		}
		return b.show(b.at), nil
	case "^", "..":
		return b.find(cmp.Or(b.at.Parent, b.at), rest)
	case "/":
		return b.find(b.at.Top(), rest)
	case "search":
		return b.search(rest)
	}
	if action := actions[first]; action != nil {
		return action(ctx, b.screen, rest)
	}
	if strings.HasPrefix(first, "/") {
		return b.search(append([]string{first[1:]}, rest...))
	}
	if number, err := strconv.Atoi(first); err == nil {
		if b.menu == nil {
			b.menu = b.at.Children
		}
		if number < 1 || number > len(b.menu) {
			return nil, fmt.Errorf("there is no topic %d in the last list, which has %d", number, len(b.menu))
		}
		return b.find(b.menu[number-1], rest)
	}
	return b.find(b.at, words)
}

func (b *browser) find(from *manual.Topic, words []string) ([]string, error) {
	layout := b.screen.layout()
	wantsAll := len(words) > 0 && strings.EqualFold(words[len(words)-1], "all")
	if wantsAll {
		words = words[:len(words)-1]
	}
	found := from.Find(words)
	switch {
	case found.IsEmpty():
		problem := fmt.Sprintf("there is no topic %q", strings.Join(words, " "))
		if hits, err := b.search(words); err == nil {
			return manual.Join(layout.Wrap(text.Printable("T"+problem[1:]+", but these hold the words:")), hits), nil
		}
		return nil, errors.New(problem + cmp.Or(from.DidYouMean(words), "; pat-help alone lists the topics"))
	case len(found.Entries) > 0:
		b.moveTo(found.Entries[0].Topic)
		return manual.Join(layout.Entries(found.Entries), b.list("More in:", found.Topics, (*manual.Topic).Path)), nil
	case len(found.Topics) > 1:
		return b.list("Which one?", found.Topics, (*manual.Topic).Path), nil
	case wantsAll || !b.interactive && found.Topics[0].Parent != nil:
		b.moveTo(found.Topics[0])
		b.unpaged = true
		var lines []string
		for _, topic := range b.at.All() {
			lines = manual.Join(lines, layout.Topic(topic))
		}
		return lines, nil
	}
	return b.goTo(found.Topics[0]), nil
}

func (b *browser) moveTo(topic *manual.Topic) {
	if topic != b.at {
		b.at, b.trail, b.menu = topic, append(b.trail, b.at), topic.Children
	}
}

func (b *browser) goTo(topic *manual.Topic) []string {
	b.moveTo(topic)
	return b.show(topic)
}

func (b *browser) show(topic *manual.Topic) []string {
	layout := b.screen.layout()
	if topic.Parent != nil {
		// In a section with none of its own, numbers go on meaning its neighbours.
		if len(topic.Children) == 0 {
			b.menu = topic.Parent.Children
		}
		return manual.Join(layout.Topic(topic), b.list("Topics:", topic.Children, func(t *manual.Topic) string { return t.Title }))
	}
	b.menu = topic.Children
	return manual.Join(layout.Heading(topic.Title), b.contents())
}

// contents lists the pages with their titles or, where that would not leave room for the welcome, in columns without them.
func (b *browser) contents() (lines []string) {
	const welcomeHeight = 16
	layout, height := b.screen.size()
	pages, width := b.at.Top().Children, 0
	for _, page := range pages {
		width = max(width, len(" 12  "+page.Name+"  "))
	}
	if len(pages) <= height-welcomeHeight {
		for i, page := range pages {
			lines = append(lines, layout.Hang(fmt.Sprintf("%-*s", width, fmt.Sprintf("%3d  %s", i+1, page.Name)), page.Title)...)
		}
		return lines
	}
	columns := max(layout.Width/width, 1)
	lines = make([]string, (len(pages)+columns-1)/columns)
	for i, page := range pages {
		line := &lines[i%len(lines)]
		*line = fmt.Sprintf("%-*s%3d  %s", i/len(lines)*width, *line, i+1, page.Name)
	}
	return lines
}

// list numbers topics, and makes them the menu.
func (b *browser) list(caption string, topics []*manual.Topic, label func(*manual.Topic) string) []string {
	if len(topics) == 0 {
		return nil
	}
	b.menu = topics
	lines := []string{caption}
	for i, topic := range topics {
		lines = append(lines, b.screen.layout().Hang(fmt.Sprintf("%3d  ", i+1), label(topic))...)
	}
	return lines
}

func (b *browser) search(words []string) (lines []string, err error) {
	if len(words) == 0 {
		return nil, errors.New("give the words to search for, as in: search imbalance")
	}
	hits := b.at.Top().Search(words)
	if len(hits) == 0 {
		return nil, fmt.Errorf("no topic holds %q; try fewer or shorter words", strings.Join(words, " "))
	}
	layout := b.screen.layout()
	b.menu = nil
	for i, hit := range hits[:min(len(hits), mostHits)] {
		b.menu = append(b.menu, hit.Topic)
		lines = append(lines, layout.Hang(fmt.Sprintf("%3d  ", i+1), hit.Topic.Path())...)
		lines = append(lines, cut("       "+hit.Excerpt, layout.Width))
	}
	if len(hits) > mostHits {
		lines = append(lines, layout.Wrap(fmt.Sprintf("These are the best of %d; another word narrows them.", len(hits)))...)
	}
	return lines, nil
}

func (b *browser) keys() (lines []string) {
	for _, key := range keys {
		lines = append(lines, b.screen.layout().Hang(fmt.Sprintf("%-8s", key[0]), key[1])...)
	}
	return lines
}

func (b *browser) complete(line string, cursor int) (head string, choices []string, tail string) {
	typed := string([]rune(line)[:cursor])
	head = typed[:strings.LastIndex(typed, " ")+1]
	before, start := strings.Fields(head), typed[len(head):]
	if len(before) > mostWords {
		return head, nil, ""
	}
	choices = b.at.Complete(before, start)
	for _, word := range append(slices.Sorted(maps.Keys(actions)), "all", "search") {
		if len(before) == 0 && start != "" && strings.HasPrefix(word, start) && !slices.Contains(choices, word) {
			choices = append(choices, word)
		}
	}
	if len(choices) == 1 {
		choices[0] += " "
	}
	return head, choices, line[len(typed):]
}

func cut(line string, width int) string {
	if runes := []rune(line); len(runes) > width {
		return string(runes[:width-3]) + "..."
	}
	return line
}
