package rewrite

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"pat/internal/object"
)

func (c *chooser) chooseLoops(ctx context.Context) error {
	for _, word := range c.Targets.Loops {
		if strings.EqualFold(word.Text, "all") {
			if err := c.chooseAllLoops(ctx, c.isLasting(word)); err != nil {
				return err
			}
			continue
		}
		found, problem := c.findLoops(c.user, word)
		if !found && problem == nil {
			found, problem = c.findLoops(c.system, word)
		}
		switch {
		case found:
		case problem == nil:
			problem = c.notFound(word, true)
			if problem != nil {
				return problem
			}
		case word.Place == "":
			return problem
		default:
			c.refuseWord(word, true, problem.Error())
		}
	}
	return ctx.Err()
}

func (c *chooser) findLoops(modules []*module, word Word) (found bool, problem error) {
	for _, m := range modules {
		if m.readCode() != nil {
			continue
		}
		loops, err := m.code.FindLoops(word.Text)
		problem = cmp.Or(problem, err)
		for _, loop := range loops {
			if found = true; c.isWrapped(match{m, loop.Function}) {
				continue
			}
			// Loops in a file are mostly Pat's own choice, so their trips are counted only where that is cheap.
			c.addLoop(m, chosenLoop{loop, word.Place == "", c.isLasting(word)})
			c.add(match{m, loop.Function}, c.isLasting(word))
		}
	}
	return found, problem
}

func (c *chooser) chooseAllLoops(ctx context.Context, lasting bool) error {
	for _, m := range slices.Concat(c.user, c.system) {
		done := 0
		for fn := range m.functions {
			if err := ctx.Err(); err != nil {
				return err
			}
			c.Progress("Finding loops in "+filepath.Base(m.path), done, len(m.functions))
			for _, loop := range m.code.Loops(fn).All {
				c.addLoop(m, chosenLoop{Loop: loop, lasting: lasting})
			}
			done++
		}
	}
	return nil
}

func (c *chooser) addLoop(m *module, loop chosenLoop) {
	if m.loops == nil {
		m.loops = map[object.Addr]chosenLoop{}
	}
	before := m.loops[loop.Address]
	m.loops[loop.Address] = chosenLoop{loop.Loop, loop.named || before.named, loop.lasting || before.lasting}
}
