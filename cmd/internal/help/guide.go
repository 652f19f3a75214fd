package help

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"pat/cmd/internal/help/manual"
	"pat/internal/text"
)

// question is something that a user may want to learn, with the steps that answer it for a job.
type question struct {
	name, text string
	steps      func(job) []step
}

var questions = []question{
	{"time", "Where does the time go?", whereTimeGoes},
	{"scaling", "Why does it not scale?", whyNoScaling},
	{"hang", "Why does it hang?", whyHang},
	{"io", "Is I/O slow?", slowIO},
	{"crash", "Where does it crash?", whereItCrashes},
}

// guide asks for what the operands leave out: the question, and the command that starts the job.
func guide(ctx context.Context, s *screen, operands []string) ([]string, error) {
	if len(operands) == 0 {
		menu := []string{"What do you want to learn?"}
		for i, q := range questions {
			menu = append(menu, s.layout().Hang(fmt.Sprintf("%3d  %-9s", i+1, q.name), q.text)...)
		}
		if !isInteractive() {
			return manual.Join(menu, s.layout().Wrap("Name one, and your job: pat-help guide time mpirun -n 4 ./app")), nil
		}
		if err := s.print(menu); err != nil {
			return nil, err
		}
		answer, err := s.askUntil(ctx, "Number or name> ", "", func(answer string) error {
			_, err := findQuestion(answer)
			return err
		})
		if err != nil {
			return nil, err
		}
		operands = []string{answer}
	}
	q, err := findQuestion(operands[0])
	if err != nil {
		return nil, err
	}
	line, err := jobLine(ctx, s, operands[1:])
	if err != nil {
		return nil, err
	}
	j, err := parseJob(line)
	if err != nil {
		return nil, err
	}
	return manual.Join(s.layout().Heading(q.text), layOut(s.layout(), q.steps(j))), nil
}

func findQuestion(word string) (question, error) {
	var names []string
	for i, q := range questions {
		if word == strconv.Itoa(i+1) || word != "" && strings.HasPrefix(q.name, strings.ToLower(word)) {
			return q, nil
		}
		names = append(names, q.name)
	}
	return question{}, fmt.Errorf("the guide has no question %q; give one of: %s", word, strings.Join(names, ", "))
}

// askUntil asks again after an answer that does not pass.
func (s *screen) askUntil(ctx context.Context, prompt, answer string, check func(string) error) (string, error) {
	for {
		typed, err := s.ask(ctx, prompt, answer, nil)
		if err != nil {
			return "", err
		}
		answer = cmp.Or(typed, answer) // a dumb terminal cannot start a line with the suggestion
		problem := check(answer)
		if problem == nil {
			return answer, nil
		}
		if err := s.print(s.layout().Wrap(text.Printable(problem.Error()))); err != nil {
			return "", err
		}
	}
}

func jobLine(ctx context.Context, s *screen, words []string) (string, error) {
	if len(words) > 0 && words[0] == "--" {
		words = words[1:]
	}
	if len(words) == 1 && strings.Contains(words[0], " ") && !exists(words[0]) {
		return words[0], nil // a whole line in quotes, perhaps for the sake of its redirections
	}
	if len(words) > 0 {
		var quoted []string
		for _, word := range words {
			name := assignment.FindString(word)
			quoted = append(quoted, name+text.Quote(word[len(name):]))
		}
		return strings.Join(quoted, " "), nil
	}
	line := likelyLine(ctx)
	if !isInteractive() {
		if line == "" {
			return "", errors.New("there is no program here; add the command that starts yours, such as: mpirun -n 4 ./app")
		}
		return line, nil
	}
	if err := s.print(s.layout().Wrap("How do you start it? Give the whole command, with launcher and arguments.")); err != nil {
		return "", err
	}
	defer s.print(nil)
	return s.askUntil(ctx, "Command> ", text.Printable(line), func(line string) error {
		_, err := parseJob(line)
		return err
	})
}

