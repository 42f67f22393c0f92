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

// look is what a line seems to be before the layout is known.
type look struct {
	separator byte
	fields    int
	// numbers counts the fields that are numbers, and nearly those and the ones
	// that were likely meant to be.
	numbers, nearly int
}

func (f Format) look(text []byte) look {
	fields, err := cells(text)
	if err != nil {
		fields, _ = cells(bytes.ReplaceAll(text, quote, nil))
	}
	l := look{separator: separatorOf(text), fields: len(fields)}
	for _, field := range fields {
		if isExpression(unquote(field)) {
			l.numbers++
			l.nearly++
			continue
		}
		digits, _, prefixed := bare(field)
		if len(digits) > 0 && firstBad(digits, f.Hex || prefixed) < 0 {
			l.numbers++
		}
		if len(digits) > 0 && (isDigit(digits[0]) || firstBad(digits, true) < 0 && len(digits) > 1) ||
			f.Hex && firstBad(digits, true) < 0 || 2*countDigits(field) > len(field) {
			l.nearly++
		}
	}
	return l
}

func countDigits(text []byte) (n int) {
	for _, c := range text {
		if isDigit(c) {
			n++
		}
	}
	return n
}

// isRow reports whether a line is beyond doubt a row, good or bad, so that the
// header can only be above it.
func (f Format) isRow(line Line) bool {
	l := f.look(line.Text)
	return line.Err != nil || !isComment(line.Text) && l.numbers >= len(f.wanted()) && 2*l.numbers > l.fields
}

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
		case l.fields > 1 && l.fields >= len(t.layout.places) && 2*l.nearly > l.fields:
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
	for word := range bytes.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(" \t,;:=", r) }) {
		if isDigit(word[0]) && 2*countDigits(word) >= len(word) {
			return true
		}
		if f.look(word).numbers > 0 && (len(word) > longestName || countDigits(word) > 0 || label(text) != nil) {
			return true
		}
	}
	return false
}

// dropTitles returns the lines from the first that may be a row, when there is
// no header. Text that has the shape of the rows below it is never a title.
func (t *Table) dropTitles(lines []Line) ([]Line, error) {
	f, width := t.format, t.layout.width
	var titles []Line
	for i, line := range lines {
		l, last := f.look(line.Text), f.look(lines[len(lines)-1].Text)
		_, named, headerErr := f.header(line.Text)
		delimited := l.separator != ' ' && l.fields > 1
		shaped := l.fields == width && (width == 1 || l.separator == last.separator) || delimited && l.fields >= width
		switch {
		case isComment(line.Text):
			if named > 1 && named == l.fields { // a header all the same, and a faulty one
				return nil, fmt.Errorf("line %d: %w", line.Number, headerErr)
			}
			continue
		case f.isRow(line), shaped && label(line.Text) != nil:
		case l.numbers == 0 && named > 0 && (shaped || delimited || named > 1 && l.separator == last.separator),
			l.nearly == 0 && shaped && (delimited || width == 1) && i < len(lines)-1:
			return nil, fmt.Errorf("line %d: %w", line.Number, headerErr)
		case 2*l.nearly > l.fields, l.nearly > 0 && shaped, i == len(lines)-1:
		default:
			titles = append(titles, line)
			continue
		}
		if l.nearly == 0 && line.Err == nil || label(line.Text) != nil && !f.isRow(line) { // there is no row for them to be titles of
			return lines, nil
		}
		for _, title := range titles {
			t.warn(title.Number, skippedTitle)
		}
		return lines[i:], nil
	}
	return titles, nil
}
