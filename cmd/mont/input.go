package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync/atomic"
)

// input is FILE, standard input, or numbers that were given as arguments.
type input struct {
	name string
	// size is the length of a regular file, and otherwise -1.
	size int64

	// If arguments is set, there is no file.
	arguments io.Reader
	file      *os.File
	info      fs.FileInfo
	read      atomic.Int64
}

func openInput(args []string) (in *input, err error) {
	in = &input{name: "standard input", size: -1, file: os.Stdin}
	if len(args) > 0 && args[0] != "-" {
		in.name = args[0]
		if in.file, err = os.Open(in.name); err != nil {
			return nil, in.failure(err)
		}
	}
	if in.info, err = in.file.Stat(); err == nil && in.info.Mode().IsRegular() {
		in.size = in.info.Size()
	}
	return in, nil
}

func (in *input) Read(p []byte) (int, error) {
	if in.arguments != nil {
		return in.arguments.Read(p)
	}
	n, err := in.file.Read(p)
	in.read.Add(int64(n))
	if err != nil && !errors.Is(err, io.EOF) {
		err = in.failure(err)
	}
	return n, err
}

func (in *input) failure(err error) error {
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		err = path.Err
	}
	return fmt.Errorf("cannot read %s: %w", in.name, err)
}

// openBeside opens a file that a flag names, which the results must not replace.
func openBeside(s *session, flag, path string) (*input, error) {
	in, err := openInput([]string{path})
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", flag, err)
	case in.file == s.in.file:
		return nil, usagef("%s and the items cannot both come from standard input", flag)
	case s.out.Replaces(in.file):
		in.file.Close()
		return nil, usagef("-o would replace %s, the file of %s", path, flag)
	}
	return in, nil
}

// readBeside reads such a file, up to one byte past the limit.
func readBeside(s *session, flag, path string, limit int64) ([]byte, error) {
	in, err := openBeside(s, flag, path)
	if err != nil {
		return nil, err
	}
	defer in.file.Close()
	return io.ReadAll(io.LimitReader(in, limit+1))
}
