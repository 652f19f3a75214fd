package xf

// These two stand for a whole call, and only Expand meets them.
const (
	entryBrief = EntryRun + 1 + iota
	entryBriefAgain

	lengthBits = 16
)

// Expand is Read, but gives a brief call as its beginning, its details and its end.
func (l *Log) Expand(visit func(*Entry) bool) error {
	var latest, end, begin Entry // the latest timed one; the end that is due
	details, isOn := map[uint32]*Entry{}, true
	give := func(e *Entry) { isOn = isOn && visit(e) }
	finish := func() {
		if end.Kind != 0 {
			latest = end
			give(&end)
			end.Kind = 0
		}
	}
	err := l.Read(func(e *Entry) bool {
		switch {
		case e.Kind == entryBrief || e.Kind == entryBriefAgain:
			finish()
			begin.Kind, begin.Subject, begin.Number = EntryBegin, e.Subject, latest.Number+e.Number>>lengthBits
			latest, end = begin, Entry{Kind: EntryEnd, Subject: e.Subject, Number: begin.Number + e.Number&(1<<lengthBits-1)}
			if give(&begin); e.Kind == entryBriefAgain && details[e.Subject] != nil {
				give(details[e.Subject])
			}
			return isOn
		case e.Kind.IsTimed():
			finish()
			latest = *e
		case e.Kind >= EntryRead && latest.Kind == EntryBegin:
			if details[latest.Subject] == nil {
				details[latest.Subject] = new(Entry)
			}
			*details[latest.Subject] = *e
		}
		give(e)
		return isOn
	})
	finish()
	return err
}
