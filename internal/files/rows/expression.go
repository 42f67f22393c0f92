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

	"github.com/montgpu/montgpu/internal/num/primes"
)

const (
	// maxNesting bounds parentheses, signs and towers of powers.
	maxNesting = 200
	// A step may pass its number's limit by spareBits, as in 2^128-1 or (10^99-1)/(10^66-1).
	spareBits = 1 << 15
	// All the steps of an expression together may make this many numbers of the greatest size.
	fullSteps = 16
)

var (
	arithmetic     = regexp.MustCompile(`^(0[xX][[:xdigit:]]+|[-−+*/^()!# \d_])+$`)
	spacedOperator = regexp.MustCompile(`[-−+*/^(] | [-−+*/^)!#]`)
	postfix        = regexp.MustCompile(`[\d)] *!|[\d)]#`)

	// A spreadsheet may show -7 as (7).
	bracketed = regexp.MustCompile(`^\(\d+\)$`)

	errSlashes = problemf(`divide with one /, and begin such a remark with "# "`, "is ambiguous: its // may divide or begin a remark")
	errSpaced  = problemf("take the spaces out, or put the expression in double quotes", "an expression has spaces and no quotes")
)

// hasOperator tells an expression from a number. A minus or a slash alone makes
// none, so that a date or a telephone number is refused.
func hasOperator(text []byte) bool {
	has := func(c byte) bool { return bytes.IndexByte(text, c) >= 0 }
	return has('^') || has('*') || has('(') || has(')') || (has('!') || has('#')) && postfix.Match(text)
}

// isExpression reports whether text has an operator, a digit, and nothing foreign to an expression.
func isExpression(text []byte) bool {
	return hasOperator(text) && slices.ContainsFunc(text, isDigit) && arithmetic.Match(text)
}

// isSpacedExpression reports whether spaces may have cut an expression into fields.
func isSpacedExpression(text []byte) bool {
	return isExpression(text) && spacedOperator.Match(trim(text))
}

// evaluator computes an expression as it reads it, by the grammar
//
//	sum     = product {("+" | "-") product}
//	product = signed {("*" | "/") signed}
//	signed  = ("+" | "-") signed | factor ["^" signed]
//	factor  = operand ["!" | "#"]
//	operand = number | "(" sum ")"
//
// so -2^2 is -4, 2^3^2 is 512 and 2^3! is 64. n# is the product of the primes up to n.
// Each step is charged for its size before it runs.
type evaluator struct {
	rest    []byte
	maxBits int
	budget  float64 // the bits that further steps may make
	depth   int
}

// evaluate returns the value of an expression. The caller checks its exact length.
func evaluate(text []byte, maxBits int) (*big.Int, error) {
	if bracketed.Match(text) {
		return nil, problemf("take the parentheses off, and write a negative number with a minus", "is ambiguous: in accounts, parentheses mark a negative number")
	}
	if bytes.Contains(text, slashes) {
		return nil, errSlashes
	}
	text = bytes.ReplaceAll(text, []byte("**"), []byte("^"))
	text = bytes.ReplaceAll(text, []byte("−"), []byte("-"))
	e := evaluator{rest: text, maxBits: maxBits, budget: fullSteps * float64(maxBits+spareBits)}
	value, err := e.sum()
	if err == nil && len(e.rest) > 0 {
		return nil, e.expected("an operator")
	}
	return value, err
}

// take passes over blanks, and then over one of the marks, which it returns, or else 0.
func (e *evaluator) take(marks string) byte {
	e.rest = trim(e.rest)
	if len(e.rest) == 0 || !bytes.ContainsAny(e.rest[:1], marks) {
		return 0
	}
	mark := e.rest[0]
	e.rest = e.rest[1:]
	return mark
}

func (e *evaluator) expected(what string) error {
	found := "the end"
	if next, size := utf8.DecodeRune(e.rest); size > 0 && isDigit(e.rest[0]) {
		found = "a digit"
	} else if size > 0 {
		found = fmt.Sprintf("%q", next)
	}
	return problemf("an expression has whole numbers, + - * / ^ ! # and parentheses", "is not a whole number or an expression: expected %s, found %s", what, found)
}

// charge takes a step that makes a number of about so many bits out of the budget.
func (e *evaluator) charge(bits float64) error {
	if bits > float64(e.maxBits+spareBits) {
		return fmt.Errorf("is an expression that goes over the limit of %d bits", e.maxBits)
	}
	e.budget -= max(bits, 64)
	if e.budget < 0 {
		return errors.New("is an expression with too many steps for the size of its numbers")
	}
	return nil
}

func (e *evaluator) sum() (*big.Int, error)     { return e.chain("+-", e.product) }
func (e *evaluator) product() (*big.Int, error) { return e.chain("*/", e.signed) }

