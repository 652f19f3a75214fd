package debug

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"pat/internal/text"
)

// pair is one rank in both jobs.
type pair struct {
	a, b       *rank
	hits       int // the last that was compared
	difference string
	isBusy     bool
}

type outcome struct {
	*pair
	hit        int // 0 when both have ended alike
	difference string
	err        error
}

// compare looks at the values where the ranks stand or, if isAssertion, at each breakpoint from here on.
func (s *session) compare(ctx context.Context, ranks []*rank, list string, isAssertion bool) error {
	values := splitValues(list)
	if len(s.jobs) != 2 {
		return errors.New("there is one job only; start two with --compare")
	} else if len(values) == 0 {
		return errors.New("name the values to compare, as in: n, u, p[0]@n")
	}
	half := len(ranks) / 2
	var pairs []*pair
	for i, a := range ranks[:half] {
		if b := ranks[half+i]; a.Rank == b.Rank && a.job != b.job {
			pairs = append(pairs, &pair{a: a, b: b, hits: a.compared})
		}
	}
	if 2*len(pairs) != len(ranks) {
		return fmt.Errorf("cannot pair %s; focus on ranks that both jobs have", nameOf(ranks))
	}
	if isAssertion {
		if !slices.ContainsFunc(ranks, func(r *rank) bool { return !r.isGone }) {
			return errors.New("the ranks have ended; name all the values in one assert")
		}
		if err := s.runPairs(ctx, pairs, values); err != nil {
			return err
		}
		return s.reportFirst(pairs, values)
	}
	var problems []error
	for _, p := range pairs {
		var err error
		p.difference, err = p.differences(ctx, values, s.tolerance())
		problems = append(problems, err)
	}
	if err := errors.Join(problems...); err != nil {
		return err
	}
	s.report(pairs, func(p *pair) string { return cmp.Or(p.difference, "a and b agree") })
	return nil
}

// runPairs lets each pair go from hit to hit at its own pace, since a rank that was held might block the others.
// After a difference, those that are behind get the time to reach that hit.
func (s *session) runPairs(ctx context.Context, pairs []*pair, values []string) (failure error) {
	running, cancel := context.WithCancel(ctx)
	defer cancel()
	outcomes, busy, first := make(chan outcome), 0, math.MaxInt
	resume := func(p *pair) {
		p.isBusy, busy = true, busy+1
		go func() { outcomes <- p.advance(running, values, s.tolerance()) }()
	}
	for _, p := range pairs {
		resume(p)
	}
	for busy > 0 {
		var timeout <-chan time.Time
		if first < math.MaxInt {
			timeout = time.After(s.Wait)
		}
		select {
		case <-timeout:
			cancel()
		case o := <-outcomes:
			busy--
			if o.err != nil {
				if running.Err() == nil {
					failure = o.err
				}
				cancel()
			} else if o.isBusy = false; o.hit > 0 {
				o.hits, o.a.compared = o.hit, o.hit
				if o.pair.difference = o.difference; o.difference != "" {
					first = min(first, o.hits)
				} else if o.hits < first {
					resume(o.pair)
				}
			}
		}
		if !slices.ContainsFunc(pairs, func(p *pair) bool { return p.isBusy && p.hits < first }) {
			cancel()
		}
	}
	return cmp.Or(ctx.Err(), failure)
}

