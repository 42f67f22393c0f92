package rows

import (
	"bytes"
	"fmt"
	"math/big"
	"slices"
	"strings"
)

// maxPreamble is how many lines are searched for a header.
const maxPreamble = 32

const skippedTitle = "skipped as a title"

// preamble takes the first lines of a file, up to one that isRow if there is
// one, and returns the layout and the lines that are rows, good or bad.
func (t *Table) preamble(lines []Line) ([]Line, error) {
	f := t.format
	for _, line := range lines {
		if bytes.IndexByte(line.Text, 0) >= 0 {
			return nil, problemf("save it as CSV or as plain text, in UTF-8", "line %d: the input is not text: it holds zero bytes", line.Number)
		}
	}
	at := f.findHeader(lines)
	if at < 0 {
		t.layout = f.defaultLayout()
		return t.dropTitles(lines)
	}
	header := lines[at]
	if f.isRow(header) {
		return nil, problemf("name the columns in full, or write 0x before the numbers", "line %d could be a header or a row of hex numbers", header.Number)
	}
	t.layout, _, _ = f.header(header.Text)
	t.headerText = header.Text

	var rows []Line
	for _, above := range lines[:at] {
		switch l := f.look(above.Text); {
		case isComment(above.Text):
		case l.fields > 1 && l.fields >= len(t.layout.places) && l.isMostlyNumbers():
			rows = append(rows, Line{Number: above.Number, Err: fmt.Errorf("the row stands above the header, which is on line %d", header.Number)})
		case l.numbers > 0 || countDigits(above.Text) > 0:
			t.warn(above.Number, skippedTitle)
		}
	}
	if f.holdsNumber(header.Text) {
		t.warn(header.Number, "taken as the header, though it holds a number")
	}
	return append(rows, lines[at+1:]...), nil
}

// findHeader returns the index of the last line that names the columns, or -1.
// A line such as "p,7" names one too, but is no header if it is a row under an earlier one.
func (f Format) findHeader(lines []Line) int {
	doubtful := -1
	for i, line := range slices.Backward(lines) {
		l, _, err := f.header(line.Text)
		switch {
		case err != nil || isComment(line.Text) && l.separator == ' ':
		case !f.holdsNumber(line.Text):
			if doubtful < 0 || f.parse(l, lines[doubtful].Text, make([]*big.Int, len(f.Columns))) == nil {
				return i
			}
			return doubtful
		case doubtful < 0 && i < len(lines)-1 && label(line.Text) == nil:
			doubtful = i
		}
	}
	return doubtful
}

// holdsNumber reports whether a word of the line is a number, or nearly one. Hex
// letters that could as well be a name, such as "e" or "dec", need a label to count.
func (f Format) holdsNumber(text []byte) bool {
	const longestName = 7
	for _, word := range words(beforeRemark(text)) {
		if isDigit(word[0]) && 2*countDigits(word) >= len(word) {
			return true
		}
		if f.isNumber(word) && (len(word) > longestName || countDigits(word) > 0 || label(text) != nil) {
			return true
		}
	}
	return false
}

func words(text []byte) [][]byte {
	return bytes.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t,;:=", r) })
}

// dropTitles returns the lines from the first that may be a row, when there is no header.
func (t *Table) dropTitles(lines []Line) ([]Line, error) {
	var titles []Line
	for i := range lines {
		line := t.format.openingLine(lines, i)
		switch {
		case line.isFaultyHeader():
			return nil, fmt.Errorf("line %d: %w", line.Number, line.headerErr)
		case line.isRemark():
		case line.isTitle():
			titles = append(titles, line.Line)
		case line.mayHaveTitles():
			for _, title := range titles {
				t.warn(title.Number, skippedTitle)
			}
			return lines[i:], nil
		default:
			return lines, nil
		}
	}
	return titles, nil
}

// openingLine is one of the first lines of a file that has no header, beside the last of them.
type openingLine struct {
	Line
	look
	format Format
	// named counts the columns that it names, and headerErr says why it is no header all the same.
	named     int
	headerErr error

	isLast        bool
	lastSeparator byte
}

func (f Format) openingLine(lines []Line, i int) openingLine {
	last := len(lines) - 1
	l := openingLine{Line: lines[i], look: f.look(lines[i].Text), format: f, isLast: i == last, lastSeparator: f.look(lines[last].Text).separator}
	_, l.named, l.headerErr = f.header(l.Text)
	return l
}

func (l openingLine) isRemark() bool { return l.Err == nil && isEmptyRow(withoutRemark(l.Text)) }

func (l openingLine) isDelimited() bool { return l.separator != ' ' && l.fields > 1 }

// hasRowsShape reports whether it has a field for each column, with the separator of the rows below it.
func (l openingLine) hasRowsShape() bool {
	width := len(l.format.Wanted())
	if l.isDelimited() {
		return l.fields >= width
	}
	return l.fields == width && (width == 1 || l.separator == l.lastSeparator)
}

// isSurelyRow reports whether it is a row, good or bad, whatever names it has.
func (l openingLine) isSurelyRow() bool {
	return l.format.isRow(l.Line) || l.hasRowsShape() && label(l.Text) != nil || l.format.carriesRow(l.Text)
}

func (l openingLine) isFaultyHeader() bool {
	switch {
	case l.isRemark():
		names, _ := cells(uncommented(l.Text))
		return l.named > 1 && l.named == len(names)
	case l.isSurelyRow():
		return false
	case l.numbers == 0 && l.named > 0 && (l.hasRowsShape() || l.isDelimited()):
		return true
	case l.numbers == 0 && l.named > 1 && l.separator == l.lastSeparator:
		return true
	}
	// It has only words, one above each column.
	return l.nearly == 0 && l.hasRowsShape() && (l.isDelimited() || l.fields == 1) && !l.isLast
}

func (l openingLine) isTitle() bool {
	resemblesRow := l.isMostlyNumbers() || l.nearly > 0 && l.hasRowsShape()
	return !l.isSurelyRow() && !resemblesRow && !l.isLast
}

// mayHaveTitles reports whether it is enough of a row for the lines above it to be its titles, and not rows like it.
func (l openingLine) mayHaveTitles() bool {
	return l.format.isRow(l.Line) || l.nearly > 0 && label(l.Text) == nil
}
