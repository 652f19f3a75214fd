package trial

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"time"
)

// check rejects a variant unless the user's check succeeds, and prints what it did after the first run.
func (t *trial) check(ctx context.Context, v *variant, output string) error {
	if t.Check == "" {
		return nil
	}
	answer, first, messages := t.path(v.name+".check"), t.path("first.check"), t.path(v.name+".check-errors")
	if t.expected == nil {
		answer = first
	}
	seconds, failure := t.runCheck(ctx, t.patience(v, t.checkTimes), output, answer, messages)
	digest, err := digestOf(answer)
	if ctx.Err() != nil || err != nil {
		return errors.Join(ctx.Err(), err)
	}
	if t.expected == nil {
		t.expected = digest
	}
	differs := !bytes.Equal(digest, t.expected)
	switch {
	case v != t.plain && failure != nil:
		v.end(rejected, fmt.Sprintf("The check failed (%v); see %s and %s.", failure, shown(answer), shown(messages)))
	case v != t.plain && differs:
		v.end(rejected, fmt.Sprintf("Its results differ: diff %s %s", shown(first), shown(answer)))
	case failure != nil:
		return fmt.Errorf("the check fails after a plain run (%w); see %s and %s", failure, shown(answer), shown(messages))
	case differs:
		for _, other := range withVerdict(rejected, t.variants) {
			other.end(open, "")
		}
		return fmt.Errorf("the check prints other things after two plain runs, so it can judge no change; "+
			"have it leave out times and the like: diff %s %s", shown(first), shown(answer))
	case v == t.plain:
		t.checkTimes = append(t.checkTimes, seconds)
	}
	return nil
}

// tidy follows a run whose results do not count. A check may also clear away what a job would add to in its next run.
func (t *trial) tidy(ctx context.Context, output string) {
	if t.Check != "" {
		_, _ = t.runCheck(ctx, t.patience(nil, t.checkTimes), output, os.DevNull, os.DevNull)
	}
}

func (t *trial) runCheck(ctx context.Context, limit time.Duration, output, answer, messages string) (seconds float64, err error) {
	input, err := os.Open(output)
	if err != nil {
		return 0, err
	}
	defer input.Close()
	file, err := os.Create(answer)
	if err != nil {
		return 0, err
	}
	defer file.Close() // only the check writes to it
	command := shell(t.Check, OutputVariable+"="+output)
	command.Stdin, command.Stdout = input, file
	return within(ctx, limit, func(ctx context.Context) (float64, error) { return logged(ctx, command, messages) })
}

func digestOf(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hash.Sum(nil), err
}
