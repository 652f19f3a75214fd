package reports

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"pat/internal/experiment"
	"pat/internal/testkit"
	"pat/reports/internal/fixture"
	"pat/reports/internal/table"
)

// FuzzGrammar takes any words through to a rendered report, or to an error.
func FuzzGrammar(f *testing.F) {
	for i, name := range append(presetNames(), "", "advice", "mpi_rank_order", "io", "acc_kern_stats") {
		f.Add(name, "", "", "", uint8(i))
	}
	for i, words := range [][3]string{
		{"ti%@1,cum_ti%,imb_ti%,max_tr,P,mS,Ln", "gr=!MPI,fu=[max2,med],pe.th=[mmm]", "percent=largest,total=hide"},
		{"sa,pt,co,sh,La,Lm,is", "ni=node1,th,ct=!x/a,b/,pe=1", "aggr_th=max,aggr_ni=select0,sort_by_pe='yes'"},
		{"sum_mb@,ew,ot,gt,rC", "sz,de=HIDE,ar,re,ph,st,fi,to", "show_data=csv,messages=sent,overhead=include"},
		{"LT,tl", "lo,ca,so,li", "show_ca=fu,so,li,lo,max_depth=2,table.min_sa_pct=5%,show_data=rows"},
		{"", "", "filter_input='!(pe%2==0 && pe/0<1)',time=1.5s..2m,th=ALL,traced_functions=show"},
	} {
		for how := range uint8(3) {
			f.Add("", words[0], words[1], words[2], how*11+uint8(i))
		}
	}
	f.Add("acc_kern_stats", "sa", "", "", uint8(0)) // the default report, with other columns
	f.Fuzz(renderer(f))
}

// FuzzCombinations spends its bytes on choices among valid words, and so reaches the engine nearly every time.
func FuzzCombinations(f *testing.F) {
	random := rand.NewChaCha8([32]byte{})
	for range 100 {
		choices := make([]byte, 32)
		_, _ = random.Read(choices)
		f.Add(choices)
	}
	words := map[string][]string{}
	for _, choices := range table.AllChoices() {
		for _, choice := range choices.Rows {
			name, _, _ := strings.Cut(choice.Name, ",")
			words[choices.Title] = append(words[choices.Title], name)
		}
	}
	forms := strings.Fields("x x x x x x@ x% x%@5 cum_x% imb_x imb_x% max_x@1 min_x avg_x sum_x")
	selectors := strings.Fields("ALL ALL ALL HIDE [mmm] [max2] [min] MPI !USER 1 /a|1/ !x/e/ nothing")
	settings := strings.Fields(`aggr_pe=max aggr_pe=select0 aggr_pe=sum aggr_th=max aggr_th=avg aggr_th=select0 aggr_fu=avg
		aggr_ni=max aggr_ct=select0 aggr_li=max filter_input=pe>1 filter_input=0 time=1s..8s time=..1ms percent=relative
		percent=largest total=hide show_data=rows show_data=csv show_ca=so,li,lo max_depth=1 messages=sent overhead=include
		traced_functions=show pe=ALL th=[max] sort_by_fu=yes min_sa_pct=50 fu=HIDE gr=nothing source=no`)
	render := renderer(f)
	f.Fuzz(func(t *testing.T, choices []byte) {
		next := func() (choice byte) {
			if len(choices) > 0 {
				choice, choices = choices[0], choices[1:]
			}
			return choice
		}
		pick := func(list []string) string { return list[int(next())%len(list)] }
		some := func(word func() string) string {
			var list []string
			for range next() % 5 {
				list = append(list, word())
			}
			return strings.Join(list, ",")
		}
		render(t, pick([]string{"", pick(words["Reports"])}),
			some(func() string {
				form := pick(forms)
				at := strings.LastIndex(form, "x")
				return form[:at] + pick(words["Columns"]) + form[at+1:]
			}),
			some(func() string { return pick(words["Levels"]) + "=" + pick(selectors) }),
			some(func() string { return pick(settings) }), next())
	})
}

// renderer returns a check that options which are taken give a report. The bits of how choose the run, format and flags.
func renderer(f *testing.F) func(t *testing.T, name, columns, levels, settings string, how uint8) {
	timed := fixture.Sampled()
	timed.Blocks[0].(experiment.MemoryBlock)[0].Timeline = experiment.Timeline{BinWidth: time.Second,
		Samples: []experiment.TimedSample{{Context: 3, Bin: 1, Count: 90}, {Context: 9, Bin: 7, Count: 80}}}
	runs := []*Experiment{named(timed, "a"), named(fixture.Traced(), "b")}
	formats := []string{"rpt", "summary", "csv", "json", "folded", "html", "rpt"}
	testkit.CapMemory(f, 256<<20)
	return func(t *testing.T, name, columns, levels, settings string, how uint8) {
		format := formats[int(how)%len(formats)]
		r, err := New(Options{Tables: []Table{{Report: name, Columns: columns, Levels: levels, Settings: []string{settings}}},
			Format: format, NoThresholds: how&16 != 0, NoPruning: how&32 != 0, NoCounters: how&64 != 0, Verbose: how&128 != 0})
		if err != nil {
			return
		}
		var output bytes.Buffer
		err = r.Write(t.Context(), &output, runs[how%2])
		switch {
		case err != nil && !strings.Contains(err.Error(), "no data for the table") && !strings.Contains(err.Error(), "-s time"):
			t.Fatal("the options were taken, and then: ", err)
		case err != nil:
		case format == "json" && !json.Valid(output.Bytes()), bytes.ContainsRune(output.Bytes(), '\x1b'):
			t.Fatalf("the output is %q", &output)
		case format == "csv":
			if _, err := csv.NewReader(&output).ReadAll(); err != nil {
				t.Fatal(err)
			}
		}
	}
}

// Each of these was once taken, and then broke the page, which reads its settings a second time.
func TestSettingsThatReadDifferentlyTwiceAreRefused(t *testing.T) {
	for _, setting := range []string{`filter_input='pe<2 /*,*/'`, `filter_input='pe<2 //,x'`, `time="'1s'..'2s'"`} {
		if _, err := New(Options{Format: "html", Tables: []Table{{Settings: []string{setting}}}}); err == nil {
			t.Errorf("-s %s is taken", setting)
		}
	}
}

func TestLimitsOfTheGrammar(t *testing.T) {
	for want, tables := range map[string][]Table{
		fmt.Sprint("over the limit of ", maxWords): {{Report: strings.Repeat("x", 16<<20)}},
		fmt.Sprint("at most ", maxTables, " at a"): make([]Table, maxTables+1),
		"-d names 257 columns":                     {{Columns: strings.Repeat("sa,", 257)}},
	} {
		if _, err := New(Options{Tables: tables}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %.200v, want %s", err, want)
		}
	}
	deep := "filter_input=" + strings.Repeat("(", 30_000) + "pe<1" + strings.Repeat(")", 30_000)
	wantParts(t, report(t, fixture.Sampled(), "-f csv -d pt -b pe -s "+deep), "pe.0", "NOT pe.1")
}
