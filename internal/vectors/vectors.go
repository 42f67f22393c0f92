// Package vectors reads files of known answers: BoringSSL's `Name = hex`
// records, and CSV tables of exponentiations.
package vectors

import (
	"bytes"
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
	// maxDigits bounds the cost of parsing a number. No operand has more, even in decimal.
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

// ReadFile returns the cases in a file: a table if its name ends in .csv, and
// otherwise records. A square becomes a product, and an inverse the power -1.
func ReadFile(path string) ([]Case, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	parse := parseRecords
	if strings.EqualFold(filepath.Ext(path), ".csv") {
		parse = parseTable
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
	var text bytes.Buffer
	decoded := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	if _, err := text.ReadFrom(io.LimitReader(decoded, maxFileBytes+1)); err != nil {
		return "", err
	}
	if text.Len() > maxFileBytes {
		return "", fmt.Errorf("%s: over the limit of %d MiB", path, maxFileBytes>>20)
	}
	return text.String(), nil
}

// parseNumber reads a signed number in the given base, or in hex after 0x.
func parseNumber(text string, base int) (*big.Int, error) {
	digits, negative := strings.CutPrefix(strings.TrimSpace(text), "-")
	if len(digits) > maxDigits {
		return nil, fmt.Errorf("is over the limit of %d bits", batch.MaxOperandBits)
	}
	if hex, ok := strings.CutPrefix(strings.ToLower(digits), "0x"); ok {
		digits, base = hex, 16
	}
	z, ok := new(big.Int).SetString(digits, base)
	switch {
	case !ok && base == 10 && strings.Contains(strings.ToUpper(digits), "E+"):
		return nil, fmt.Errorf("is %.24q, which a spreadsheet has rounded", text)
	case !ok || strings.Contains(digits, "-"):
		return nil, fmt.Errorf("is %.24q, not a whole number in base %d", text, base)
	case negative:
		z.Neg(z)
	}
	return z, nil
}
