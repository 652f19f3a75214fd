package rewrite

import (
	"context"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"path/filepath"

	"golang.org/x/sync/errgroup"

	"pat/internal/object"
	"pat/rewrite/internal/loader"
)

// chooser marks in each module the functions and loops that the targets mean.
type chooser struct {
	*build
	user, system []*module // the executable is the first of the user's
	excluded     map[*object.Function]bool
}

// match is a function and the module that holds it.
type match struct {
	module   *module
	function *object.Function
}

// startUpCode is what the compiler links into every file. It is not the user's, and has no unwind records.
var startUpCode = strings.Fields("_init _fini frame_dummy register_tm_clones deregister_tm_clones __do_global_dtors_aux")

// apiCode is the library of Pat's API, which a program links statically.
var apiCode = regexp.MustCompile(`^(?i:pat_(api_|region_|record|counters|flush_buffer|heap_stats|(tracing|sampling)_state))`)

func (b *build) choose(ctx context.Context) error {
	if b.Targets == nil {
		return nil
	}
	if err := b.executable.readCode(); err != nil {
		return err
	}
	if err := b.addLibraries(); err != nil {
		return err
	}
	c := chooser{build: b, user: []*module{b.executable}, excluded: map[*object.Function]bool{}}
	if !b.Targets.Sparing && (b.Targets.User || len(b.Targets.Functions)+len(b.Targets.Loops)+len(b.Targets.Watched) > 0) {
		c.sortLibraries()
	}
	for _, pass := range []func(context.Context) error{c.exclude, c.chooseFunctions, c.chooseLoops, c.chooseWatched} {
		if err := pass(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (c *chooser) isSystem(path string) bool {
	return c.Targets.IsSystemLibrary == nil || c.Targets.IsSystemLibrary(path)
}

// usersLibraries returns those that the program reaches without passing through a system library.
func (c *chooser) usersLibraries() map[*loader.Object]bool {
	reached := map[*loader.Object]bool{}
	var reach func(*loader.Object)
	reach = func(library *loader.Object) {
		if !reached[library] && !c.isSystem(library.Path) {
			reached[library] = true
			for _, needed := range library.Needs {
				reach(needed)
			}
		}
	}
	for _, m := range c.libraries {
		if m.library.IsDirect() {
			reach(m.library)
		}
	}
	return reached
}

func (c *chooser) sortLibraries() {
	isUsers := c.usersLibraries()
	for _, m := range c.libraries {
		switch {
		case m.path == "":
			c.warn("%s was not found, so nothing in it is traced; give pat-build the job's modules and LD_LIBRARY_PATH"+orSysroot(c.Machine()),
				m.library.Names[0])
		case m.isNamed && !c.isSystem(m.path) || isUsers[m.library]:
			if err := m.readCode(); err != nil {
				c.warn("nothing is traced in %v", err)
			} else {
				c.user = append(c.user, m)
			}
		default:
			c.system = append(c.system, m)
		}
	}
}

func (c *chooser) exclude(ctx context.Context) error {
	for _, word := range c.Targets.Functions {
		name, excludes := strings.CutPrefix(word.Text, "!")
		if !excludes {
			continue
		}
		matches, err := c.find(ctx, Word{strings.TrimSpace(name), word.Place})
		if err != nil {
			return err
		}
		if len(matches) == 0 {
			c.warn("%s%s excludes nothing%s", word.at(), word.Text, c.suggest(name))
		}
		for _, match := range matches {
			c.excluded[match.function] = true
		}
	}
	return nil
}

func (c *chooser) chooseFunctions(ctx context.Context) error {
	for _, word := range c.Targets.Functions {
		if strings.HasPrefix(word.Text, "!") {
			continue
		}
		matches, err := c.find(ctx, word)
		if err == nil && len(matches) == 0 {
			err = c.notFound(word, false)
		}
		if err != nil {
			return err
		}
		for _, match := range matches {
			if !c.isWrapped(match) && (!isPattern(word.Text) || match.function.Size() >= c.Targets.MinSize) {
				c.add(match, c.isLasting(word))
			}
		}
	}
	for _, m := range c.user {
		if m != c.executable && !c.Targets.User {
			break
		}
		for _, fn := range m.code.Functions() {
			if c.Targets.User && c.isWorthTracing(m, fn) || m == c.executable && fn.Symbol == "main" {
				c.add(match{m, fn}, c.Targets.User && c.isLasting(Word{}))
			}
		}
	}
	return nil
}

func (c *chooser) chooseWatched(ctx context.Context) error {
	for _, word := range c.Targets.Watched {
		matches, err := c.find(ctx, word)
		if err != nil {
			return err
		}
		if len(matches) == 0 {
			c.warn("%s-Dbursts=%s names no function%s", word.at(), word.Text, c.suggest(word.Text))
		}
		for _, match := range matches {
			if !c.excluded[match.function] {
				match.module.watched = append(match.module.watched, match.function)
			}
		}
	}
	return nil
}

func (c *chooser) isWorthTracing(m *module, fn *object.Function) bool {
	// With no loop, a smaller function may be over in ten nanoseconds, and even counting it would show.
	const tiny = 512
	if fn.Size() < c.Targets.MinSize || slices.Contains(startUpCode, fn.Symbol) || apiCode.MatchString(fn.Symbol) {
		return false
	}
	return !c.Targets.Sparing || fn.Size() >= tiny || len(m.code.Loops(fn).All) > 0
}

// isWrapped says so, with a warning, when a function's calls would be counted twice.
func (c *chooser) isWrapped(found match) bool {
	if c.Targets.WrappingGroup == nil || !slices.Contains(c.system, found.module) {
		return false
	}
	group := c.Targets.WrappingGroup(found.module.path)
	warning := fmt.Sprintf("%s is left to -g %s, which counts and times the program's calls into %s",
		found.function.Name(), group, filepath.Base(found.module.path))
	if group != "" && !slices.Contains(c.Warnings, warning) {
		c.warn("%s", warning)
	}
	return group != ""
}

// isLasting reports whether what a word asks for is counted whatever that costs.
func (c *chooser) isLasting(word Word) bool {
	t := c.Targets
	return t.TimeAll || !slices.Contains(t.MayStop, "all") && (word.Place == "" || !slices.Contains(t.MayStop, word.Text))
}

func (c *chooser) add(found match, lasting bool) {
	if found.module.functions == nil {
		found.module.functions = map[*object.Function]bool{}
	}
	if !c.excluded[found.function] {
		found.module.functions[found.function] = found.module.functions[found.function] || lasting
	}
}

// find looks for a pattern in the user's code. A name that is not there may be in a system library.
func (c *chooser) find(ctx context.Context, word Word) ([]match, error) {
	if isPattern(word.Text) {
		pattern, err := regexp.Compile(word.Text[1 : len(word.Text)-1])
		if err != nil {
			return nil, fmt.Errorf("%s%s: %w", word.at(), word.Text, err)
		}
		return c.search(ctx, c.user, func(code *object.File) []*object.Function { return code.Match(pattern) })
	}
	named := func(code *object.File) []*object.Function { return code.Find(word.Text) }
	matches, err := c.search(ctx, c.user, named)
	if err == nil && len(matches) == 0 {
		matches, err = c.search(ctx, c.system, named)
	}
	// One file's whole name outranks the end of a name in another.
	whole := slices.DeleteFunc(slices.Clone(matches), func(m match) bool {
		return m.function.Symbol != word.Text && m.function.Name() != word.Text
	})
	return slices.DeleteFunc(matches, func(m match) bool {
		return len(whole) > 0 && !slices.ContainsFunc(whole, func(w match) bool { return w.module == m.module })
	}), err
}

// search asks all modules at once: the first question to each makes it read its symbols.
func (c *chooser) search(ctx context.Context, modules []*module, ask func(*object.File) []*object.Function) ([]match, error) {
	found := make([][]match, len(modules))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, m := range modules {
		c.Progress("Reading symbols", i, len(modules))
		group.Go(func() error {
			if ctx.Err() == nil && m.readCode() == nil {
				for _, fn := range ask(m.code) {
					found[i] = append(found[i], match{m, fn})
				}
			}
			return ctx.Err()
		})
	}
	err := group.Wait()
	return slices.Concat(found...), err
}
