package sampler

import "pat/sampler/internal/convert"

// RawFiles is the raw files of one run, which it can convert to an index.
type RawFiles = convert.Files

// ConvertOptions steer a conversion.
type ConvertOptions = convert.Options

// ListRawFiles finds the raw files in a folder, such as an experiment directory's xf-files.
func ListRawFiles(folder string) (*RawFiles, error) { return convert.List(folder) }

// OneRawFile stands for one raw file of any name, as a run of that process alone.
func OneRawFile(path string) (*RawFiles, error) { return convert.Single(path) }
