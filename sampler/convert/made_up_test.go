package convert

// Made-up programs and runs, so that conversion is tested with no compiler and no runtime.

import (
	"cmp"
	"debug/elf"
	encoding "encoding/binary"
	"fmt"
	"hash/crc32"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pat/internal/experiment"
	"pat/internal/probe"
	"pat/internal/testkit"
	"pat/sampler/xf"
)

// Every function is: xor eax, eax; again: inc eax; cmp eax, edi; jl again; ret.
var functionCode = []byte{0x31, 0xc0, 0xff, 0xc0, 0x39, 0xf8, 0x7c, 0xfa, 0xc3}

const firstFunction, functionSize, loopOffset = 0x1000, 16, 2

// image is an ELF file. Its build id follows from its functions.
type image struct {
	path      string
	functions []string
	plan      uint64
}

func newImage(t *testing.T, name, functions string) *image {
	return (&image{path: filepath.Join(t.TempDir(), name), functions: strings.Fields(functions)}).write(nil)
}

// address takes a function's symbol, with "@loop" for the header of its loop.
func (im *image) address(name string) uint64 {
	name, inLoop := strings.CutSuffix(name, "@loop")
	switch index := slices.Index(im.functions, name); {
	case index < 0:
		return 0
	case inLoop:
		return uint64(firstFunction + index*functionSize + loopOffset)
	default:
		return uint64(firstFunction + index*functionSize)
	}
}

// sites counts a loop's trips in steps of 8.
func (im *image) sites(names string) (sites []probe.Site) {
	for name := range strings.FieldsSeq(names) {
		sites = append(sites, probe.Site{Address: im.address(name), Loop: strings.HasSuffix(name, "@loop"), Stride: 8})
	}
	return sites
}

func (im *image) traced(names string) *image {
	return im.write(&probe.Manifest{Plan: 1, Sites: im.sites(names)})
}

func (im *image) buildID() []byte {
	return encode(crc32.ChecksumIEEE(fmt.Append(nil, im.functions)), uint32(1))
}

func encode(parts ...any) (data []byte) {
	for _, part := range parts {
		data = testkit.Must(encoding.Append(data, encoding.LittleEndian, part))
	}
	return data
}

func (im *image) write(manifest *probe.Manifest) *image {
	const gnuBuildID = 3
	notes := encode([3]uint32{4, 8, gnuBuildID}, []byte("GNU\x00"), im.buildID())
	if manifest != nil {
		notes, im.plan = append(notes, testkit.Must(manifest.Notes())...), manifest.Plan
	}
	code, symbols, names := []byte{}, encode(elf.Sym64{}), []byte("\x00.text\x00")
	for _, name := range im.functions {
		symbols = append(symbols, encode(elf.Sym64{Name: uint32(len(names)), Info: elf.ST_INFO(elf.STB_GLOBAL, elf.STT_FUNC),
			Shndx: 1, Value: im.address(name), Size: uint64(len(functionCode))})...)
		names, code = append(names, name+"\x00"...), slices.Concat(code, functionCode, make([]byte, functionSize-len(functionCode)))
	}
	file, sections := make([]byte, firstFunction), []elf.Section64{{}}
	add := func(kind elf.SectionType, content []byte, s elf.Section64) elf.Section64 {
		s.Type, s.Off, s.Size, s.Addralign = uint32(kind), uint64(len(file)), uint64(len(content)), 4
		file, sections = slices.Concat(file, content, make([]byte, -len(content)&7)), append(sections, s)
		return s
	}
	text := add(elf.SHT_PROGBITS, code, elf.Section64{Name: 1, Addr: firstFunction, Flags: uint64(elf.SHF_ALLOC | elf.SHF_EXECINSTR)})
	add(elf.SHT_STRTAB, names, elf.Section64{})
	add(elf.SHT_SYMTAB, symbols, elf.Section64{Link: 2, Info: 1, Entsize: elf.Sym64Size})
	note := add(elf.SHT_NOTE, notes, elf.Section64{})
	copy(file, encode(
		elf.Header64{Ident: [16]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), 1}, Type: uint16(elf.ET_DYN),
			Machine: uint16(elf.EM_X86_64), Version: 1, Phoff: 64, Shoff: uint64(len(file)), Ehsize: 64, Phentsize: 56, Phnum: 2,
			Shentsize: 64, Shnum: uint16(len(sections)), Shstrndx: 2},
		elf.Prog64{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | elf.PF_X), Off: text.Off, Vaddr: text.Addr, Filesz: text.Size,
			Memsz: text.Size, Align: 0x1000},
		elf.Prog64{Type: uint32(elf.PT_NOTE), Off: note.Off, Filesz: note.Size, Align: 4}))
	write(filepath.Dir(im.path), filepath.Base(im.path), append(file, encode(sections)...))
	return im
}

