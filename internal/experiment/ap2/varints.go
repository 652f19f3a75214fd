package ap2

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"time"

	"pat/internal/experiment"
)

var errNumbers = errors.New("its numbers are cut short or out of range")

// decoder reads signed varints. After a bad one it reads zeros, and failed is set.
type decoder struct {
	data   []byte
	at     int
	failed bool
}

func (d *decoder) more() bool { return d.at < len(d.data) }

func (d *decoder) fail() {
	d.at, d.failed = len(d.data), true
}

func (d *decoder) number() int64 {
	if d.at < len(d.data) {
		if first := d.data[d.at]; first < 0x80 {
			d.at++
			return int64(first>>1) ^ -int64(first&1)
		}
	}
	number, size := binary.Varint(d.data[d.at:])
	if size <= 0 {
		d.fail()
		return 0
	}
	d.at += size
	return number
}

// index reads a number from 0 to most.
func (d *decoder) index(most int) int32 {
	number := d.number()
	if number < 0 || number > int64(most) {
		d.fail()
		return 0
	}
	return int32(number)
}

// count reads how many items follow. Each takes at least three bytes, so a false count allocates little.
func (d *decoder) count() int {
	return int(d.index((len(d.data) - d.at) / 3))
}

func appendNumbers(data []byte, numbers ...int64) []byte {
	for _, number := range numbers {
		data = binary.AppendVarint(data, number)
	}
	return data
}

func encodeContexts(contexts []experiment.Context) []byte {
	data := appendNumbers(nil, int64(len(contexts)))
	for i, c := range contexts {
		data = appendNumbers(data, int64(i)-int64(c.Parent), int64(c.Kind), int64(c.Ref))
	}
	return data
}

func decodeContexts(data []byte) ([]experiment.Context, error) {
	d := decoder{data: data}
	contexts := make([]experiment.Context, d.count())
	for i := range contexts {
		contexts[i] = experiment.Context{
			Parent: int32(i) - d.index(i+1), Kind: experiment.Kind(d.index(math.MaxUint8)), Ref: int32(d.number()),
		}
	}
	if d.failed {
		return nil, errNumbers
	}
	return contexts, nil
}

// A value's tag is its metric above these flags.
const (
	isEstimated = 1 << iota
	hasThread
	flagBits = iota
)

func appendValues(data []byte, process int, values []experiment.Value) []byte {
	data = appendNumbers(data, int64(process), int64(len(values)))
	var last experiment.Value
	for _, v := range values {
		tag := int64(v.Metric) << flagBits
		if v.Estimated {
			tag |= isEstimated
		}
		if v.Thread != last.Thread {
			data = appendNumbers(data, tag|hasThread, int64(v.Thread))
		} else {
			data = appendNumbers(data, tag)
		}
		data = appendNumbers(data, int64(v.Context-last.Context), v.Amount)
		last = v
	}
	return data
}

func (d *decoder) values(spare []experiment.Value) (values []experiment.Value) {
	count := d.count()
	values = slices.Grow(spare[:0], count)[:count]
	var thread, context int32
	kept := 0
	for range count {
		tag := d.index(math.MaxUint16<<flagBits | isEstimated | hasThread)
		if tag&hasThread != 0 {
			thread = d.index(math.MaxInt32)
		}
		context += int32(d.number())
		values[kept] = experiment.Value{
			Amount: d.number(), Context: context, Thread: thread,
			Metric: experiment.Metric(tag >> flagBits), Estimated: tag&isEstimated != 0,
		}
		if !values[kept].Metric.IsOfLaterRelease() {
			kept++
		}
	}
	return values[:kept]
}

func appendTimeline(data []byte, process int, timeline experiment.Timeline) []byte {
	data = appendNumbers(data, int64(process), int64(timeline.BinWidth), int64(len(timeline.Samples)))
	var last experiment.TimedSample
	for _, m := range timeline.Samples {
		data = appendNumbers(data, int64(m.Thread-last.Thread), int64(m.Bin-last.Bin), int64(m.Context-last.Context), m.Count)
		last = m
	}
	return data
}

func (d *decoder) timeline(timeline experiment.Timeline) experiment.Timeline {
	timeline.BinWidth = time.Duration(d.number())
	count := d.count()
	timeline.Samples = slices.Grow(timeline.Samples[:0], count)[:count]
	var m experiment.TimedSample
	for i := range timeline.Samples {
		m.Thread += int32(d.number())
		m.Bin += int32(d.number())
		m.Context += int32(d.number())
		m.Count = d.number()
		timeline.Samples[i] = m
	}
	return timeline
}
