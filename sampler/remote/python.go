// The frames of a CPython in another process. The runtime's lib/python reads the same fields, of its own thread.

package remote

import (
	"debug/elf"
	"io"
	"slices"
	"strconv"
	"sync"

	"pat/internal/python"
	"pat/internal/tables"
)

// PythonFrame is a call of a Python function.
type PythonFrame struct {
	Code   *python.Code
	Offset int // in its bytecode
	Host   int // the index of the native frame that runs it, or their count if that is not among them
}

// layout is a row of python.def.
type layout struct {
	minor                                      int
	linking                                    string
	top, cframeTop, cframeOuter                uint64
	caller, code, instruction, owner           uint64
	name, file, firstLine, lineTable, codeSize uint64
	asciiText, otherText                       uint64
	interpreters, nextInterpreter, threads     uint64
	threadID                                   uint64
}

var layouts = sync.OnceValue(func() map[int]*layout {
	all := map[int]*layout{}
	for _, row := range tables.Rows("python.def", "PYTHON") {
		l := &layout{linking: row[1]}
		for i, field := range []*uint64{&l.top, &l.cframeTop, &l.cframeOuter, &l.caller, &l.code, &l.instruction, &l.owner,
			&l.name, &l.file, &l.firstLine, &l.lineTable, &l.codeSize, &l.asciiText, &l.otherText,
			&l.interpreters, &l.nextInterpreter, &l.threads, &l.threadID} {
			*field, _ = strconv.ParseUint(row[2+i], 10, 64)
		}
		l.minor, _ = strconv.Atoi(row[0])
		all[l.minor] = l
	}
	return all
})

// The offsets that all versions share.
var common = sync.OnceValue(func() map[string]uint64 {
	all := map[string]uint64{}
	for _, row := range tables.Rows("python.def", "define") {
		all[row[0]], _ = strconv.ParseUint(row[1], 10, 64)
	}
	return all
})

const evaluatorName = "_PyEval_EvalFrameDefault"

// readPythonSymbols is empty for a module that holds no interpreter.
func (m *Module) readPythonSymbols() map[string]uint64 {
	found := map[string]uint64{}
	symbols, _ := m.File.Image.File.DynamicSymbols()
	for _, s := range symbols {
		if s.Section != elf.SHN_UNDEF && python.IsRoutine(s.Name) {
			found[s.Name] = s.Value
		}
	}
	if found[evaluatorName] == 0 {
		return nil
	}
	return found
}

// HoldsPython says whether the interpreter is in a module.
func (m *Module) HoldsPython() bool { return m != nil && m.File != nil && m.pythonSymbols() != nil }

// interpreter is the CPython of a process, for one snapshot.
type interpreter struct {
	*layout // nil for an unknown version or build
	memory  io.ReaderAt
	runtime uint64
	states  map[int][]uint64
	codes   map[uint64]*python.Code // of the thread that stands still, whose frames keep them alive
}

// findInterpreter returns nil unless the stack has a frame of one.
func (s *Space) findInterpreter(stack Stack, memory io.ReaderAt) *interpreter {
	at := slices.IndexFunc(stack.Frames, func(f Frame) bool { return f.Module.HoldsPython() })
	if at < 0 {
		return nil
	}
	module := stack.Frames[at].Module
	start := s.ranges[slices.IndexFunc(s.ranges, func(r codeRange) bool { return r.module == module })].Start
	symbols, bias := module.pythonSymbols(), start-uint64(s.Locate(start).Address)
	p := &interpreter{memory: memory, runtime: bias + symbols["_PyRuntime"]}
	switch { // before 3.11 only its newest functions tell the version
	case symbols["Py_Version"] != 0:
		p.layout = layouts()[int(p.word(bias+symbols["Py_Version"])>>16&0xff)]
	case symbols["Py_NewRef"] != 0:
		p.layout = layouts()[10]
	case symbols["PyFrame_GetCode"] != 0:
		p.layout = layouts()[9]
	}
	if p.layout == nil || p.word(bias+symbols["PyCode_Type"]+common()["PYTHON_TYPE_SIZE"]) != p.codeSize {
		return &interpreter{}
	}
	p.states = p.listStates()
	return p
}

// addTo gives a thread that stands still its Python frames.
func (p *interpreter) addTo(thread *Thread) {
	if thread.HasUnreadPython = p.layout == nil; !thread.HasUnreadPython {
		thread.Python = p.framesOf(thread.ID, thread.Stack)
	}
}

// word gives 0 where there is no memory.
func (p *interpreter) word(address uint64) uint64 {
	word, _ := readWord(p.memory, address)
	return word
}

