package answers

import (
	"errors"
	"fmt"
	"io"
	"math/big"
	"strings"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/files/rows"
)

// parseTable reads exponentiations with their results, in any form that package rows can.
func parseTable(text string, warn func(line int, text string)) (cases []Case, err error) {
	var format rows.Format
	for _, name := range []string{"base", "exponent", "modulus", "result"} {
		format.Columns = append(format.Columns, rows.Column{Names: []string{name}, MaxBits: batch.MaxOperandBits})
	}
	table := rows.NewTable(strings.NewReader(text), format, warn)
	size := len(text)
	for {
		lines, err := table.Read()
		if errors.Is(err, io.EOF) {
			return cases, nil
		} else if err != nil {
			return nil, err
		}
		for _, line := range lines {
			size += line.Growth
			if size > maxFileBytes {
				return nil, fmt.Errorf("line %d: with its expressions written out, the file may be over the limit of %d MiB", line.Number, maxFileBytes>>20)
			}
			var n [4]*big.Int
			if err = line.Err; err == nil {
				err = table.Parse(line.Text, n[:])
			}
			if err != nil {
				return nil, fmt.Errorf("line %d: %w", line.Number, err)
			}
			cases = append(cases, Case{line.Number, batch.ModExp, n[0], n[1], n[2], n[3]})
		}
	}
}
