package compare

import (
	"fmt"
	"math"

	"pat/internal/text"
	"pat/reports/internal/document"
)

// headline leads with wall time, which is what a user waits for. CPU time can fall while that rises.
func (c comparison) headline() []document.Fact {
	a, b := c.a, c.b
	if !a.hasWall || !b.hasWall {
		return []document.Fact{headlineFact("B takes " + c.totalChange() + " A; a wall time is not known")}
	}
	words := fmt.Sprintf("B takes %s A: %s against %s", moreOrLess(a.elapsed, b.elapsed, 0, "wall time"),
		document.Duration(b.elapsed), document.Duration(a.elapsed))
	if !c.traced {
		words += ". It takes " + c.totalChange() + " A"
	}
	return []document.Fact{headlineFact(words + c.addedWait()), {Key: "wall_change%", Value: 100 * (b.elapsed/a.elapsed - 1)}}
}

func (c comparison) totalChange() string {
	a, b, measure := c.a.total, c.b.total, "CPU time"
	if c.traced {
		measure = "traced time"
	}
	return moreOrLess(a.seconds, b.seconds, noise(a, b), measure)
}

// moreOrLess gives "20.0% less wall time than", or the like.
func moreOrLess(before, after, noise float64, measure string) string {
	switch change := after - before; {
	case math.Abs(change) <= max(noise, threshold*before):
		return "about the same " + measure + " as"
	case before == 0:
		return "more " + measure + " than"
	case change < 0:
		return fmt.Sprintf("%s%% less %s than", text.Number(-100*change/before, 1), measure)
	default:
		return fmt.Sprintf("%s%% more %s than", text.Number(100*change/before, 1), measure)
	}
}

func (s scaling) headline() document.Fact {
	base, last, measure := s.runs[0], s.runs[len(s.runs)-1], "wall time"
	if !base.hasWall || !last.hasWall {
		measure = "CPU time" // which stands in for it
	}
	return headlineFact(fmt.Sprintf("On %s, %s takes %s %s on %d", text.Counted(last.cores(), "core"), last.name,
		moreOrLess(base.elapsed, last.elapsed, 0, measure), base.name, base.cores()))
}

func headlineFact(words string) document.Fact {
	return document.Fact{Key: "headline", Value: words, Label: "Result", Text: words}
}
