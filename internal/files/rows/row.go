package rows

import (
	"bytes"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
)

var labelled = regexp.MustCompile(`(?:^|[\s,;])(\pL\w{0,19}) *(?:= *|: +)["'(+-]?[[:xdigit:]]`)

// label returns the name in a row such as "n = 8191", or nil.
func label(text []byte) []byte {
	if found := labelled.FindSubmatch(text); found != nil {
		return found[1]
	}
	return nil
}

// parse puts a number for each column in row.
func (f Format) parse(l layout, text []byte, row []*big.Int) error {
	err := f.parseFields(l, text, row)
	switch {
	case err == nil:
		return nil
	case l.separator != 0:
		// Other columns may hold any text, so only a row that fails as it is can have a remark.
		own := bytes.TrimRight(withoutRemark(text), " ")
		if len(own) < len(text) && !bytes.HasSuffix(own, []byte{l.separator}) && f.parseFields(l, own, row) == nil {
			return nil
		}
		return err
	}
	if name := label(text); name != nil {
		return problemf("write the numbers alone; their names may stand in a header above them", "the row has the label %q before a number", name)
	}
	return err
}

func (f Format) parseFields(l layout, text []byte, row []*big.Int) error {
	fields, err := l.fields(text)
	switch {
	case err != nil:
		return err
	case l.separator == ' ' && isSpacedExpression(text):
		return errSpaced
	case len(fields) > l.width || l.separator == 0 && len(fields) < l.width:
		return f.miscount(l, text, fields)
	}
	places := l.places
	for i, c := range f.Columns {
		row[i] = c.Fixed
		if c.Fixed != nil {
			continue
		}
		at := places[0]
		places = places[1:]
		if at >= len(fields) || isEmpty(fields[at]) {
			return fmt.Errorf("%s is missing", c.Names[0])
		}
		if !l.isOneNumber() && hasBareSpace(text, fields[at]) && isExpression(fields[at]) {
			return errSpaced
		}
		if row[i], err = Number(fields[at], f.Hex, c.MaxBits); err != nil {
			return fmt.Errorf("%s %w", c.Names[0], err)
		}
	}
	return nil
}

// hasBareSpace reports whether a field of the row has a space, and was not in quotes.
func hasBareSpace(text, field []byte) bool {
	if bytes.IndexByte(field, ' ') < 0 {
		return false
	}
	before, _, _ := bytes.Cut(text, field)
	return !bytes.HasSuffix(trim(before), quote)
}

// fields returns a row's fields, each at the index that places gives for it.
func (l layout) fields(text []byte) ([][]byte, error) {
	if l.separator != 0 {
		return split(text, l.separator)
	}
	if l.isOneNumber() && isSpacedExpression(text) {
		return [][]byte{trim(text)}, nil
	}
	separator := separatorOf(text)
	fields, err := split(text, separator)
	// Under a header an empty cell keeps its place, unless the header shows that tabs only align.
	aligned := slices.ContainsFunc(l.header, isEmpty) && (len(fields) != len(l.header) || sameGaps(fields, l.header))
	if l.header == nil || aligned {
		return dropGaps(fields, separator), err
	}
	return fields, err
}

func (f Format) miscount(l layout, text []byte, fields [][]byte) error {
	for _, field := range fields {
		// A decimal comma splits such a number in two.
		if err := rounded(field); err != nil && bytes.ContainsRune(field, '+') {
			return fmt.Errorf("a number %w", err)
		}
	}
	gap := slices.IndexFunc(fields, isEmpty)
	switch {
	case l.separator == 0 && bytes.Contains(text, slashes):
		return fmt.Errorf("the row %w", errSlashes)
	case isSpacedExpression(text) && len(fields) > l.width:
		return errSpaced
	case l.separator != 0:
		return problemf("put quotes around a field that holds the separator", "the row has %d fields, and the header %d", len(fields), l.width)
	case l.header != nil && gap >= 0:
		return problemf("under a header each separator ends a cell, so two tabs leave an empty one",
			"cell %d is empty, and the row's cells do not match the header's", gap+1)
	}
	err := fmt.Errorf("expected %s, but the row has %d field(s)", strings.Join(f.Wanted(), ", "), len(fields))
	if len(fields) > l.width {
		return problemf(`a title or a remark begins with "# ", other columns need a header, and numbers must not hold the separator`, "%v", err)
	}
	return err
}

// growth returns a row's [Line.Growth]. It computes short numbers, which is quick,
// and takes the others to be as long as they may be.
func (f Format) growth(l layout, text []byte) int {
	const shortBits, bitsPerDigit = 1 << 15, 3
	if !hasOperator(text) {
		return 0
	}
	short := Format{Columns: slices.Clone(f.Columns), Hex: f.Hex}
	for i, c := range f.Columns {
		short.Columns[i].MaxBits = min(c.MaxBits, shortBits)
	}
	row := make([]*big.Int, len(f.Columns))
	err := short.parse(l, text, row)
	bits := 0
	for i, c := range f.Columns {
		switch {
		case c.Fixed != nil:
		case err != nil:
			bits += c.MaxBits
		default:
			bits += row[i].BitLen()
		}
	}
	return bits / bitsPerDigit
}
