package vectors

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/big"
	"slices"
	"strings"

	"github.com/montgpu/montgpu/internal/batch"
)

var tableColumns = [...]string{"base", "exponent", "modulus", "result"}

// parseTable reads comma-separated exponentiations under a header that names
// tableColumns, in any order and letter case. Other columns are ignored.
func parseTable(text string) ([]Case, error) {
	var (
		cases   []Case
		columns []int
	)
	reader := csv.NewReader(strings.NewReader(text))
	reader.TrimLeadingSpace, reader.FieldsPerRecord = true, -1
	for {
		row, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return cases, nil
		} else if err != nil {
			return nil, err
		}
		line, _ := reader.FieldPos(0)
		switch {
		case strings.TrimSpace(strings.Join(row, "")) == "":
		case columns == nil:
			columns, err = findColumns(row)
		default:
			var n [len(tableColumns)]*big.Int
			n, err = parseRow(row, columns)
			cases = append(cases, Case{line, batch.ModExp, n[0], n[1], n[2], n[3]})
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
	}
}

func findColumns(header []string) ([]int, error) {
	var columns []int
	for _, name := range tableColumns {
		at := slices.IndexFunc(header, func(cell string) bool { return strings.EqualFold(strings.TrimSpace(cell), name) })
		if at < 0 {
			return nil, fmt.Errorf("no column is named %s; the first row must name %s, with commas between", name, strings.Join(tableColumns[:], ", "))
		}
		columns = append(columns, at)
	}
	return columns, nil
}

func parseRow(row []string, columns []int) (numbers [len(tableColumns)]*big.Int, err error) {
	for i, at := range columns {
		if at >= len(row) {
			return numbers, fmt.Errorf("the row has no %s", tableColumns[i])
		}
		if numbers[i], err = parseNumber(row[at], 10); err != nil {
			return numbers, fmt.Errorf("the %s %w", tableColumns[i], err)
		}
	}
	return numbers, nil
}
