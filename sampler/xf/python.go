package xf

import "pat/internal/python"

// The numbers of xf_python.h.
const (
	typeInterpreter      = 32
	typePythonCode       = 33
	KindPythonFrame Kind = 32
	LossPython           = 12
)

// interpreterRecord is struct xf_interpreter.
type interpreterRecord struct {
	Record  record
	Module  uint32
	IsRead  uint32
	Version [20]byte
}

// pythonCodeRecord is struct xf_python_code.
type pythonCodeRecord struct {
	Record                        record
	FirstLine                     uint32
	Key                           uint64
	NameSize, FileSize, TableSize uint32
	NameWidth, FileWidth          uint8
	Minor                         uint16
}

// Interpreter is the CPython that a process holds.
type Interpreter struct {
	Module          uint32
	IsRead          bool // its frames were
	Version, Folder string
}

func (p *parser) readInterpreter(data []byte) bool {
	r, folder := split[interpreterRecord](data)
	if r != nil {
		p.Interpreter = &Interpreter{r.Module, r.IsRead != 0, textOf(r.Version[:]), textOf(folder)}
	}
	return r != nil
}

func (p *parser) readPythonCode(data []byte) bool {
	key, code := DecodePythonCode(data)
	if p.PythonCodes == nil {
		p.PythonCodes = map[uint64]*python.Code{}
	}
	p.PythonCodes[key] = code
	return code != nil
}

// DecodePythonCode reads a struct xf_python_code, whose bytes the table goes on using. It gives nil for one that is cut short.
func DecodePythonCode(data []byte) (key uint64, code *python.Code) {
	r, rest := split[pythonCodeRecord](data)
	if r == nil || int(r.NameSize)+int(r.FileSize)+int(r.TableSize) > len(rest) {
		return 0, nil
	}
	name, file, table := rest[:r.NameSize], rest[r.NameSize:][:r.FileSize], rest[r.NameSize+r.FileSize:][:r.TableSize]
	return r.Key, &python.Code{Minor: int(r.Minor), Name: python.Text(name, int(r.NameWidth)),
		File: python.Text(file, int(r.FileWidth)), FirstLine: int(r.FirstLine), Table: table}
}
