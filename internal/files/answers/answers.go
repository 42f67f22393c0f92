// Package answers reads files of known answers: BoringSSL's `Name = hex`
// records, and CSV tables of exponentiations.
package answers

import (
	"errors"
	"fmt"
	"io"
	"math/big"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/montgpu/montgpu/internal/batch"
)

const (
	maxFileBytes = 64 << 20
	// maxDigits bounds the cost of parsing a number. No operand has more.
	maxDigits = batch.MaxOperandBits / 3
)

// ErrNoCases says that a file is well formed, but about something else.
var ErrNoCases = errors.New("holds no ModExp, ModMul, ModSquare or ModInv case")

// Case is a known answer: X^Y or X·Y is Want, mod M.
type Case struct {
	// Line is where it starts in its file.
	Line          int
	Op            batch.Op // ModExp or ModMul
	X, Y, M, Want *big.Int
}

// Inverts reports whether the answer is the inverse of X.
func (c Case) Inverts() bool { return c.Op == batch.ModExp && c.Y.IsInt64() && c.Y.Int64() == -1 }

// ReadFile returns the cases in a file: a table if its name ends in .csv, and
// otherwise records. A square becomes a product, and an inverse the power -1.
// It calls warn for a line of a table that it may have taken for the wrong thing.
func ReadFile(path string, warn func(line int, text string)) ([]Case, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	parse := parseRecords
	if strings.EqualFold(filepath.Ext(path), ".csv") {
		parse = func(text string) ([]Case, error) { return parseTable(text, warn) }
	}
	cases, err := parse(text)
	if err == nil && len(cases) == 0 {
		err = ErrNoCases
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return cases, nil
}

func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileBytes+1))
	if len(text) > maxFileBytes {
		return "", fmt.Errorf("%s: over the limit of %d MiB", path, maxFileBytes>>20)
	}
	return string(text), err
}

// parseNumber reads a signed number in hex.
func parseNumber(text string) (*big.Int, error) {
	if len(text) > maxDigits {
		return nil, fmt.Errorf("is over the limit of %d bits", batch.MaxOperandBits)
	}
	z, ok := new(big.Int).SetString(strings.TrimSpace(text), 16)
	if !ok {
		return nil, fmt.Errorf("is %.24q, not a whole number in base 16", text)
	}
	return z, nil
}
