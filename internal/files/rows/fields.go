package rows

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"unicode"
)

// maxFields is the width of the widest spreadsheet.
const maxFields = 16384

var (
	errOpenQuote  = errors.New("a quote is never closed")
	errAfterQuote = errors.New("text follows a closing quote")
	errManyFields = fmt.Errorf("the row is over the limit of %d fields", maxFields)

	quote = []byte{'"'}
)

// trim takes off white space, and the invisible marks that pasting or joining
// files leaves behind.
func trim(text []byte) []byte { return bytes.TrimFunc(text, isBlank) }

func isBlank(r rune) bool { return unicode.IsSpace(r) || r > 0xff && unicode.Is(unicode.Cf, r) }

// separatorOf returns the byte that stands between a row's fields: a space for
// any run of blanks. A comma ranks below a semicolon and a tab, since with those
// it may be part of a number.
func separatorOf(text []byte) byte {
	var comma, tab, commaThenTab, quoted bool
	for part := range bytes.SplitSeq(trim(text), quote) {
		if !quoted {
			if bytes.IndexByte(part, ';') >= 0 {
				return ';'
			}
			comma = comma || bytes.IndexByte(part, ',') >= 0
			tab = tab || bytes.IndexByte(part, '\t') >= 0
			commaThenTab = commaThenTab || tab && bytes.Contains(part, []byte(",\t"))
		}
		quoted = !quoted
	}
	switch {
	case tab && !commaThenTab:
		return '\t'
	case comma:
		return ','
	}
	return ' '
}

// split returns a row's fields, trimmed and out of their quotes, without the
// empty ones at the end. After an error it returns those before the fault.
func split(text []byte, separator byte) ([][]byte, error) {
	fields := make([][]byte, 0, 4)
	for more := true; more; {
		if separator == ' ' {
			text = trim(text)
		}
		end := fieldEnd(text, separator)
		field := trim(text[:end])
		if bytes.HasPrefix(field, quote) {
			text = text[bytes.IndexByte(text, '"')+1:]
			closing := closingQuote(text)
			if closing < 0 {
				return fields, errOpenQuote
			}
			field, text = trim(text[:closing]), text[closing+1:]
			end = fieldEnd(text, separator)
			if len(trim(text[:end])) > 0 {
				return fields, errAfterQuote
			}
		}
		if len(fields) == maxFields {
			return fields, errManyFields
		}
		fields = append(fields, field)
		more = end < len(text)
		if more {
			text = text[end+1:]
		}
	}
	for len(fields) > 0 && isEmpty(fields[len(fields)-1]) {
		fields = fields[:len(fields)-1]
	}
	return fields, nil
}

func fieldEnd(text []byte, separator byte) int {
	end := bytes.IndexByte(text, separator)
	if end < 0 {
		end = len(text)
	}
	if separator == ' ' {
		if tab := bytes.IndexByte(text[:end], '\t'); tab >= 0 {
			return tab
		}
	}
	return end
}

// closingQuote returns the index of the first quote that is not doubled, or -1.
func closingQuote(text []byte) int {
	for at := 0; ; at += 2 {
		next := bytes.IndexByte(text[at:], '"')
		if next < 0 {
			return -1
		}
		at += next
		if !bytes.HasPrefix(text[at+1:], quote) {
			return at
		}
	}
}

func isEmpty(field []byte) bool { return len(field) == 0 }

// cells is split for a row whose fields have no fixed places: it finds the
// separator itself, and drops the gaps.
func cells(text []byte) ([][]byte, error) {
	separator := separatorOf(text)
	fields, err := split(text, separator)
	return dropGaps(fields, separator), err
}

// dropGaps drops an empty margin, and tabs that only align.
func dropGaps(fields [][]byte, separator byte) [][]byte {
	if separator == '\t' {
		return slices.DeleteFunc(fields, isEmpty)
	}
	for len(fields) > 0 && isEmpty(fields[0]) {
		fields = fields[1:]
	}
	return fields
}

// sameGaps reports whether two rows have their empty fields in the same places.
func sameGaps(a, b [][]byte) bool {
	return slices.EqualFunc(a, b, func(x, y []byte) bool { return isEmpty(x) == isEmpty(y) })
}
