package table

import (
	"slices"
	"strings"
)

// Preset is a predefined report: a choice for -O.
type Preset struct {
	names    string // the name, then its aliases
	title    string
	columns  string
	levels   string
	settings string
	note     string
	needs    string // the run that would give it rows, where its first column does not tell
	also     string // a preset that follows it where there is room for several tables
	view     bool   // the report is more than its columns and levels say: see addViews in package reports
	detailed int    // the rows that have their figures in words, if not all
	parts    string // the presets that it stands for, when it is no table itself
}

const (
	sampleColumns  = "sa%@0.95,sa,imb_sa,imb_sa%"
	timeColumns    = "ti%@0.95,ti,imb_ti,imb_ti%,tr"
	balanceColumns = "ti%@0.95,ti,mc,mb,ma"
	messageColumns = "mb%,mb,mc@,mS"
	loopColumns    = "LT%@0.95,LT,tl,Lc,La,Lm,LM,Ln"
	loopLevel      = "lo=/LOOP/"
	withSource     = "show_ca=fu,so,li"

	exclusiveNote = "A function's row leaves out the functions that it calls, and takes in those inlined into it."
	callersNote   = "Below each function are its callers, then theirs, each with the part that it led to."
	treeNote      = "A row takes in all that it calls; (exclusive) is its own part. Calls are the row's own."
	loopNote      = "Incl takes in inner loops and callees; Loop Adj. leaves them out. " +
		"One trip of a vector or unrolled loop does the work of several in the source."
	balanceNote = "The PEs shown are those with the most, the median and the least; -s pe=ALL shows all."
	messageNote = "The messages that each call sent, by size in bytes and by caller."
	needsHot    = "No loop was found with that share of the run; -T shows all."
)

