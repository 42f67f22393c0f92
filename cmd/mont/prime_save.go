package main

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/montgpu/montgpu/montgomery/prime"
)

// saveFile is the file of --save. It is only ever appended to, in whole lines.
type saveFile struct {
	name string

	mu   sync.Mutex
	file *os.File
}

// is reports whether another name is the file's, which need not exist yet.
func (f *saveFile) is(other string) bool {
	if f.name == "" || other == "" {
		return false
	}
	own, _ := os.Stat(f.name)
	info, _ := os.Stat(other)
	return os.SameFile(own, info) || filepath.Clean(f.name) == filepath.Clean(other)
}

// open also ends the file's last line, if something else has left that open.
func (f *saveFile) open() (err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file, err = os.OpenFile(f.name, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o666); err != nil {
		return err
	}
	info, err := f.file.Stat()
	if err != nil || info.Size() == 0 {
		return err
	}
	var last [1]byte
	if _, err = f.file.ReadAt(last[:], info.Size()-1); err == nil && last[0] != '\n' {
		_, err = f.file.WriteString("\n")
	}
	return err
}

func (f *saveFile) append(residues []prime.Residue) error {
	var text []byte
	for _, r := range residues {
		text = fmt.Appendln(text, r)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	_, err := f.file.Write(text)
	return err
}

// Close waits for a write that has begun, and closes the file. So the process may then exit without cutting a line.
func (f *saveFile) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file == nil {
		return nil
	}
	return f.file.Close()
}