// chain applies operators of one rank from left to right.
func (e *evaluator) chain(operators string, next func() (*big.Int, error)) (*big.Int, error) {
	x, err := next()
	for err == nil {
		operator := e.take(operators)
		if operator == 0 {
			return x, nil
		}
		var y *big.Int
		if y, err = next(); err == nil {
			err = e.apply(operator, x, y)
		}
	}
	return nil, err
}

func (e *evaluator) signed() (*big.Int, error) {
	e.depth++
	defer func() { e.depth-- }()
	if e.depth > maxNesting {
		return nil, fmt.Errorf("is an expression nested over the limit of %d levels", maxNesting)
	}
	if sign := e.take("+-"); sign != 0 {
		x, err := e.signed()
		if err == nil && sign == '-' {
			x.Neg(x)
		}
		return x, err
	}
	x, err := e.factor()
	if err != nil || e.take("^") == 0 {
		return x, err
	}
	y, err := e.signed()
	if err != nil {
		return nil, err
	}
	return x, e.raise(x, y)
}

// factor takes one mark only, since n!! is not the factorial of n!.
func (e *evaluator) factor() (*big.Int, error) {
	x, err := e.operand()
	if err != nil {
		return nil, err
	}
	marks := "!"
	if bytes.HasPrefix(e.rest, []byte("#")) { // after a blank, it may have been meant for a remark
		marks = "#"
	}
	mark := e.take(marks)
	n, _ := x.Float64()
	switch {
	case mark == 0:
		return x, nil
	case n < 0:
		return nil, errors.New("is an expression with the factorial or primorial of a negative number")
	case mark == '!':
		logarithm, _ := math.Lgamma(n + 1)
		if err := e.charge(logarithm * math.Log2E); err != nil {
			return nil, err
		}
		return x.MulRange(1, x.Int64()), nil
	}
	// The primorial of n is close to e^n, and seldom above it.
	if err := e.charge(n * math.Log2E); err != nil {
		return nil, err
	}
	return productOf(primes.Between(0, x.Int64()+1)), nil
}

// productOf multiplies by halves, so that the long products are few.
func productOf(factors []int64) *big.Int {
	switch len(factors) {
	case 0:
		return big.NewInt(1)
	case 1:
		return big.NewInt(factors[0])
	}
	half := len(factors) / 2
	z := productOf(factors[:half])
	return z.Mul(z, productOf(factors[half:]))
}

func (e *evaluator) operand() (*big.Int, error) {
	if e.take("(") != 0 {
		x, err := e.sum()
		if err == nil && e.take(")") == 0 {
			return nil, e.expected("')'")
		}
		return x, err
	}
	digits := "0123456789_"
	if len(e.rest) > 1 && e.rest[0] == '0' && e.rest[1]|0x20 == 'x' {
		digits += "xXabcdefABCDEF"
	}
	length := len(e.rest) - len(bytes.TrimLeft(e.rest, digits))
	if length == 0 {
		return nil, e.expected("a number")
	}
	// No digit carries fewer than 3 bits.
	if err := e.charge(3 * float64(length)); err != nil {
		return nil, err
	}
	x, err := literal(e.rest[:length], false, 4*length)
	e.rest = e.rest[length:]
	return x, err
}

// apply sets x to the result of one of + - * /.
func (e *evaluator) apply(operator byte, x, y *big.Int) error {
	bits := max(x.BitLen(), y.BitLen())
	if operator == '*' {
		bits = x.BitLen() + y.BitLen()
	}
	if err := e.charge(float64(bits)); err != nil {
		return err
	}
	switch operator {
	case '+':
		x.Add(x, y)
	case '-':
		x.Sub(x, y)
	case '*':
		x.Mul(x, y)
	case '/':
		if y.Sign() == 0 {
			return errors.New("is an expression that divides by zero")
		}
		if _, remainder := x.QuoRem(x, y, new(big.Int)); remainder.Sign() != 0 {
			return errors.New("is not a whole number: a division in it is not exact")
		}
	}
	return nil
}

// raise sets x to x^y.
func (e *evaluator) raise(x, y *big.Int) error {
	if y.Sign() < 0 {
		return errors.New("is an expression with a negative power")
	}
	bits := 0.0
	if x.BitLen() > 1 {
		exponent, _ := y.Float64()
		bits = exponent * log2(x)
	} else if y.Sign() > 0 {
		// For 0, 1 and -1 only the parity counts, however long y is.
		y = big.NewInt(2 - int64(y.Bit(0)))
	}
	if err := e.charge(bits); err != nil {
		return err
	}
	// x = odd·2^zeros, and a shift is far quicker than a power.
	zeros := x.TrailingZeroBits()
	x.Exp(x.Rsh(x, zeros), y, nil)
	x.Lsh(x, zeros*uint(y.Uint64()))
	return nil
}

// log2 returns the logarithm of |x|, which may be too large for a float64.
func log2(x *big.Int) float64 {
	shift := max(x.BitLen()-53, 0)
	top, _ := new(big.Int).Rsh(x, uint(shift)).Float64()
	return float64(shift) + math.Log2(math.Abs(top))
}