// madeUpRun is one process. It exits after 1,000 ticks of a millisecond each, and a sample is 10 of them.
type madeUpRun struct {
	*xf.Writer
	images  []*image
	threads uint32
}

const firstTick, moduleSpacing = 5000, 1 << 20

// newRun takes the program first. The run is traced if that has a plan.
func newRun(images ...*image) *madeUpRun {
	r := &madeUpRun{images: images, Writer: xf.NewWriter(xf.Header{PID: 100, PECount: 1, Ending: xf.Exited, IntervalNs: 1e7,
		StartTicks: firstTick, LastTicks: firstTick + 1000, ElapsedNs: 1e9, UserNs: 1e9})}
	if images[0].plan != 0 {
		r.Flags = xf.Traced
	}
	for i, im := range images {
		bias := uint64(i+1) * moduleSpacing
		m := xf.ModuleRecord{Number: uint32(i + 1), Bias: bias, Start: bias, End: bias + moduleSpacing, Plan: im.plan}
		m.BuildIDSize = uint8(copy(m.BuildID[:], im.buildID()))
		r.Module(xf.Module{ModuleRecord: m, Path: im.path})
	}
	return r
}

func (r *madeUpRun) code(name string) uint64 {
	for i, im := range r.images {
		if address := im.address(name); address != 0 {
			return uint64(xf.NewCode(uint32(i+1), address))
		}
	}
	panic("no image holds " + name)
}

func (r *madeUpRun) label(text string) uint64 { return uint64(r.Text(xf.TextLabel, text)) }

// tip is a node, below which more can be added.
type tip struct {
	*madeUpRun
	thread, id xf.ID
}

// newThread adds one, and returns its root.
func (r *madeUpRun) newThread(t xf.ThreadRecord) tip {
	t.Number, r.threads = r.threads, r.threads+1
	return tip{r, r.Thread(t), 0}.node(xf.KindRoot, 0, 0, 0)
}

func (r *madeUpRun) root() tip { return r.newThread(xf.ThreadRecord{}) }

func (at tip) node(kind xf.Kind, key, detail uint64, values ...int64) tip {
	at.id = at.Node(at.thread, at.id, kind, key, detail, values...)
	return at
}

// frames adds a stack, with some samples at its end.
func (at tip) frames(names string, samples int64) tip {
	list := strings.Fields(names)
	for _, name := range list[:len(list)-1] {
		at = at.node(xf.KindFrame, at.code(name), 0, 0)
	}
	return at.node(xf.KindFrame, at.code(list[len(list)-1]), 0, samples)
}

func (at tip) site(index uint64, values ...int64) tip {
	return at.node(xf.KindSite, uint64(xf.NewCode(1, index)), 0, values...)
}

func (at tip) within(open tip, samples int64) tip {
	return at.node(xf.KindWithin, uint64(open.id), 0, samples)
}

func (at tip) call(name, group string, values ...int64) tip {
	return at.node(xf.KindCall, at.label(name), at.label(group), values...)
}

