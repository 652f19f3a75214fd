package debug

import (
	"bufio"
	"io"
	"regexp"
	"strconv"
	"strings"
)

// record is a result or a stop in gdb's machine interface; see "GDB/MI Output Syntax" in its manual.
type record struct {
	token, class string // "12" and "^done", or "" and "*stopped"
	results      string
	console      string // what gdb has printed since the record before
}

var (
	recordLine = regexp.MustCompile(`^(\d*)(\^\w+|\*stopped),?`)
	result     = regexp.MustCompile(`([\w-]+)="((?:[^"\\]|\\.)*)"`)
	escape     = regexp.MustCompile(`\\([0-7]{3}|.)`)
)

func readRecords(from io.Reader, records chan<- record) {
	defer close(records)
	var console strings.Builder
	reader := bufio.NewReader(from)
	for line, err := reader.ReadString('\n'); err == nil; line, err = reader.ReadString('\n') {
		line = strings.TrimRight(line, "\r\n")
		if printed, isConsole := strings.CutPrefix(line, `~"`); isConsole {
			console.WriteString(unescape(strings.TrimSuffix(printed, `"`)))
		} else if parts := recordLine.FindStringSubmatch(line); parts != nil {
			records <- record{parts[1], parts[2], line[len(parts[0]):], console.String()}
			console.Reset()
		}
	}
}

// fields gives the first value of each name, at whatever depth.
func fields(results string) map[string]string {
	values := map[string]string{}
	for _, parts := range result.FindAllStringSubmatch(results, -1) {
		if _, isSet := values[parts[1]]; !isSet {
			values[parts[1]] = unescape(parts[2])
		}
	}
	return values
}

func unescape(s string) string {
	if !strings.Contains(s, `\`) {
		return s
	}
	return escape.ReplaceAllStringFunc(s, func(sequence string) string {
		if plain, err := strconv.Unquote(`"` + sequence + `"`); err == nil {
			return plain
		} else if sequence == `\e` {
			return "\x1b"
		}
		return sequence[1:]
	})
}

// console wraps a command as a user would type it to gdb.
func console(command string) string { return "-interpreter-exec console " + quoted(command) }

func quoted(s string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", " ").Replace(s) + `"`
}
