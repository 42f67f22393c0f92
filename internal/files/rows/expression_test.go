package rows

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var expressionValues = map[string]string{
	"2^127-1":                             "170141183460469231731687303715884105727",
	"2**67-1":                             "147573952589676412927",
	"2^128-1":                             "340282366920938463463374607431768211455",
	"(10^23-1)/9":                         "11111111111111111111111",
	"(10^99-1)/(10^33-1)/(10^66+10^33+1)": "1",
	"((7))":                               "7",
	"2^3^2":                               "512",
	"-2^2":                                "-4",
	"(-2)^3":                              "-8",
	"2*-3":                                "-6",
	"1*9-3-2":                             "4",
	"1*24/4/-2":                           "-3",
	"0x10^2+1_000":                        "1256",
	"010*1":                               "10",
	`="2 ^ 5 − 1"`:                        "31",
	"12!+1":                               "479001601",
	"31# + 1":                             "200560490131",
	"30#":                                 "6469693230",
	"0!+1#":                               "2",
	"-2^3!":                               "-64",
	"(2+3) !^2":                           "14400",
	"3000!/2999!":                         "3000",
	"10007#/10006#":                       "10007",
	"0^0":                                 "1",
	"0^(9^99)":                            "0",
	"(-1)^(9^999)":                        "-1",
}

var expressionFaults = map[string]string{
	"2024-01-02":     "contains '-'",
	"555-1234":       "contains '-'",
	"12/3":           "contains '/'",
	"(555)123-4567":  "expected an operator, found a digit",
	"(7)":            "ambiguous",
	"2^":             "expected a number, found the end",
	"(2^3":           "expected ')', found the end",
	"2^3)":           "expected an operator, found ')'",
	"1.5*10^3":       "expected an operator, found '.'",
	"2^n":            "expected a number, found 'n'",
	"2^0x":           "has no digits",
	"10/4*2":         "not exact",
	"2^3/(1-1)":      "divides by zero",
	"5!!":            "expected an operator, found '!'",
	"2^5 #":          "expected an operator, found '#'",
	"7!2":            "expected an operator, found a digit",
	"(-3)!":          "negative number",
	"(10^9-1)//9":    "ambiguous",
	"35!":            "has 133 bits, over the limit of 128 bits",
	"100000!":        "over the limit of 128 bits",
	"(9^999)!":       "over the limit of 128 bits",
	"(2^64+5)#":      "over the limit of 128 bits",
	"2^-1":           "negative power",
	"2^128":          "has 129 bits, over the limit of 128 bits",
	"9^9^9":          "over the limit of 128 bits",
	"2^(2^64)":       "over the limit of 128 bits",
	"3^(9^9999)":     "over the limit of 128 bits",
	"2^30000*2^9000": "over the limit of 128 bits",
}

func TestExpressions(t *testing.T) {
	for text, want := range expressionValues {
		got, err := Number([]byte(text), false, 128)
		require.NoError(t, err, text)
		assert.Equal(t, want, got.String(), text)
	}
	for text, want := range expressionFaults {
		_, err := Number([]byte(text), false, 128)
		assert.ErrorContains(t, err, want, text)
	}
	_, err := Number([]byte("2^10"), true, 128)
	assert.ErrorContains(t, err, "--hex takes no expressions")
}

func TestExpressionsAreBounded(t *testing.T) {
	for text, want := range map[string]string{
		strings.Repeat("(", MaxLine) + "1":            "nested over the limit",
		strings.Repeat("-", MaxLine) + "(1)":          "nested over the limit",
		strings.Repeat("1^", MaxLine/2) + "1":         "nested over the limit",
		strings.Repeat("1*", MaxLine/2) + "1":         "too many steps",
		strings.Repeat("3^20000-3^20000+", 999) + "1": "too many steps",
		strings.Repeat("20000#-2000!+", 999) + "1":    "too many steps",
		strings.Repeat("7", MaxLine) + "*0":           "over the limit of 128 bits",
	} {
		_, err := Number([]byte(text), false, 128)
		assert.ErrorContains(t, err, want, text[:20])
	}
}

// randomExpression returns an expression in parentheses, and its value.
func randomExpression(random *rand.Rand, depth int) (string, *big.Int) {
	if depth == 0 {
		n := random.Int64N(2000) - 1000
		return fmt.Sprintf("(%d)", n), big.NewInt(n)
	}
	left, x := randomExpression(random, depth-1)
	right, y := randomExpression(random, random.IntN(depth))
	switch n := random.Int64N(6); n {
	case 0:
		return fmt.Sprintf("(%s+%s)", left, right), x.Add(x, y)
	case 1:
		return fmt.Sprintf("(%s-%s*7)", left, right), x.Sub(x, y.Mul(y, big.NewInt(7)))
	case 2:
		return fmt.Sprintf("(%s*%s*6/-3)", left, right), x.Mul(x, y.Mul(y, big.NewInt(-2)))
	default:
		return fmt.Sprintf("(-%s^%d)", left, n), x.Neg(x.Exp(x, big.NewInt(n), nil))
	}
}

func TestRandomExpressions(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		text, want := randomExpression(random, 4)
		got, err := Number([]byte(text), false, want.BitLen())
		require.NoError(t, err, text)
		require.Zero(t, want.Cmp(got), text)
	}
}

// A value is within the limit, and is the same as part of a larger expression.
func FuzzExpression(f *testing.F) {
	for _, seeds := range []map[string]string{expressionValues, expressionFaults} {
		for text := range seeds {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		value, err := Number([]byte(text), false, 256)
		if err != nil || !isExpression([]byte(text)) {
			return
		}
		require.LessOrEqual(t, value.BitLen(), 256)
		zero, err := Number(fmt.Appendf(nil, "%s-(%d)", text, value), false, 1<<14)
		require.NoError(t, err)
		require.Zero(t, zero.Sign())
	})
}

func TestGrowthCoversExpressions(t *testing.T) {
	format := Format{Columns: []Column{{Names: []string{"n"}, MaxBits: 3 << 18}}}
	lines, err := NewTable(strings.NewReader("12345\n2^2999\n2**600000\n10!\n50000#\n"), format, nil).Read()
	require.NoError(t, err)
	require.Len(t, lines, 5)
	assert.Equal(t, []int{0, 1000, 1 << 18, 7, 1 << 18}, []int{lines[0].Growth, lines[1].Growth, lines[2].Growth, lines[3].Growth, lines[4].Growth})
}
