package answers

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/montgpu/montgpu/internal/batch"
)

// recordKinds says, for each name that a result may have, where the second
// operand is: in a field, or nowhere for an inverse.
var recordKinds = []struct {
	result, y string
	op        batch.Op
}{
	{"ModExp", "E", batch.ModExp},
	{"ModInv", "", batch.ModExp},
	{"ModMul", "B", batch.ModMul},
	{"ModSquare", "A", batch.ModMul},
}

// record is a run of `Name = value` lines between blank ones.
type record struct {
	line   int
	fields map[string]string
}

func parseRecords(text string) ([]Case, error) {
	var cases []Case
	current, number := record{fields: map[string]string{}}, 0
	for line := range strings.Lines(text + "\n\n") {
		number++
		line = strings.TrimSpace(line)
		name, value, found := strings.Cut(line, "=")
		name = strings.TrimSpace(name)
		_, repeated := current.fields[name]
		switch {
		case strings.HasPrefix(line, "#"):
		case line == "":
			more, err := current.cases()
			if err != nil {
				return nil, fmt.Errorf("line %d: %w", current.line, err)
			}
			cases = append(cases, more...)
			clear(current.fields)
		case !found:
			return nil, fmt.Errorf("line %d: expected `Name = hex`, or a file whose name ends in .csv", number)
		case repeated:
			return nil, fmt.Errorf("line %d: %.24q comes twice; put a blank line between records", number, name)
		default:
			if len(current.fields) == 0 {
				current.line = number
			}
			current.fields[name] = strings.TrimSpace(value)
		}
	}
	return cases, nil
}

func (r record) cases() ([]Case, error) {
	var cases []Case
	for _, kind := range recordKinds {
		if _, ok := r.fields[kind.result]; !ok {
			continue
		}
		var numbers [4]*big.Int
		for i, name := range [...]string{"A", kind.y, "M", kind.result} {
			text, ok := r.fields[name]
			var err error
			if name == "" {
				numbers[i] = big.NewInt(-1)
			} else if !ok {
				return nil, fmt.Errorf("the %s record has no %s", kind.result, name)
			} else if numbers[i], err = parseNumber(text); err != nil {
				return nil, fmt.Errorf("%s %w", name, err)
			}
		}
		cases = append(cases, Case{r.line, kind.op, numbers[0], numbers[1], numbers[2], numbers[3]})
	}
	return cases, nil
}
