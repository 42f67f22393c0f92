package rows

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/big"
	"slices"
)

// Table reads rows of numbers. Read, which is quick, finds the rows in order;
// Parse, which is not, may then run on many at once.
type Table struct {
	format Format
	lines  unwrapper
	warn   func(line int, text string)

	layout     layout
	headerText []byte
	started    bool

	open Line // a row whose quoted field goes on in the next line
	err  error
}

// NewTable returns a reader of r's rows. Read calls warn for a line that it may
// have taken for the wrong thing, so no number is left out without a word.
func NewTable(r io.Reader, format Format, warn func(line int, text string)) *Table {
	return &Table{format: format, lines: unwrapper{source: NewLines(r)}, warn: warn}
}

// Read is [Lines.Read] for the lines that are rows, good or bad: it leaves out
// titles, the header, comments and empty rows.
func (t *Table) Read() ([]Line, error) {
	var rows []Line
	for len(rows) == 0 {
		if t.err != nil {
			return nil, t.err
		}
		var lines []Line
		if t.started {
			lines, t.err = t.lines.Read()
		} else {
			lines, t.err = t.start()
		}
		rows = lines[:0]
		for _, line := range lines {
			row, ok, err := t.row(line)
			if err != nil {
				t.err = err
				break
			} else if ok {
				row.Growth = t.format.growth(t.layout, row.Text)
				rows = append(rows, row)
			}
		}
		if errors.Is(t.err, io.EOF) && t.open.Text != nil {
			t.err = t.brokenQuote(errOpenQuote)
		}
	}
	return rows, nil
}

// Parse puts the numbers of a row that Read returned in row, one for each of the
// format's columns. It is safe for concurrent use, with Read too.
func (t *Table) Parse(text []byte, row []*big.Int) error { return t.format.parse(t.layout, text, row) }

// start settles the layout, and returns the lines that it has read beyond the
// header. They may come with the error that ended the input.
func (t *Table) start() ([]Line, error) {
	t.started = true
	if t.format.OnlyRows {
		t.layout = t.format.defaultLayout()
		return nil, nil
	}
	var first, rest []Line
	var readErr error
	for readErr == nil && len(first) < maxPreamble {
		if len(rest) == 0 {
			rest, readErr = t.lines.Read()
			continue
		}
		line := rest[0]
		rest = rest[1:]
		if line.Err == nil && isEmptyRow(line.Text) {
			continue
		}
		if isComment(line.Text) {
			if _, named, _ := t.format.header(line.Text); named == 0 {
				continue
			}
		}
		first = append(first, line)
		if t.format.isRow(line) {
			break
		}
	}
	rows, err := t.preamble(first)
	if err != nil {
		return nil, err
	}
	return append(rows, rest...), readErr
}

// row returns the row that line completes, if it does.
func (t *Table) row(line Line) (row Line, ok bool, err error) {
	switch {
	case t.open.Text != nil:
		return t.continueRow(line)
	case line.Err != nil:
		return line, true, nil
	case isComment(line.Text) || bytes.Equal(line.Text, t.headerText):
		return line, false, nil
	case t.layout.separator == 0:
		line.Text = withoutRemark(line.Text)
	}
	switch {
	case isEmptyRow(line.Text):
		return line, false, nil
	case !slices.ContainsFunc(line.Text, isDigit) && (!t.format.Hex || t.format.look(line.Text).numbers == 0):
		// Joined files repeat their header.
		if l, _, err := t.format.header(line.Text); err == nil && !l.equal(t.layout) {
			return line, false, problemf("run each table on its own", "line %d: a header changes the columns of the rows above it", line.Number)
		} else if err == nil {
			return line, false, nil
		}
	}
	if t.layout.separator != 0 && bytes.Contains(line.Text, quote) {
		if _, err := split(line.Text, t.layout.separator); errors.Is(err, errOpenQuote) {
			t.open = line
			return line, false, nil
		}
	}
	if t.layout.separator != 0 && isTotal(line.Text, t.layout.separator) {
		t.warn(line.Number, "looks like a total, and is taken as a row")
	}
	return line, true, nil
}

// continueRow adds a line to a field with line breaks in it, such as a note. A
// fault here ends the reading, since it may have swallowed any number of rows.
func (t *Table) continueRow(line Line) (row Line, ok bool, err error) {
	if line.Err != nil || len(t.open.Text)+len(line.Text) >= MaxLine {
		return line, false, t.brokenQuote(fmt.Errorf("a quote is not closed within the limit of %d MiB", MaxLine>>20))
	}
	t.open.Text = append(append(t.open.Text, '\n'), line.Text...)
	switch _, err := split(slices.Concat(quote, line.Text), t.layout.separator); {
	case errors.Is(err, errOpenQuote):
		return line, false, nil
	case err != nil:
		return line, false, t.brokenQuote(errOpenQuote)
	}
	row, t.open = t.open, Line{}
	return row, true, nil
}

func (t *Table) brokenQuote(err error) error { return fmt.Errorf("line %d: %w", t.open.Number, err) }

var totalLabels = []string{"total", "totals", "subtotal", "grand total", "sum", "average"}

// isTotal reports whether a row has the label that a spreadsheet gives its last.
func isTotal(text []byte, separator byte) bool {
	fields, _ := split(text, separator)
	return slices.ContainsFunc(fields, func(field []byte) bool {
		field = bytes.TrimRight(field, ": ")
		return slices.ContainsFunc(totalLabels, func(label string) bool { return bytes.EqualFold(field, []byte(label)) })
	})
}

func isEmptyRow(text []byte) bool { return len(trim(bytes.TrimLeft(text, ",;\t \""))) == 0 }
