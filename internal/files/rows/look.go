package rows

import (
	"bytes"
	"slices"
)

// look is what a line seems to be before the layout is known.
type look struct {
	separator byte
	fields    int
	// numbers counts the fields that are numbers, and nearly those and the ones
	// that were likely meant to be.
	numbers, nearly int
}

// look leaves out a remark that follows numbers. After words it is part of a title, as in "Batch #3".
func (f Format) look(text []byte) look {
	own := beforeRemark(text)
	if l := f.lookAtAll(own); len(own) == len(text) || l.isMostlyNumbers() {
		return l
	}
	return f.lookAtAll(text)
}

func (f Format) lookAtAll(text []byte) look {
	if len(f.Wanted()) == 1 && isSpacedExpression(text) {
		return look{separator: ' ', fields: 1, numbers: 1, nearly: 1}
	}
	fields, err := cells(text)
	if err != nil {
		fields, _ = cells(bytes.ReplaceAll(text, quote, nil))
	}
	l := look{separator: separatorOf(text), fields: len(fields)}
	for _, field := range fields {
		if f.isNumber(field) {
			l.numbers++
		}
		if f.isNearlyNumber(field) {
			l.nearly++
		}
	}
	return l
}

func (l look) isMostlyNumbers() bool { return 2*l.nearly > l.fields }

func (f Format) isNumber(field []byte) bool {
	digits, _, prefixed := bare(field)
	return len(digits) > 0 && firstBad(digits, f.Hex || prefixed) < 0 || isExpression(unquote(field))
}

func (f Format) isNearlyNumber(field []byte) bool {
	digits, _, _ := bare(field)
	beginsWithDigit := len(digits) > 0 && isDigit(digits[0])
	isHex := firstBad(digits, true) < 0 && (f.Hex || len(digits) > 1)
	return beginsWithDigit || isHex || 2*countDigits(field) > len(field) || isExpression(unquote(field))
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
	return line.Err != nil || !isComment(line.Text) && l.numbers >= len(f.Wanted()) && 2*l.numbers > l.fields
}

// carriesRow reports whether a line has a row's numbers among other words. To skip
// it as a title would move every result up a line. The numbers come first, as in
// "8051 from last week", or they have names, as in "n = 91" and "Fermat 2^32+1".
func (f Format) carriesRow(text []byte) bool {
	// A title may end in a year, a size or a count.
	const longestCount = 4
	all, width := words(withoutRemark(text)), len(f.Wanted())
	isWord := func(word []byte) bool { return countDigits(word) == 0 || !f.isNumber(word) }
	if len(all) >= width && !slices.ContainsFunc(all[:width], isWord) {
		return true
	}
	numbers := slices.DeleteFunc(slices.Clone(all), isWord)
	if len(numbers) < width || len(all)-len(numbers) > width {
		return false
	}
	return f.namesColumn(all) || slices.ContainsFunc(numbers, func(n []byte) bool { return len(n) > longestCount || hasOperator(n) })
}

// namesColumn reports whether one of some words is a name of a column that the file must have.
func (f Format) namesColumn(words [][]byte) bool {
	for i, places := range f.find(words, true) {
		if len(places) > 0 && f.Columns[i].Fixed == nil {
			return true
		}
	}
	return false
}