// advance takes both ranks to the next hit that has not been compared, and compares them there.
func (p *pair) advance(ctx context.Context, values []string, limit tolerance) (o outcome) {
	o.pair = p
	both := []*rank{p.a, p.b}
	o.hit = max(p.a.hits, p.b.hits)
	if o.hit == p.a.compared || !slices.ContainsFunc(both, func(r *rank) bool { return r.hits == o.hit && r.isAtBreakpoint() }) {
		o.hit++
	}
	places := each(both, func(r *rank) (string, error) {
		err := r.reach(ctx, o.hit)
		if err != nil {
			return "", fmt.Errorf("%s: %w", nameOf([]*rank{r}), err)
		}
		return r.where(ctx)
	})
	if o.err = cmp.Or(places[0].err, places[1].err); o.err != nil {
		return o
	}
	switch {
	case p.a.isAtBreakpoint() && p.b.isAtBreakpoint() && p.a.stop["bkptno"] == p.b.stop["bkptno"]:
		if o.difference, o.err = p.differences(ctx, values, limit); o.difference != "" {
			o.difference = places[0].text + "\n" + o.difference
		}
	case places[0].text != places[1].text:
		o.difference = fmt.Sprintf("a: %s\nb: %s", places[0].text, places[1].text)
	case p.a.stop["reason"] == "exited-normally" || p.a.stop["reason"] == "exited":
		o.hit = 0
	default:
		o.err = fmt.Errorf("%s: %s", nameOf(both), places[0].text)
	}
	return o
}

// reach runs to a hit, or to a signal or the end if that comes first. It passes watchpoints and temporary breakpoints.
func (r *rank) reach(ctx context.Context, hit int) error {
	for r.catchUp(); r.hits < hit && !r.isGone; {
		err := r.advance(ctx)
		if errors.Is(err, errRunning) {
			err = r.await(ctx)
		}
		if signal := r.stop["signal-name"]; err != nil || signal != "" && signal != "SIGSTOP" {
			return err
		}
	}
	return nil
}

func (s *session) reportFirst(pairs []*pair, values []string) error {
	first, hits := math.MaxInt, 0
	for _, p := range pairs {
		if hits += p.hits; p.difference != "" {
			first = min(first, p.hits)
		}
	}
	if hits == 0 {
		return errors.New("the jobs ended without reaching a breakpoint, so nothing was compared; set one that they reach")
	} else if first == math.MaxInt {
		fmt.Printf("a and b agree in %s:\n", strings.Join(values, ", "))
		s.report(pairs, func(p *pair) string { return text.Counted(p.hits, "hit") })
		return nil
	}
	fmt.Printf("a and b first differ at hit %d:\n", first)
	s.report(pairs, func(p *pair) string {
		if p.hits < first && p.isBusy {
			return fmt.Sprintf("not compared, as that hit did not come within %v", s.Wait)
		} else if p.hits > first {
			return ""
		}
		return p.difference
	})
	return nil
}

func (s *session) report(pairs []*pair, describe func(*pair) string) {
	var ranks []*rank
	var texts []string
	both := &job{}
	for _, p := range pairs {
		ranks, texts = append(ranks, &rank{Card: p.a.Card, job: both}), append(texts, describe(p))
		s.differs = s.differs || p.difference != ""
	}
	fmt.Print(merged(ranks, texts))
}

var (
	unreadable = regexp.MustCompile(`<(optimized out|error[^>]*|unavailable|incomplete type)>`)
	inexact    = regexp.MustCompile(`(?i)float|double|real|complex|struct|class|union|^type = (PTR TO -> \( )?Type`)
	bounds     = regexp.MustCompile(`\(((?:-?\d+:)?-?\d+(?:,(?:-?\d+:)?-?\d+)*)\)[ )]*$`)
	plainName  = regexp.MustCompile(`^[\w.%:]+$`)
	reference  = regexp.MustCompile(`(^\([^=]*\) )?@0x[0-9a-f]+: `)
	pointer    = regexp.MustCompile(`^(\([^=]*\) )?0x[0-9a-f]+( <.*>)?$`)
)

