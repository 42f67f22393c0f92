// Package output writes a command's results to a path, so that a file there is
// either replaced whole or left as it was.
package output

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
)

// File is a destination. A regular file, or a new one, is written under another
// name in the same folder until Commit. Devices, pipes and open descriptors
// cannot be replaced, and are written directly.
type File struct {
	name string // as the user gave it
	open func() (*os.File, error)

	temporary, target string // empty when writing directly

	// inLine is held during a write that may leave a line unfinished.
	inLine sync.Mutex
	// lineFile is the file of such writes, once there has been one.
	lineFile atomic.Pointer[os.File]
	stopped  atomic.Bool
}

// Create prepares to write to path, following symbolic links. An existing file
// keeps its permissions; a new one gets perm, less the umask. Create does not
// block: a FIFO is opened by the first write.
func Create(path string, perm fs.FileMode) (*File, error) {
	f := &File{name: path}
	if err := f.prepare(perm); err != nil {
		return nil, f.failure(err)
	}
	return f, nil
}

// Stdout returns standard output as a destination.
func Stdout() *File {
	return &File{name: "standard output", open: opened(os.Stdout)}
}

func opened(file *os.File) func() (*os.File, error) {
	return func() (*os.File, error) { return file, nil }
}

func (f *File) prepare(perm fs.FileMode) error {
	old, err := os.Stat(f.name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	target, descriptor, err := resolve(f.name)
	switch {
	case err != nil:
		return err
	case old != nil && old.IsDir():
		return errors.New("it is a folder")
	case descriptor && Same(os.Stdout, old):
		f.open = opened(os.Stdout)
		return nil
	case descriptor || old != nil && !old.Mode().IsRegular():
		f.open = sync.OnceValues(func() (*os.File, error) { return os.OpenFile(f.name, os.O_WRONLY|os.O_APPEND, 0) })
		return nil
	case old != nil:
		// A rename would get past the file's write protection.
		probe, err := os.OpenFile(target, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		probe.Close()
		perm = 0o600
	}
	temporary := filepath.Join(filepath.Dir(target), ".partial-"+rand.Text())
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	f.open, f.temporary, f.target = opened(file), temporary, target
	if old != nil {
		keepOwner(file, old)
		// Only file systems without permissions refuse this.
		_ = file.Chmod(old.Mode().Perm())
	}
	return nil
}

// resolve follows links to the name that a file has or would get, unless they
// lead to an open descriptor, as /dev/stdout does. The caller has ruled out loops.
func resolve(path string) (target string, descriptor bool, err error) {
	for {
		dir, base := filepath.Split(path)
		if dir, err = filepath.EvalSymlinks(dir + "."); err != nil {
			return "", false, err
		}
		if dir == "/dev/fd" || strings.HasPrefix(dir, "/proc/") {
			return "", true, nil
		}
		target = filepath.Join(dir, base)
		if path, err = os.Readlink(target); err != nil {
			return target, false, nil // it is not a link
		}
		if !filepath.IsAbs(path) {
			path = dir + string(filepath.Separator) + path
		}
	}
}

// Same reports whether info, which may be nil, describes the open file.
func Same(file *os.File, info fs.FileInfo) bool {
	own, err := file.Stat()
	return err == nil && os.SameFile(own, info)
}

// Name returns the destination as the user gave it.
func (f *File) Name() string { return f.name }

// IsFile reports whether the results reach their place only at Commit.
func (f *File) IsFile() bool { return f.temporary != "" }

// Replaces reports whether Commit would put the results in place of the open file.
func (f *File) Replaces(file *os.File) bool {
	info, err := os.Stat(f.target)
	return err == nil && Same(file, info)
}

func (f *File) Write(p []byte) (int, error) {
	file, err := f.open()
	if err != nil {
		return 0, f.failure(err)
	}
	n, err := file.Write(p)
	return n, f.failure(err)
}

// Commit ends the writing, and puts a file in its place once it is on the disk.
func (f *File) Commit() error {
	file, err := f.open()
	switch {
	case err != nil || file == os.Stdout:
		return f.failure(err)
	case f.temporary == "":
		return f.failure(file.Close())
	}
	if err = file.Sync(); err == nil {
		err = file.Close()
	}
	if err == nil {
		err = os.Rename(f.temporary, f.target)
	}
	return f.failure(err)
}

// Discard removes what has not been committed. It may be called while another
// goroutine writes or commits.
func (f *File) Discard() {
	if f.temporary != "" {
		file, _ := f.open()
		file.Close()
		os.Remove(f.temporary)
	}
}

// failure names the user's path in place of the temporary one.
func (f *File) failure(err error) error {
	if err == nil {
		return nil
	}
	if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	return fmt.Errorf("cannot write %s: %w", f.name, err)
}