var presets = slices.Concat([]*Preset{
	{names: "samp_profile", title: "Profile by Function", columns: sampleColumns, levels: "gr,fu,pe=HIDE", note: exclusiveNote},
	{names: "samp_profile+src", title: "Profile by Group, Function, and Line", columns: sampleColumns,
		levels: "gr,fu,so,li,pe=HIDE",
		note:   "The source lines on which each function's samples fell. Code built without -g has none."},
	{names: "profile", title: "Profile by Function Group and Function", columns: timeColumns, levels: "gr,fu,pe=HIDE",
		note: exclusiveNote},
	{names: "profile+src", title: "Profile by Function Group and Function, with Source", columns: timeColumns,
		levels: "gr,fu,so,li,pe=HIDE", note: "The samples inside a call divide its time among its lines."},
	{names: "profile+hwpc", title: "Profile by Function Group and Function", columns: timeColumns + ",P",
		levels: "gr,fu,pe=HIDE", settings: "show_data=rows", note: exclusiveNote},
	{names: "profile_max", title: "Profile of maximum function times", columns: "ti%@0.95,ti,imb_ti,imb_ti%",
		levels:   "fu,pe=[max,min]",
		settings: "aggr_pe=max,percent=largest,total=hide", note: "Shares are of the largest row."},
	{names: "profile_inclusive", title: "Inclusive Profile by Function", columns: "it%@0.95,it,ti,tr", levels: "fu,pe=HIDE",
		note: "Incl takes in all that a function calls, and counts a recursive function once."},
	{names: "callers ca", title: "Profile by Function and Callers", columns: "ti%@0.95,ti,tr", levels: "gr,fu,ca,pe=HIDE",
		note: callersNote},
	{names: "callers+src ca+src", title: "Profile by Function and Callers, with Line Numbers", columns: "ti%@0.95,ti,tr",
		levels: "gr,fu,ca,pe=HIDE", settings: withSource, note: callersNote},
	{names: "calltree ct", title: "Function Calltree View", columns: "ti%@0.95,ti,tr", levels: "ct,pe=HIDE", note: treeNote},
	{names: "calltree+src ct+src", title: "Calltree View with Callsite Line Numbers", columns: "ti%@0.95,ti,tr",
		levels: "ct,pe=HIDE", settings: withSource, note: treeNote},
	{names: "source", title: "Profile by Function, with Annotated Source", columns: "sa%@0.95,sa", levels: "fu,pe=HIDE",
		view: true,
		note: "In the listings, Samp is a line's own and Incl% takes in what it calls, inlined or not. " +
			"A + starts a loop, with its mean trips if they were traced, the width of its vectors and its limit. " +
			"-s instructions=yes adds the instructions of the hot loops."},
	{names: "phases", title: "Phases of the Run", columns: "sa%@5,sa", levels: "fu,pe=HIDE", view: true,
		note: "A phase lasts while the mix of functions stays about the same. Its share is of the run, and a function's is of " +
			"its phase. Give its times to -s time= for any other table of it."},
	{names: "traced_functions", title: "Traced Functions", columns: "tr@", levels: "gr,fu,pe=HIDE", settings: "sort_by_fu=yes",
		note: "Every function whose calls were counted and that ran."},

	{names: "python", title: "Profile by Python Line", columns: "ti%@0.95,ti,imb_ti%,tI,tN", levels: "pf,pl,pe=HIDE",
		also: "python_own python_mpi python_io",
		note: "A line takes in the native code that it calls, but not other Python functions. -b pf,pl,fu names that code."},
	{names: "python_own", title: "Profile by Your Python Lines", columns: "ti%@0.95,ti,imb_ti%,tI,tN", levels: "po,pk,pe=HIDE",
		note: "A line takes in the packages and native code that it calls. -O python has the lines of packages too."},
	{names: "python_mpi", title: "MPI Time by Python Line", columns: "mt%@0.95,mt,imb_mt%,mn,mb", levels: "pf,pl,fu,pe=HIDE"},
	{names: "python_io", title: "File Time by Python Line", columns: "ft%@0.95,ft,rb,wb", levels: "pf,pl,fi,pe=HIDE"},

	{names: "regions", title: "Time in API Regions", columns: "gt%@0.95,gt,imb_gt,imb_gt%,gn,gs", levels: "ar,pe=HIDE",
		note: "Wall time, measured. A row takes in all that its region calls, and the regions inside it."},

	{names: "loop_times profile_loops", title: "Inclusive and Exclusive Time in Loops", columns: loopColumns,
		levels: loopLevel + ",pe=HIDE", settings: "total=hide", note: loopNote, needs: needsHot},
	{names: "loop_callers", title: "Loop Stats by Callers", columns: loopColumns, levels: loopLevel + ",ca,pe=HIDE",
		settings: "total=hide", note: loopNote, needs: needsHot},
	{names: "loop_calltree", title: "Calltree View with Loops", columns: "ti%@0.95,ti,tr,Lc,La", levels: "ct,pe=HIDE",
		settings: "show_ca=fu,lo", note: treeNote},
	{names: "samp_loops", title: "Profile by Loop", columns: "sa%@0.95,sa,imb_sa%,LS,Ln", levels: loopLevel + ",pe=HIDE",
		settings: "total=hide", needs: needsHot,
		note: "Samp is in a loop's own instructions; Incl takes in its inner loops and callees. -O loop_times sorts by that."},
	{names: Limits, title: "What Limits Each Hot Loop", columns: "ti%@1,ti", levels: "lo,pe=HIDE", view: true,
		note: "Time takes in callees, but not inner loops. At its ceiling a loop has its limit lifted, or else reached. " +
			"A trip is the machine code's, and ~ marks an estimate."},
	{names: "mem_bw", title: "Memory Bandwidth by Function and PE", columns: "ti%@0.95,ti,Wc,Wr,Wm,Wp", levels: "fu,pe=[mmm]",
		note: "All GB/s is what a PE loads and stores, and Memory GB/s the whole cache lines that no cache held."},

	{names: "load_balance lb", parts: "load_balance_program load_balance_group load_balance_function"},
	{names: "load_balance_program", title: "Load Balance across PEs", columns: balanceColumns, levels: "pe=[mmm]",
		note: balanceNote},
	{names: "load_balance_group", title: "Load Balance across PEs by FunctionGroup", columns: "ti%@0.95,ti",
		levels: "gr,pe=[mmm]", note: balanceNote},
	{names: "load_balance_function", title: "Load Balance across PEs by Function", columns: "ti%@0.95,ti",
		levels: "gr,fu,pe=[mmm]", note: balanceNote},
	{names: "load_balance_sm", title: "Load Balance with MPI Sent Message Stats", columns: "mt%@0.95,mt,mc,mb,ma",
		levels: "pe=[mmm]", settings: "messages=sent", note: balanceNote},
	{names: "load_balance_cm", title: "Load Balance with MPI Collective Message Stats", columns: "mt%@0.95,mt,mc,mb,ma",
		levels: "pe=[mmm]", settings: "messages=collective", note: balanceNote},

	{names: "omp openmp", title: "OpenMP Regions and Serial Time", columns: "ot%@0.95,ot,oi,oW,oc,on", levels: "ph,re,pe=HIDE",
		note: "Wall time, measured. Imb. is the work of a region's busiest thread less the mean, and Wait% the share of " +
			"its threads' time that was not work. -O omp_threads shows each thread."},
	{names: "omp_threads", title: "OpenMP Work and Wait by Thread", columns: "ow%@0.95,ow,ob,oW", levels: "re,th,pe=HIDE",
		settings: "sort_by_th=yes", note: "Wait is a thread's time in a region, at barriers or being woken, that was not work."},
	{names: "thread_times", title: "Program Time by Thread", columns: "ti%,ti", levels: "th,pe=HIDE", settings: "sort_by_th=yes"},
	{names: "load_imbalance_thread", title: "Load Imbalance by Thread", columns: "max_ti,imb_ti,imb_ti%", levels: "th,pe=HIDE",
		settings: "sort_by_th=yes", note: "Each thread is set against the threads of the same number in the other PEs."},
	{names: "profile_pe_th", title: "Profile by Function, PE, and Thread", columns: timeColumns,
		levels: "gr,fu,pe=[mmm],th=[mmm]"},
	{names: "profile_th_pe", title: "Profile by Function, Thread, and PE", columns: timeColumns,
		levels: "gr,fu,th=[mmm],pe=[mmm]"},
	{names: "profile_pe.th", title: "Profile by Function over All Threads", columns: timeColumns, levels: "gr,fu,pe.th=HIDE"},

	{names: "mpi_time", title: "MPI Time and Calls by Function", columns: "mt%,mt,imb_mt,imb_mt%,mn,mb", levels: "gr,fu,pe=HIDE",
		note: "Wall time in each MPI routine, waiting included. It comes from timing the calls, not from samples."},
	{names: "mpi_wait", title: "MPI Waiting and Transfer by Call Site and Partner", columns: "mp%@0.95,mp,mw,mW,ms,mr,mx",
		levels: "uf,cs,pe=[max8],pa", settings: "aggr_pe=sum", also: WaitCauses,
		note: "Wall time in sends, receives and their waits. Its division is estimated from the quickest calls of each size. " +
			"Below each call are the PEs that spent most in it, and the partners that they waited for."},
	{names: WaitCauses, title: "Causes of MPI Waiting by PE and Function", columns: "mw", levels: "to", view: true,
		note: "Each wait for a message is followed back, also through neighbours, to the PE whose extra work caused it. " +
			"Times are sums over the PEs that waited. With no extra work, ranks take turns or wait for a core."},
	{names: "critical_path", title: "Critical Path by Function and PE", columns: "cr%@0.95,cr", levels: "fu,pe=[max3]",
		settings: "aggr_pe=sum",
		note: "The chain of work, through messages, collectives and OpenMP teams, that the end of the run waited for. " +
			"Only what is on it can shorten the run. It holds no waiting; samples divide the time between calls."},
	{names: "mpi_callers", title: "MPI Message Stats by Caller", columns: messageColumns, levels: "fu,ca,pe=HIDE",
		note: messageNote},
	{names: "mpi_sm_callers", title: "MPI Sent Message Stats by Caller", columns: messageColumns, levels: "fu,ca,pe=HIDE",
		settings: "messages=sent", note: messageNote},
	{names: "mpi_coll_callers", title: "MPI Collective Message Stats by Caller", columns: messageColumns,
		levels: "fu,ca,pe=HIDE", settings: "messages=collective", note: messageNote},
	{names: "mpi_dest_bytes", title: "MPI Sent Message Bytes by Destination PE", columns: "mb%,mb,mc@", levels: "pe,de",
		settings: "messages=sent,aggr_pe=sum,sort_by_pe=yes", note: "Below each PE are the world ranks that it sent to."},
	{names: "mpi_dest_counts", title: "MPI Sent Message Counts by Destination PE", columns: "mc%,mc@,mS", levels: "pe,de",
		settings: "messages=sent,aggr_pe=sum,sort_by_pe=yes", note: "Below each PE are the world ranks that it sent to."},

	{names: "io", parts: "read_stats write_stats"},
	{names: "read_stats", title: "File Input Stats by Filename", columns: "rt,rb,rR,rd@,rC", levels: "fi,pe=HIDE"},
	{names: "write_stats", title: "File Output Stats by Filename", columns: "wt,wb,wR,wr@,wC", levels: "fi,pe=HIDE"},

	{names: "heap", title: "Heap Allocations by Caller", columns: "ab%@0.95,ab@,tr", levels: "fu,ca,pe=HIDE", note: callersNote},
	{names: "heap_hiwater", title: "Heap Memory at the High Water Mark, by Caller", columns: "pb%@0.95,pb", levels: "ca,pe=HIDE",
		settings: withSource, note: "Who held the heap at the moment when each process held the most."},
	{names: "heap_leaks", title: "Heap Leaks by Caller", columns: "lb%@0.95,lb,lk", levels: "ca,pe=HIDE", settings: withSource,
		note: "Memory that was still allocated at the end, whether or not the program could reach it."},
	{names: "heap_program", title: "Heap Usage by PE", columns: "ab,pb,lb,lk", levels: "pe=[mmm]", note: balanceNote},

	{names: "blocked", title: "Time off the CPU by Function, Call Site, and Cause", columns: "bl%@0.95,bl,bo",
		levels: "uf,cs,wc,pe=HIDE", also: "locks idle",
		note: "Wall time in which a thread did not run, summed over threads. The cause core is the wait for one."},
	{names: "locks", title: "Waits for Locks, and Who Held Them", columns: "bh%@0.95,bh", levels: "uf,cs,lh,pe=HIDE",
		note: "Below each place that waited are those that held the lock meanwhile. Times are summed over threads."},
	{names: "idle", title: "Idle Threads by Function and Call Site", columns: "bi%@0.95,bi", levels: "uf,cs,pe=HIDE",
		note: "These threads waited for work, or for a thread or a process whose own time is in the other tables."},

	{names: "program_time himem", title: "Wall Clock Time, Memory High Water Mark", columns: "pt,hm", levels: "pe=[mmm]",
		note: balanceNote, also: "program_usage"},
	{names: "program_usage", title: "CPU Time, Waiting, and Page Faults", columns: "ut,kt,bt,qt,pf,pF", levels: "pe=[mmm]",
		note: "User and system time are of all threads. " +
			"Blocked time and the wait for a core are the first thread's; -O blocked says where they arose."},
	{names: "events", title: "Sampled Events by Function and Line", columns: "ev%@0.95,ev,imb_ev%", levels: "gr,fu,so,li,pe=HIDE"},
	{names: "events_calltree", title: "Calltree View of Sampled Events", columns: "ev%@0.95,ev", levels: "ct,pe=HIDE"},
	{names: "hwpc", title: "Program HW Performance Counter Data", columns: "P", levels: "pe=HIDE", settings: "show_data=rows"},
	{names: "program_energy", title: "Program Energy and Power by Node", columns: "ep,em,ew", levels: "ni,pe=HIDE",
		settings: "aggr_pe=sum", note: "The meters cover whole nodes, with whatever else ran on them."},
	{names: "affinity", title: "Cores by PE and Thread", columns: "cp,qt,co,sh", levels: "ni,pe,th",
		settings: "sort_by_ni=yes,sort_by_pe=yes,sort_by_th=yes",
		note:     "Sharing marks busy threads that are confined to fewer cores than they need."},
	{names: "nids", title: "PEs by Node", columns: "pt,hm,nt", levels: "ni,pe", settings: "sort_by_ni=yes,sort_by_pe=yes"},
}, devicePresets)