// counts gives the thread's exact calls of the program's first sites.
func (at tip) counts(calls ...int64) {
	slots := xf.Slots{SlotsRecord: xf.SlotsRecord{Module: 1}}
	for _, count := range calls {
		slots.Calls = append(slots.Calls, xf.Count(-count))
	}
	at.Slots(at.thread, slots)
}

// convertRuns takes the later processes of a rank for its children.
func convertRuns(t *testing.T, options Options, runs ...*madeUpRun) *experiment.Experiment {
	folder := t.TempDir()
	for i, r := range runs {
		name := fmt.Sprintf("pe.%d.xf", r.PE)
		if i > 0 && runs[i-1].PE == r.PE {
			name = fmt.Sprintf("pe.%d.%d.0.xf", r.PE, r.PID)
		}
		write(folder, name, r.Bytes())
	}
	return load(testkit.Must(index(testkit.Must(List(folder)), options)))
}

func (r *madeUpRun) convert(t *testing.T) *experiment.Experiment { return convertRuns(t, Options{}, r) }

var loopAddress = regexp.MustCompile(`\.1\.at\.0x\w+$|@0x\w+$`)

func pathTo(e *experiment.Experiment, id experiment.ContextID) string {
	c := e.Contexts[id]
	if id == experiment.Root {
		return ""
	}
	name := cmp.Or(loopAddress.ReplaceAllString(e.Name(c), ""), map[experiment.Kind]string{
		experiment.KindDetached: "counted", experiment.KindPeer: fmt.Sprint("to ", c.Ref), experiment.KindSize: fmt.Sprint("bin ", c.Ref),
		experiment.KindCommunicator: fmt.Sprint("ranks ", c.Ref)}[c.Kind])
	return pathTo(e, c.Parent) + "/" + name
}

// wantValues compares all values with lines of "process.thread path: metric amount, ...". A ~ marks an estimate.
func wantValues(t *testing.T, e *experiment.Experiment, want string) {
	t.Helper()
	type key struct {
		metric experiment.Metric
		mark   string
	}
	rows := map[string]map[key]int64{}
	for _, block := range e.Blocks {
		testkit.Must(0, block.Values(func(process int, values []experiment.Value) error {
			for _, v := range values {
				path, k := fmt.Sprintf("%d.%d %s", process, v.Thread, cmp.Or(pathTo(e, v.Context), "/")), key{metric: v.Metric}
				if rows[path] == nil {
					rows[path] = map[key]int64{}
				}
				if v.Estimated {
					k.mark = "~"
				}
				rows[path][k] += v.Amount
			}
			return nil
		}))
	}
	got := "\n"
	for _, path := range slices.Sorted(maps.Keys(rows)) {
		var cells []string
		for k, amount := range rows[path] {
			name, text := k.metric.Info().Name, fmt.Sprint(amount)
			if k.metric >= experiment.FirstCounter {
				name = e.Run.Counters[k.metric-experiment.FirstCounter]
			} else if k.metric.Info().Unit == experiment.Nanoseconds {
				text = time.Duration(amount).String()
			}
			cells = append(cells, name+" "+k.mark+text)
		}
		got += path + ": " + strings.Join(slices.Sorted(slices.Values(cells)), ", ") + "\n"
	}
	if got != want {
		t.Errorf("got%swant%s", got, want)
	}
}

// wantNotes takes a part of each note, in their order. A note reads "kind [PEs] text".
func wantNotes(t *testing.T, e *experiment.Experiment, parts ...string) {
	t.Helper()
	if !slices.EqualFunc(e.Notes, parts, func(n experiment.Note, part string) bool {
		return strings.Contains(fmt.Sprintf("%s %v %s", n.Kind, n.PEs, n.Text), part)
	}) {
		t.Errorf("the notes are %v, want %q", e.Notes, parts)
	}
}
