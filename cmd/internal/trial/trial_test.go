package trial

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"pat/internal/testkit"
	"pat/reports"
)

// attempt makes a trial of ./app with the given remedies in place of a profile's, and returns its report.
func attempt(ctx context.Context, t *testing.T, o Options, remedies ...reports.Remedy) (string, error) {
	testkit.Slow(t, "it runs jobs")
	o.Command, o.Rounds, o.Say, o.Progress = []string{"./app"}, 40, func(m string) { t.Log(m) }, func(string, int, int) {}
	trial := &trial{Options: o, plain: &variant{name: "plain", verdict: open}}
	if err := trial.prepare(ctx); err != nil {
		t.Fatal(err)
	}
	if _, err := trial.measure(ctx, trial.plain, 0); err != nil {
		return "", err
	}
	var suggestions []suggestion
	for _, r := range remedies {
		suggestions = append(suggestions, suggestion{Remedy: r, promised: 0.5})
	}
	trial.builds.binaries = []string{"app", "library"}
	trial.choose(suggestions)
	var page strings.Builder
	err := trial.decide(ctx, &page)
	t.Log(page.String())
	return page.String(), err
}

func expect(t *testing.T, got string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(got) {
			t.Errorf("there is no %s in %s", pattern, got)
		}
	}
}

func content(path string) string {
	bytes, _ := os.ReadFile(path)
	return string(bytes)
}

func flags(words ...string) reports.Remedy { return reports.Remedy{Flags: words} }

func TestEachVariantGetsItsVerdictAndTheWinnersAreJoined(t *testing.T) {
	writeScripts(t, map[string]string{"app": `echo "sum ${WRONG:-1}"; echo "pid $$"; echo "$A $B" >last
[ -z "$FAIL" ] || exit 3
[ -z "$HANG" ] || { sleep 600 & echo $! >child; wait; }
case ${A:+a}${B:+b} in ab) sleep 0.03 ;; a | b) sleep 0.1 ;; *) sleep 0.3 ;; esac`})
	page, err := attempt(t.Context(), t, Options{Check: `grep sum; echo $PAT_TRY_OUTPUT; grep -q pid "$PAT_TRY_OUTPUT"`},
		setting("A", "it's $(odd)"), setting("B", "1"), setting("FAIL", "1"), setting("HANG", "1"), setting("WRONG", "2"), flags("-O3"))
	if err != nil {
		t.Fatal(err)
	}
	expect(t, page, `^1 .*50%.* faster$`, `^2 .* faster$`, `^3 .* failed$`, `exit status 3`, `^4 .* hung$`, `^5 .* rejected$`,
		`^6 .* not tried$`, `add --build`, `^all +1 and 2 together .* faster$`)
	if state := content("/proc/" + strings.TrimSpace(content("child")) + "/stat"); strings.Contains(state, "(sleep) S") {
		t.Errorf("a child of the job that hung is left: %s", state)
	}
	lines := regexp.MustCompile(`(?s)job script:\n\n(.*?)\n\n`).FindStringSubmatch(page)[1]
	if output, err := exec.Command("sh", "-c", "rm last\n"+lines).CombinedOutput(); err != nil || content("last") != "it's $(odd) 1\n" {
		t.Errorf("%s gives the job %q: %v, %s", lines, content("last"), err, output)
	}
}

func TestACheckThatCannotJudgeStopsTheTrial(t *testing.T) {
	writeScripts(t, map[string]string{"app": `echo $$`})
	page, err := attempt(t.Context(), t, Options{Check: "cat"}, setting("A", "1"))
	if err == nil || !strings.Contains(err.Error(), "two plain runs") || strings.Contains(page, string(rejected)) {
		t.Errorf("the error is %v", err)
	}
	if _, err := attempt(t.Context(), t, Options{Check: "false"}); err == nil || !strings.Contains(err.Error(), "after a plain run") {
		t.Errorf("the error is %v", err)
	}
}

// The flags end up in a library, which the program finds by its path.
var builder = map[string]string{"app": ". ./library", "make": `echo "[$PAT_TRY_FLAGS]" >>builds
case $PAT_TRY_FLAGS in
-fast) echo 'sleep 0.03' >library ;;
-broken) rm library; exit 1 ;;
-endless) echo exit >library; touch started; sleep 600 ;;
*) echo 'sleep 0.2' >library ;;
esac`}

func TestFlagsAreBuiltOnceAndThePlainBuildIsLeft(t *testing.T) {
	writeScripts(t, builder)
	fast := flags("-fast")
	fast.MayChangeResults = true
	page, err := attempt(t.Context(), t, Options{Build: "./make"}, fast, flags("-idle"), flags("-broken"))
	expect(t, page, `^1 .*\(\*\).* faster$`, `^2 .* not tried$`, `changed no binary`, `^3 .* failed$`, `The build failed`,
		`^    # This may change results`, `^    PAT_TRY_FLAGS=-fast sh -c ./make$`)
	if content("builds") != "[]\n[-fast]\n[-idle]\n[-broken]\n[]\n" || content("library") != "sleep 0.2\n" || err != nil {
		t.Errorf("the builds %q leave %q: %v", content("builds"), content("library"), err)
	}
}

func TestAnInterruptLeavesThePlainBuild(t *testing.T) {
	for name, app := range map[string]string{"-endless": builder["app"], "-fast": "grep -q 0.03 library && touch started && sleep 600; true"} {
		writeScripts(t, map[string]string{"app": app, "make": builder["make"]})
		ctx, interrupt := context.WithCancel(t.Context())
		go func() {
			defer interrupt()
			for _, err := os.Stat("started"); err != nil && ctx.Err() == nil; _, err = os.Stat("started") {
				time.Sleep(10 * time.Millisecond)
			}
		}()
		page, err := attempt(ctx, t, Options{Build: "./make"}, flags(name))
		if expect(t, page, `^1 .* unfinished$`); err == nil || content("library") != "sleep 0.2\n" || content("library"+asideSuffix) != "" {
			t.Errorf("%s leaves %q: %v", name, content("library"), err)
		}
	}
}