// The choices for -O that the engine does not compute.
const (
	Advice    = "advice"
	RankOrder = "mpi_rank_order"
)

var analyses = []*Preset{
	{names: Advice, title: "Where the time went, the efficiencies, and what to fix first"},
	{names: RankOrder + " mpi_sm_rank_order", title: "A placement of ranks that cuts the traffic between nodes"},
}

// Analysis returns Advice or RankOrder for one of their names, and nothing for any other.
func Analysis(name string) string {
	if found, _ := find(analyses, func(p *Preset) string { return p.names }, name); found != nil {
		return found.Name()
	}
	return ""
}

// unusedPresets are CrayPat's, and mean nothing to Pat. A * ends a prefix.
var unusedPresets = strings.Fields(`acc_* mpi_hy_rank_order mesh_xyz nwpc hbm_*`)

// Name is the preset's first name.
func (p *Preset) Name() string { return firstWord(p.names) }

func findPreset(name string) (*Preset, []string) {
	return find(presets, func(p *Preset) string { return p.names }, name)
}

// Presets returns the tables that a name stands for, with those that follow them if there is room.
// A name that Pat knows but has no use for gives none.
func Presets(name string, room bool) ([]*Preset, error) {
	preset, names := findPreset(name)
	if preset == nil {
		for _, unused := range unusedPresets {
			if prefix, open := strings.CutSuffix(unused, "*"); name == unused || open && strings.HasPrefix(name, prefix) {
				return nil, nil
			}
		}
		return nil, word{name, "-O", name, 0}.unknown("report or option file", append(names, Advice, RankOrder))
	}
	tables, more := []*Preset{preset}, ""
	if preset.parts != "" {
		tables, more = nil, preset.parts
	} else if room {
		more = preset.also
	}
	for name := range strings.FieldsSeq(more) {
		part, _ := findPreset(name)
		tables = append(tables, part)
	}
	return tables, nil
}
