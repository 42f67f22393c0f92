// Package rows reads lines, and rows of big numbers, as people save them.
package rows

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxLine is the length of the longest line, in bytes. Three numbers of the
// greatest size take under half of it.
const MaxLine = 2 << 20

// ErrLongLine is the Err of a line that is longer than MaxLine.
var ErrLongLine = fmt.Errorf("the line is over the limit of %d MiB", MaxLine>>20)

// Line is one line of input, without its ending.
type Line struct {
	// Number counts from 1, and counts blank lines too.
	Number int
	// Text is the caller's to keep. It is empty if Err is set.
	Text []byte
	// Err says why this line cannot be used. Later lines may be good.
	Err error
	// Growth is about how many more bytes Text would take with its expressions written out.
	Growth int
}

// Lines splits text at LF, CRLF or CR, in memory bounded by MaxLine. The text is
// UTF-8, or UTF-16 with a byte-order mark.
type Lines struct {
	// KeepBlank returns the lines that hold only white space, too.
	KeepBlank bool

	source   io.Reader
	block    []byte
	partial  []byte // the start of a line whose end has not been read
	number   int    // of that line
	skipping bool   // that line has been reported as too long
	afterCR  bool
	err      error
}

// NewLines returns a reader of r's lines.
func NewLines(r io.Reader) *Lines {
	return &Lines{
		source: transform.NewReader(bufio.NewReaderSize(r, 1<<16), unicode.BOMOverride(transform.Nop)),
		block:  make([]byte, 1<<16),
		number: 1,
	}
}

// Read returns the lines that have arrived, waiting for one if need be, or else
// an error, which is io.EOF at the end. A line that is too long is returned as
// soon as it passes the limit.
func (l *Lines) Read() ([]Line, error) {
	var lines []Line
	for len(lines) == 0 {
		if l.err != nil {
			return nil, l.err
		}
		var n int
		n, l.err = l.source.Read(l.block)
		lines = l.split(l.block[:n])
		if errors.Is(l.err, io.EOF) && len(l.partial) > 0 {
			lines = l.endLine(lines)
		}
	}
	return lines, nil
}

func (l *Lines) split(data []byte) (lines []Line) {
	for len(data) > 0 {
		if l.afterCR && data[0] == '\n' {
			l.afterCR, data = false, data[1:]
			continue
		}
		text, _, _ := bytes.Cut(data, []byte{'\n'})
		text, _, l.afterCR = bytes.Cut(text, []byte{'\r'})
		switch {
		case l.skipping:
		case len(l.partial)+len(text) > MaxLine:
			lines = append(lines, Line{Number: l.number, Err: ErrLongLine})
			l.partial, l.skipping = l.partial[:0], true
		default:
			l.partial = append(l.partial, text...)
		}
		if len(text) == len(data) {
			break
		}
		lines, data = l.endLine(lines), data[len(text)+1:]
	}
	return lines
}

func (l *Lines) endLine(lines []Line) []Line {
	if !l.skipping && (l.KeepBlank || len(bytes.TrimSpace(l.partial)) > 0) {
		lines = append(lines, Line{Number: l.number, Text: bytes.Clone(l.partial)})
	}
	l.partial, l.skipping = l.partial[:0], false
	l.number++
	return lines
}