// differences has a line for each value that differs.
func (p *pair) differences(ctx context.Context, values []string, limit tolerance) (string, error) {
	var lines []string
	for _, value := range values {
		printed := each([]*rank{p.a, p.b}, func(r *rank) (string, error) {
			whole, err := r.read(ctx, value)
			if err != nil {
				err = fmt.Errorf("%s: %s: %w", nameOf([]*rank{r}), value, err)
			}
			return whole, err
		})
		if err := cmp.Or(printed[0].err, printed[1].err); err != nil {
			return "", err
		} else if printed[0].text == printed[1].text {
			continue
		}
		allowed := limit
		if kind, err := p.a.do(ctx, console("ptype "+value)); err != nil {
			return "", err
		} else if !inexact.MatchString(kind.console) {
			allowed.Epsilon = 0
		}
		switch m := allowed.match(printed[0].text, printed[1].text); {
		case m.isShape:
			lines = append(lines, fmt.Sprintf("%s differs in shape, with %s elements in a and %s in b", value, m.a, m.b))
		case m.count > 0:
			line := fmt.Sprintf("%s is %s in a, %s in b", p.a.elementName(ctx, value, m.path, printed[0].text[0] == '('), m.a, m.b)
			if m.total > 1 {
				line += fmt.Sprintf(" (%d of %d differ)", m.count, m.total)
			}
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n"), nil
}

// read prints the whole of a value.
func (r *rank) read(ctx context.Context, value string) (string, error) {
	for _, limit := range []string{"print elements", "print repeats"} {
		if was, err := r.do(ctx, "-gdb-show "+limit); err == nil {
			defer r.send("-gdb-set " + limit + " " + fields(was.results)["value"])
			r.send("-gdb-set " + limit + " unlimited")
		}
	}
	reply, err := r.do(ctx, "-data-evaluate-expression "+quoted(value))
	whole := unescape(strings.TrimSuffix(strings.TrimPrefix(reply.results, `value="`), `"`))
	if err == nil && strings.HasPrefix(whole, "@0x") { // only the console, which is slower, follows a reference
		reply, err = r.do(ctx, console("output "+value))
		whole = reference.ReplaceAllString(strings.TrimSpace(reply.console), "")
	}
	switch {
	case err != nil && strings.HasPrefix(err.Error(), "No symbol"):
		return "", fmt.Errorf("%w For a variable of a Fortran module, write MODULE::NAME", err)
	case err != nil:
		return "", err
	case whole == "":
		return "", errors.New("gdb prints nothing for it")
	case strings.Contains(whole, "<") && unreadable.MatchString(whole):
		return "", fmt.Errorf("gdb shows %s; choose another line, or compile with -g -O0", unreadable.FindString(whole))
	case pointer.MatchString(whole[:min(len(whole), 1000)]):
		return "", fmt.Errorf("it is a pointer; name what it points to, as in *%s or %[1]s[0]@n", value)
	}
	return whole, nil
}

// elementName writes a path as the program would. Fortran has its indices the other way round, and its own lower bounds.
func (r *rank) elementName(ctx context.Context, name string, path []step, isFortran bool) string {
	if len(path) > 0 && !isFortran && !plainName.MatchString(name) {
		name = "(" + name + ")"
	}
	for len(path) > 0 {
		switch field := path[0].field; {
		case field != "" && isFortran:
			name, path = name+"%"+field, path[1:]
		case field != "":
			name, path = name+"."+field, path[1:]
		case !isFortran:
			name, path = fmt.Sprintf("%s[%d]", name, path[0].index), path[1:]
		default:
			kind, _ := r.do(ctx, console("whatis "+name))
			found := bounds.FindStringSubmatch(strings.TrimSpace(kind.console))
			if found == nil { // a complex number
				return name + []string{"%re", "%im"}[path[0].index%2]
			}
			indices := strings.Split(found[1], ",")
			for i := len(indices) - 1; i >= 0 && len(path) > 0; i-- {
				lower := 1
				if from, _, hasLower := strings.Cut(indices[i], ":"); hasLower {
					lower, _ = strconv.Atoi(from)
				}
				indices[i], path = strconv.Itoa(lower+path[0].index), path[1:]
			}
			name += "(" + strings.Join(indices, ",") + ")"
		}
	}
	return name
}

// splitValues splits at the commas that are outside brackets.
func splitValues(list string) (values []string) {
	depth, start := 0, 0
	for at, c := range list + "," {
		switch {
		case c == '(' || c == '[':
			depth++
		case c == ')' || c == ']':
			depth--
		case c == ',' && (depth == 0 || at == len(list)):
			if value := unquoted(list[start:at]); value != "" {
				values = append(values, value)
			}
			start = at + 1
		}
	}
	return values
}
