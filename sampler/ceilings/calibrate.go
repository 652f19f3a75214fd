package ceilings

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"
)

// Longest is the most that Calibrate takes.
const Longest = 5 * time.Second

// Of that, a part is kept for the last trials, for giving memory back and for the cache. With too little left, it does not start.
const reserve, shortest = 1200 * time.Millisecond, time.Second

// Request says when to measure, and where.
type Request struct {
	CPUs []int // that may be used
	// Sound refuses a spoiled record, and Again refuses any.
	Sound, Again bool
	// Starting is told how many cores are about to be measured, and Warn why the result could not be cached.
	Starting func(cores int)
	Warn     func(message string)
}

// Calibrate returns the ceilings of this type of node, from the cache or else by measuring them.
// With an error it still returns the best that the cache has, if anything.
func Calibrate(ctx context.Context, request Request) (*Record, error) {
	start := time.Now()
	cpus := permitted(request.CPUs)
	if len(cpus) == 0 {
		cpus = OwnCPUs()
	}
	n := root.node(cpus)
	var known *Record
	isServed := func() bool {
		known = cached(nameHere(), len(n.cpus))
		return known.serves(len(n.cpus)) && !request.Again && !(request.Sound && known.Spoiled)
	}
	if isServed() {
		return known, nil
	}
	end := start.Add(Longest - reserve)
	release, hasWaited, err := takeTurn(ctx, start.Add(Longest-reserve/2))
	if err != nil {
		return known, err
	}
	defer release()
	if hasWaited {
		earlier := known
		if isServed() || known.serves(len(n.cpus)) && (earlier == nil || !known.Measured.Equal(earlier.Measured)) {
			return known, nil
		} else if time.Until(end) < shortest {
			return known, errTaken
		}
	}
	request.Starting(len(n.cpus))
	r, err := measure(n, end)
	if err != nil {
		return known, err
	}
	// Another node may have written meanwhile. A user who asks again gets the new figures, unless they are spoiled.
	if known = cached(nameHere(), len(n.cpus)); r.isBetter(known, len(n.cpus)) || request.Again && !r.Spoiled && !r.isPartial() {
		if err := r.keep(); err != nil {
			request.Warn(err.Error())
		}
	}
	return r, nil
}

var errTaken = errors.New("another process is measuring this node's ceilings; try again in a few seconds")

// takeTurn keeps two measurements on one node apart, whoever makes them. The lock is on a file that each node has and all may read.
func takeTurn(ctx context.Context, end time.Time) (release func(), hasWaited bool, err error) {
	file, err := os.Open("/" + cpuFolder + "/online")
	if err != nil {
		return func() {}, false, nil // they then only spoil each other, and say so
	}
	for syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == syscall.EWOULDBLOCK {
		if ctx.Err() != nil || time.Now().After(end) {
			return nil, true, errors.Join(errTaken, file.Close())
		}
		// Hundreds of tasks may wait, and must not disturb the one that measures.
		time.Sleep(100 * time.Millisecond)
		hasWaited = true
	}
	return func() { _ = file.Close() }, hasWaited, nil
}
