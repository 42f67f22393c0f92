package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/montgpu/montgpu/internal/files/output"
	"github.com/montgpu/montgpu/montgomery/prime"
)

// saveFile is the file of --save, if it has been opened. It is only ever appended to, in whole lines.
type saveFile struct{ file *os.File }

// open also ends the file's last line, if something else has left that open.
func (f *saveFile) open(name string) (err error) {
	f.file, err = os.OpenFile(name, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	info, err := f.file.Stat()
	if err != nil || info.Size() == 0 {
		return err
	}
	var last [1]byte
	_, err = f.file.ReadAt(last[:], info.Size()-1)
	if err == nil && last[0] != '\n' {
		_, err = f.file.WriteString("\n")
	}
	return err
}

// append takes back a line that it could write only in part, as on a full disk.
func (f *saveFile) append(residues []prime.Residue) error {
	var text []byte
	for _, r := range residues {
		text = fmt.Appendln(text, r)
	}
	written, err := f.file.Write(text)
	partial := written - (bytes.LastIndexByte(text[:written], '\n') + 1)
	if partial == 0 {
		return err
	}
	end, undoErr := f.file.Seek(0, io.SeekCurrent)
	if undoErr == nil {
		undoErr = f.file.Truncate(end - int64(partial))
	}
	return errors.Join(err, undoErr)
}

// sync puts the lines on the disk. It ignores an error, since a pipe gives one.
func (f *saveFile) sync() {
	if f.file != nil {
		_ = f.file.Sync()
	}
}

func (f *saveFile) close() error {
	if f.file == nil {
		return nil
	}
	f.sync()
	return f.file.Close()
}

// restoreCheckpoint sets a run of so many numbers to where the file of --checkpoint has it, unless that is missing or empty.
func restoreCheckpoint(s *session, name string, run *prime.ECMRun, numbers int) error {
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is no regular file, so it cannot keep a checkpoint", name)
	}
	text, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(text) == 0 {
		return nil
	} else if err != nil {
		return err
	}
	if err := run.Restore(text); err != nil {
		return withHint(fmt.Errorf("%s: %w", name, err), "the file was left as it was; to begin a new run, give --checkpoint another")
	}
	for i := range numbers {
		if _, ended := run.Result(i); !ended {
			s.warn("going on from %s", name)
			return nil
		}
	}
	s.warn("the run in %s has ended, so these are its results; more --curves would take it on", name)
	return nil
}

// writeCheckpoint replaces the file whole, or leaves it as it was.
func writeCheckpoint(name string, run *prime.ECMRun) error {
	text, err := run.Checkpoint()
	if err != nil {
		return err
	}
	file, err := output.Create(name, 0o666)
	if err != nil {
		return err
	}
	defer file.Discard()
	if _, err := file.Write(text); err != nil {
		return err
	}
	return file.Commit()
}