// likelyLine starts the newest program here as it was last started, or is "" with no program.
func likelyLine(ctx context.Context) string {
	items, _ := survey()
	program, found := newestProgram(items)
	if !found {
		return ""
	}
	return runProgram(ctx, program, items, "").commands[0]
}

// newestProgram prefers a plain program to an instrumented one.
func newestProgram(items []item) (item, bool) {
	for _, matches := range []func(item) bool{func(i item) bool { return i.stage == plainProgram }, item.isProgram} {
		if i := slices.IndexFunc(items, matches); i >= 0 {
			return items[i], true
		}
	}
	return item{}, false
}

func whereTimeGoes(j job) []step {
	run, directory := j.sampled("time")
	return []step{
		say("Sample one run. Its report ranks the functions and lines:", run, "pat-report "+directory),
		say("See who calls the hot functions:", "pat-report -O callers+src "+directory),
		say("For exact calls, times and loop trips, take both phases. This runs the job twice:", j.line("pat-run --apa --", "")),
	}
}

func whyNoScaling(j job) []step {
	const usualLargest = 4
	unit, largest, on, tables := "threads", j.threads(), j.onThreads, "omp,omp_threads"
	if j.hasRanks() {
		unit, on, tables = "ranks", j.onRanks, "load_balance,mpi_time,mpi_callers"
		largest, _, _ = j.ranks()
	}
	largest = max(cmp.Or(largest, usualLargest), 2)
	var runs, directories []string
	for _, count := range slices.Compact([]int{max(largest/4, 1), largest / 2, largest}) {
		run, directory := on(count).sampled(fmt.Sprint(unit, "-", count))
		runs, directories = append(runs, run), append(directories, directory)
	}
	return []step{
		say("Sample the same problem on several numbers of "+unit+". Change any that your program cannot take:", runs...),
		say("See the speed-up, and which functions stop scaling. If the problem grows with the cores, add -s scaling=weak:",
			"pat-report --scaling "+strings.Join(directories, " ")),
		say("In the largest run, see which "+unit+" wait, and where:", "pat-report -O "+tables+" "+directories[len(directories)-1]),
	}
}

func whyHang(j job) []step {
	look := "pat-stack " + operand(j.path)
	steps := []step{
		say("Start the job as usual; it needs no preparation:", j.line("", "")),
		say("When it hangs, do this in another shell on a node where it runs. It shows the line that each process is stuck on, "+
			"the odd ones first, and leaves the job running:", look),
		say("To tell stuck from slow, watch for longer than a time step:", look+" -n 10 -i 3s"),
	}
	switch {
	case !j.hasRanks():
		return steps
	case filepath.Base(j.launcher[0]) == "srun":
		return append(steps, say("For all the nodes at once, with the job's number from squeue in place of JOB:",
			"srun --overlap --jobid JOB --ntasks-per-node 1 pat-stack -j JOB"))
	}
	return append(steps, say("For a job on several nodes, run that under the launcher, once on each; "+
		"see pat-help stack several-nodes."))
}

func whereItCrashes(j job) []step {
	run, directory := j.sampled("crash", "ATP_ENABLED=1")
	return []step{
		say("Run it with crash reports on. A fatal signal then prints the failing stack, and where the other ranks were:", run),
		say("Read those stacks again later:", "pat-stack "+directory),
	}
}

func slowIO(j job) []step {
	run, directory := j.sampled("io")
	steps := []step{
		say("Sample one run. Every run times its reads and writes:", run),
		say("See the time, rate and bytes a call for each file, and how long the job was blocked:",
			"pat-report -O io,program_usage "+directory),
		say("See which code writes and reads:", "pat-report -d wt@,wb,wr -b fu,ca "+directory,
			"pat-report -d rt@,rb,rd -b fu,ca "+directory),
	}
	if j.hasRanks() {
		steps = append(steps, say("See whether one rank does it all:", "pat-report -O io -s pe=ALL "+directory))
	}
	return steps
}
