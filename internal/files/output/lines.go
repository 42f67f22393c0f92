package output

import (
	"bytes"
	"io/fs"
	"os"
)

// pieceSize is how much WriteLines writes at a time, unless one line is longer.
const pieceSize = 4096

// WriteLines writes text that ends with a line feed. A process that calls Stop
// before it exits leaves only whole lines, however slow their reader is.
func (f *File) WriteLines(text []byte) error {
	file, err := f.open()
	if err != nil {
		return f.failure(err)
	}
	info, err := file.Stat()
	isPipe := err == nil && info.Mode()&fs.ModeNamedPipe != 0
	isRegular := err == nil && info.Mode().IsRegular()
	for len(text) > 0 {
		piece := text
		if !isRegular { // a disk keeps no writer waiting
			piece = firstLines(text)
		}
		if isPipe && len(piece) <= atomicWrite {
			_, err = file.Write(piece)
		} else {
			err = f.writeWhole(file, piece)
		}
		if err != nil {
			return f.failure(err)
		}
		text = text[len(piece):]
	}
	return nil
}

// firstLines returns as many lines as fit a piece, and at least one.
func firstLines(text []byte) []byte {
	if end := bytes.LastIndexByte(text[:min(len(text), pieceSize)], '\n'); end >= 0 {
		return text[:end+1]
	}
	if end := bytes.IndexByte(text, '\n'); end >= 0 {
		return text[:end+1]
	}
	return text
}

func (f *File) writeWhole(file *os.File, piece []byte) error {
	f.lineFile.Store(file)
	f.inLine.Lock()
	defer f.inLine.Unlock()
	if f.stopped.Load() {
		return os.ErrClosed
	}
	_, err := file.Write(piece)
	return err
}

// Stop waits for the end of any line that WriteLines has begun, and keeps it from
// beginning one that the process's exit could cut.
func (f *File) Stop() {
	f.stopped.Store(true)
	if file := f.lineFile.Load(); file != nil {
		makeRoom(file)
	}
	f.inLine.Lock()
	defer f.inLine.Unlock()
}