// listStates returns those of each thread, which has one for each interpreter that it has entered.
func (p *interpreter) listStates() map[int][]uint64 {
	list := func(field uint64) uint64 {
		if p.minor >= 13 {
			return p.word(p.runtime + field)
		}
		return field
	}
	// The lists may change meanwhile, since the other threads run.
	states, seen := map[int][]uint64{}, map[uint64]bool{0: true}
	for in := p.word(p.runtime + list(p.interpreters)); !seen[in]; in = p.word(in + list(p.nextInterpreter)) {
		seen[in] = true
		for state := p.word(in + list(p.threads)); !seen[state]; state = p.word(state + common()["PYTHON_NEXT_THREAD"]) {
			id := p.ownerOf(state)
			states[id], seen[state] = append(states[id], state), true
		}
	}
	return states
}

func (p *interpreter) ownerOf(state uint64) int {
	return int(int32(p.word(p.word(state+p.threadID) + threadIDOffset)))
}

func (p *interpreter) innermost(state uint64) (frame, cframe uint64) {
	if p.cframeOuter == 0 {
		return p.word(state + p.top), 0
	}
	cframe = p.word(state + p.top)
	return p.word(cframe + p.cframeTop), cframe
}

// framesOf returns them innermost first.
func (p *interpreter) framesOf(id int, stack Stack) (frames []PythonFrame) {
	var frame, cframe uint64
	for _, state := range p.states[id] {
		if frame == 0 && p.ownerOf(state) == id {
			frame, cframe = p.innermost(state)
		}
	}
	p.codes = map[uint64]*python.Code{}
	runs := 0 // calls of the evaluator that have been passed
	for steps := 0; frame != 0 && steps < maxFrames; steps++ {
		caller := p.word(frame + p.caller)
		isLast := p.linking == "COUNTED" || p.linking == "MARKED" && p.word(frame+p.owner)&0xff >= common()["PYTHON_MARKER_OWNER"]
		if p.linking != "MARKED" || !isLast {
			found := p.frameAt(frame)
			if found.Host = runs; found.Code == nil {
				return nil
			}
			frames = append(frames, found)
		}
		if outer := p.word(cframe + p.cframeOuter); p.linking == "CFRAME" && caller == p.word(outer+p.cframeTop) {
			isLast, cframe = true, outer
		}
		if frame = caller; isLast {
			runs++
		}
	}
	hosts := evaluatorsOf(stack)
	if stack.Cut == Whole && len(hosts) == runs+1 { // the innermost is beginning or ending
		hosts = hosts[1:]
	}
	hosts = append(hosts, len(stack.Frames))
	for i := range frames {
		frames[i].Host = hosts[min(frames[i].Host, len(hosts)-1)]
	}
	return frames
}

func evaluatorsOf(stack Stack) (indexes []int) {
	for i, f := range stack.Frames {
		if f.Module.HoldsPython() {
			if function, _ := f.Module.File.FunctionAt(f.Address); function != nil && function.Symbol == evaluatorName {
				indexes = append(indexes, i)
			}
		}
	}
	return indexes
}

// frameAt gives no code for a frame that is half built.
func (p *interpreter) frameAt(frame uint64) PythonFrame {
	const tagBits = 3
	code, instruction := p.word(frame+p.code)&^tagBits, p.word(frame+p.instruction)
	if p.codes[code] == nil && p.word(p.word(code+common()["PYTHON_TYPE"])+common()["PYTHON_TYPE_SIZE"]) == p.codeSize {
		p.codes[code] = &python.Code{Minor: p.minor, Name: p.text(p.word(code + p.name)), File: p.text(p.word(code + p.file)),
			FirstLine: int(int32(p.word(code + p.firstLine))), Table: p.content(p.word(code+p.lineTable), common()["PYTHON_BYTES"], 1)}
	}
	offset := int(instruction - code - p.codeSize)
	if p.linking == "COUNTED" {
		offset = int(int32(instruction)) * map[int]int{9: 1, 10: 2}[p.minor]
	}
	return PythonFrame{Code: p.codes[code], Offset: max(offset, 0)}
}

func (p *interpreter) text(object uint64) string {
	const isASCII = 1 << 6
	state, start := p.word(object+common()["PYTHON_STRING_STATE"]), p.otherText
	if state&isASCII != 0 {
		start = p.asciiText
	}
	width := state >> 2 & 7
	return python.Text(p.content(object, start, width), int(width))
}

func (p *interpreter) content(object, start, width uint64) []byte {
	const longest = 4 << 20
	data := make([]byte, min(p.word(object+common()["PYTHON_LENGTH"]), longest)*width)
	count, _ := p.memory.ReadAt(data, int64(object+start))
	return data[:count]
}
