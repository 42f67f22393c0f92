package rows

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"unicode/utf8"
)

// A spreadsheet keeps this many digits of a number.
const spreadsheetDigits = 15

const keepDigits = "a spreadsheet keeps 15 digits: format the column as text, and enter the numbers again"

var (
	scientific   = regexp.MustCompile(`^\d{1,20}([.,]\d{0,20})?[eE][+-]?\d{1,5}$`)
	oneMark      = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)
	zeroFraction = regexp.MustCompile(`^(\d+)[.,]0+$`)
	fraction     = regexp.MustCompile(`^\d*[.,]\d+$`)
	// The marks that stand between thousands. A plain space is not one, since it
	// also stands between numbers.
	groupMarks = []string{",", ".", "'", "’", "\u00a0", "\u2009", "\u202f"}
)

// Number reads a whole number of at most maxBits bits: decimal, hex after 0x, or
// an expression of those such as 2^127-1. With hex set it is always plain hex.
// Leading zeros mean nothing. A number over the limit is refused in linear time.
//
// An error completes a sentence that begins with the number's name. It quotes no
// digit that could belong to a secret.
func Number(text []byte, hex bool, maxBits int) (*big.Int, error) {
	n, err := literal(text, hex, maxBits)
	if err != nil && hasOperator(text) {
		if hex {
			return nil, problemf("leave out --hex, and write 0x before hex numbers", "is not a hex number, and --hex takes no expressions")
		}
		n, err = evaluate(unquote(text), maxBits)
	}
	if err != nil {
		return nil, err
	}
	if n.BitLen() > maxBits {
		return nil, fmt.Errorf("has %d bits, over the limit of %d bits", n.BitLen(), maxBits)
	}
	return n, nil
}

// literal reads a number that is written out. It refuses one that has too many digits for maxBits.
func literal(text []byte, hex bool, maxBits int) (*big.Int, error) {
	digits, negative, prefixed := bare(text)
	hex = hex || prefixed
	if len(digits) == 0 {
		return nil, errors.New("has no digits")
	}
	if firstBad(digits, hex) >= 0 {
		var err error
		if digits, err = unformat(digits, hex); err != nil {
			return nil, err
		}
	}
	digits = bytes.TrimLeft(digits, "0")
	bitsPerDigit, convert := math.Log2(10), fromDecimal
	if hex {
		bitsPerDigit, convert = 4, fromHex
	}
	if float64(len(digits)-1)*bitsPerDigit > float64(maxBits) {
		return nil, fmt.Errorf("has %d digits, over the limit of %d bits", len(digits), maxBits)
	}
	n := convert(digits)
	if negative {
		n.Neg(n)
	}
	return n, nil
}

// unquote takes off quotes, and the ="…" or ' that makes a spreadsheet keep a number as text.
func unquote(text []byte) []byte {
	return trim(bytes.Trim(bytes.TrimPrefix(trim(text), []byte(`="`)), `"'‘’“”`))
}

// bare takes off what stands around the digits: quotes, the sign, 0x, and the
// suffix of a long integer, which is L in Python 2 and Java, and n in JavaScript.
func bare(text []byte) (digits []byte, negative, prefixed bool) {
	digits = unquote(text)
	if last := len(digits) - 1; last > 0 && (digits[last] == 'L' || digits[last] == 'n') && slices.ContainsFunc(digits, isDigit) {
		digits = digits[:last]
	}
	if sign, size := utf8.DecodeRune(digits); sign == '+' || sign == '-' || sign == '−' {
		digits, negative = digits[size:], sign != '+'
	}
	if len(digits) >= 2 && digits[0] == '0' && digits[1]|0x20 == 'x' {
		digits, prefixed = digits[2:], true
	}
	return digits, negative, prefixed
}

func isDigit(c byte) bool { return c-'0' < 10 }

// hexDigits is a table because a branch on random hex digits cannot be predicted.
var hexDigits = func() (is [256]bool) {
	for _, c := range "0123456789abcdefABCDEF" {
		is[c] = true
	}
	return is
}()

// firstBad returns the index of the first byte that is not a digit, or -1.
func firstBad(digits []byte, hex bool) int {
	for i, c := range digits {
		if !hexDigits[c] || !hex && !isDigit(c) {
			return i
		}
	}
	return -1
}

// unformat returns the digits of a number that was written for the eye, where
// that can mean only one whole number, and otherwise says what is wrong.
func unformat(text []byte, hex bool) ([]byte, error) {
	if joined := bytes.ReplaceAll(text, []byte("_"), nil); len(joined) > 0 {
		text = joined
		if firstBad(text, hex) < 0 {
			return text, nil
		}
	}
	if err := rounded(text); err != nil {
		return nil, err
	}
	if colonHex.Match(text) {
		return nil, problemf(`tr -d ': \n' <FILE joins one such number, for --hex`, "is bytes with colons between them, as OpenSSL prints a number")
	}
	if !hex {
		if digits, err := unformatDecimal(text); digits != nil || err != nil {
			return digits, err
		}
	}
	bad, _ := utf8.DecodeRune(text[firstBad(text, hex):])
	if !hex && firstBad(text, true) < 0 {
		return nil, problemf("write 0x before a hex number, or pass --hex", "is not a decimal number: it has hex digits")
	}
	return nil, fmt.Errorf("is not a whole number: it contains %q", bad)
}

// rounded returns an error if text is in scientific notation.
func rounded(text []byte) error {
	if !scientific.Match(text) {
		return nil
	}
	if bytes.ContainsAny(text, ".,+-") {
		return problemf(keepDigits, "is %s: scientific notation, in which a spreadsheet rounds long numbers", text)
	}
	return problemf("write out all the digits, or pass --hex", "is either hex or in scientific notation")
}

// unformatDecimal returns nil, nil for text in none of the forms that it knows.
func unformatDecimal(text []byte) ([]byte, error) {
	if oneMark.Match(text) {
		return nil, problemf("write numbers without thousands separators or decimals",
			"is ambiguous: its %q may mark thousands or a fraction", text[len(text)-4])
	}
	if whole := zeroFraction.FindSubmatch(text); whole != nil {
		if len(bytes.TrimLeft(whole[1], "0")) > spreadsheetDigits {
			return nil, problemf(keepDigits, "has decimals and over %d digits, so a spreadsheet may have rounded it", spreadsheetDigits)
		}
		return whole[1], nil
	}
	for _, mark := range groupMarks {
		digits := ungroup(text, []byte(mark))
		if len(digits) > spreadsheetDigits && len(bytes.TrimRight(digits, "0")) <= spreadsheetDigits {
			return nil, problemf(keepDigits, "has only zeros after %d digits, so a spreadsheet may have rounded it", spreadsheetDigits)
		} else if digits != nil {
			return digits, nil
		}
	}
	if fraction.Match(text) {
		return nil, errors.New("is not a whole number: it has a fraction")
	}
	return nil, nil
}

// ungroup returns the digits of text if mark stands between its thousands, or nil.
func ungroup(text, mark []byte) (digits []byte) {
	for group := range bytes.SplitSeq(text, mark) {
		leads := digits == nil && len(group) > 0 && len(group) <= 3 && group[0] != '0'
		if firstBad(group, false) >= 0 || !leads && (digits == nil || len(group) != 3) {
			return nil
		}
		digits = append(digits, group...)
	}
	return digits
}
