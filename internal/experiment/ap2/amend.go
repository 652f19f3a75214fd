package ap2

import (
	"archive/zip"
	"encoding/json"
	"io"

	"pat/internal/experiment"
)

// WithCeilings copies a file that Read has accepted, with other ceilings. They are measured after conversion, and a copy
// costs far less than converting again. What a later release added is kept.
func WithCeilings(w io.Writer, r io.ReaderAt, size int64, ceilings *experiment.Ceilings) error {
	contents, err := zip.NewReader(r, size)
	if err != nil {
		return err
	}
	writer := NewWriter(w)
	for _, file := range contents.File {
		if file.Name != runMember {
			err = writer.archive.Copy(file)
		} else {
			err = (&archive{members: map[string]*zip.File{runMember: file}}).with(runMember, func(data []byte) error {
				if data, err = withField(data, ceilings, "Run", "Ceilings"); err != nil {
					return err
				}
				return writer.put(runMember, compressDocument(data, 0))
			})
		}
		if err != nil {
			return err
		}
	}
	return writer.archive.Close()
}

// withField sets the field at a path of a JSON object.
func withField(object []byte, value any, path ...string) (_ []byte, err error) {
	if len(path) == 0 {
		return json.Marshal(value)
	}
	var fields map[string]json.RawMessage
	if err = json.Unmarshal(object, &fields); err != nil || fields == nil {
		return object, err
	}
	if fields[path[0]], err = withField(fields[path[0]], value, path[1:]...); err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}
