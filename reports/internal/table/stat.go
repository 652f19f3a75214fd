package table

// stat describes the amounts of some PEs or threads. Those that never reached the row are not counted in it.
type stat struct {
	sum, max, min float64
	first         float64 // of the first PE
	count         int
}

func (s *stat) add(amount float64, first bool) {
	if amount > s.max {
		s.max = amount
	}
	if s.count == 0 || amount < s.min {
		s.min = amount
	}
	if first {
		s.first = amount
	}
	s.sum += amount
	s.count++
}

func (s *stat) merge(other stat) {
	if s.count == 0 {
		*s = other
	} else if other.count > 0 {
		*s = stat{s.sum + other.sum, max(s.max, other.max), min(s.min, other.min), s.first + other.first, s.count + other.count}
	}
}

func (s stat) mean() float64 { return s.sum / float64(max(s.count, 1)) }

// over returns a statistic of count members, of which those that never reached the row have 0.
func over(s stat, count int) stat {
	if s.count < count {
		s.merge(stat{count: count - s.count})
	}
	return s
}

func combine(rule string, s stat) float64 {
	switch rule {
	case "sum":
		return s.sum
	case "max":
		return s.max
	case "min":
		return s.min
	case "select0":
		return s.first
	}
	return s.mean()
}
