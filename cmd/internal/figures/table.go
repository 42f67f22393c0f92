package figures

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// table has a cell for each row and column. A cell reads the one record that has the labels
// of the table, of its row and of its column. Where there is none, it is empty.
type table struct {
	// corner heads the rows' titles. Both may span several columns, with " | " between them.
	corner  string
	labels  string
	rows    []row
	columns []column
}

type row struct{ title, labels string }

type column struct {
	title string
	text  func(*cell) string
}

// cell is a place in a table, while its text is worked out.
type cell struct {
	*lookup
	labels []string
}

// lookup finds records, and remembers which it has found.
type lookup struct {
	records []record
	found   []record
	err     error
}

// find returns the record that has the cell's labels and some more, or else the zero record.
func (c *cell) find(more string) record {
	labels := append(strings.Fields(more), c.labels...)
	var matches []record
	for _, r := range c.records {
		if r.has(labels) {
			matches = append(matches, r)
		}
	}
	if len(matches) > 1 {
		c.err = fmt.Errorf("%d records have the labels %v", len(matches), labels)
	}
	if len(matches) != 1 {
		return record{}
	}
	c.found = append(c.found, matches[0])
	return matches[0]
}

// markdown refuses a table with an empty row or column, since then labels and commands disagree.
func (t table) markdown(l *lookup) (string, error) {
	header, rule := []string{t.corner}, strings.Repeat("|---", 1+strings.Count(t.corner, "|"))
	for _, c := range t.columns {
		header = append(header, c.title)
		rule += "|---:"
	}
	lines := []string{markdownRow(header), rule + "|"}

	var errs []error
	filled := make([]bool, len(t.columns))
	for _, r := range t.rows {
		texts, before := []string{r.title}, len(l.found)
		for i, c := range t.columns {
			text := c.text(&cell{l, strings.Fields(t.labels + " " + r.labels)})
			texts = append(texts, text)
			filled[i] = filled[i] || text != ""
		}
		if len(l.found) == before {
			errs = append(errs, fmt.Errorf("nothing was measured for the row %q", r.title))
		}
		lines = append(lines, markdownRow(texts))
	}
	if at := slices.Index(filled, false); at >= 0 {
		errs = append(errs, fmt.Errorf("nothing was measured for the column %q", t.columns[at].title))
	}
	return strings.Join(lines, "\n"), errors.Join(append(errs, l.err)...)
}

func markdownRow(cells []string) string {
	return strings.ReplaceAll("| "+strings.Join(cells, " | ")+" |", "  ", " ")
}

// byBits returns a row for each size.
func byBits(sizes ...int) (rows []row) {
	for _, bits := range sizes {
		rows = append(rows, row{fmt.Sprint(bits), fmt.Sprint("bits=", bits)})
	}
	return rows
}

// byCount returns a row for each number of items.
func byCount(counts ...int) (rows []row) {
	for _, n := range counts {
		rows = append(rows, row{whole(float64(n)), fmt.Sprint("count=", n)})
	}
	return rows
}
