package rows

import (
	"bytes"
	"fmt"
	"math/big"
	"slices"
	"strings"
)

// Column is one of the numbers in a row.
type Column struct {
	// Names are what a header may call it, in lower case. Messages use the first.
	Names []string
	// Symbols are names that could as well mean something else. They count only
	// in a header that cannot do without them.
	Symbols []string
	MaxBits int
	// Fixed is the value for every row, if the file does not have this column.
	Fixed *big.Int
}

// Format describes a table.
type Format struct {
	// Columns are in the order of a file that has no header.
	Columns []Column
	// Hex makes numbers hex without 0x.
	Hex bool
	// OnlyRows says that the text has no title and no header.
	OnlyRows bool
}

// Wanted returns the names of the columns that the file must have.
func (f Format) Wanted() (names []string) {
	for _, c := range f.Columns {
		if c.Fixed == nil {
			names = append(names, c.Names[0])
		}
	}
	return names
}

// layout says where in a row the numbers are.
type layout struct {
	// places holds a field's index for each column that is not fixed.
	places []int
	width  int
	// separator is set if the header has other columns, which may hold any text.
	// Otherwise each row shows its own.
	separator byte
	// header is the header's fields, empty ones too, or nil if there is none.
	header [][]byte
}

// isOneNumber reports whether a row has one field, so that a space cannot part two.
func (l layout) isOneNumber() bool { return l.width == 1 && l.separator == 0 }

func (l layout) equal(other layout) bool {
	return slices.Equal(l.places, other.places) && l.width == other.width && l.separator == other.separator
}

func (f Format) defaultLayout() (l layout) {
	for range f.Wanted() {
		l.places = append(l.places, l.width)
		l.width++
	}
	return l
}

// header reads a line as a header. It also returns how many of the columns the
// line names, which tells a faulty header from other text.
func (f Format) header(text []byte) (l layout, named int, err error) {
	text = uncommented(text)
	l, named, err = f.names(text)
	if err == nil { // a # may be part of a name, or a name by itself
		return l, named, nil
	}
	if plain, plainNamed, plainErr := f.names(beforeRemark(text)); plainNamed > named || plainErr == nil {
		return plain, plainNamed, plainErr
	}
	return l, named, err
}

// names is header for a line that has no remark.
func (f Format) names(text []byte) (l layout, named int, err error) {
	l.separator = separatorOf(text)
	fields, _ := split(text, l.separator)
	l.header = fields
	if own, _ := cells(text); len(own) == len(f.Wanted()) && !isEmpty(fields[0]) {
		fields, l.separator = own, 0
	}
	l.width = len(fields)
	found := f.find(fields, false)
	for i, c := range f.Columns {
		if c.Fixed == nil && len(found[i]) == 0 {
			found = f.find(fields, true)
			break
		}
	}
	fix := fmt.Sprintf("name the columns %s, in any order; begin a line that is no header with \"# \"", strings.Join(f.Wanted(), ", "))
	for i, c := range slices.Backward(f.Columns) {
		at, name := found[i], c.Names[0]
		named += min(len(at), 1)
		switch {
		case c.Fixed != nil && len(at) > 0:
			err = problemf(fmt.Sprintf("leave out --%s, or rename the column", name), "the %s is given twice: by --%[1]s, and by the column %q", name, fields[at[0]])
		case c.Fixed != nil:
		case len(at) == 0:
			err = problemf(fix, "the header has no column for %s", name)
		case len(at) > 1:
			err = problemf(fix, "the header has two columns for %s: %q and %q", name, fields[at[0]], fields[at[1]])
		default:
			l.places = slices.Insert(l.places, 0, at[0])
		}
	}
	return l, named, err
}

// find returns, for each column, the indices of the fields that name it.
func (f Format) find(fields [][]byte, symbols bool) [][]int {
	found := make([][]int, len(f.Columns))
	for at, field := range fields {
		name := strings.ToLower(string(bytes.Trim(field, "#':“”")))
		for i, c := range f.Columns {
			if slices.Contains(c.Names, name) || symbols && slices.Contains(c.Symbols, name) {
				found[i] = append(found[i], at)
			}
		}
	}
	return found
}
