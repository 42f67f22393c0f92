package rows

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
)

var testFormat = Format{Columns: []Column{
	{Names: []string{"base"}, Symbols: []string{"x"}, MaxBits: 256},
	{Names: []string{"exponent"}, Symbols: []string{"e"}, MaxBits: 256},
	{Names: []string{"modulus"}, Symbols: []string{"m", "n"}, MaxBits: 64},
}}

// transcript tells what becomes of each line of a file.
func transcript(r io.Reader) string {
	var events []string
	table := NewTable(r, testFormat, func(line int) { events = append(events, fmt.Sprint("title ", line)) })
	for {
		lines, err := table.Read()
		if err != nil {
			if !errors.Is(err, io.EOF) {
				events = append(events, "stop: "+err.Error())
			}
			return strings.Join(events, " | ")
		}
		for _, line := range lines {
			row := make([]*big.Int, 3)
			if line.Err == nil {
				line.Err = table.Parse(line.Text, row)
			}
			if line.Err != nil {
				events = append(events, fmt.Sprintf("%d: %v", line.Number, line.Err))
			} else {
				events = append(events, fmt.Sprint(row))
			}
		}
	}
}

const clean = "[4 13 497]"

var tables = map[string]string{
	"4,13,497":                                         clean,
	"4; 13; 497;\r\n;;\r\n":                            clean,
	"\t4\t\t13\t497\r":                                 clean,
	"  4   13 497 \n\n":                                clean,
	",\"4\",\t'13',\t=\"497\"":                         clean,
	"\ufeff004,0xD,+497.0":                             clean,
	"\xff\xfe4\x00,\x002\x00,\x007\x00":                "[4 2 7]",
	"Run 7, 2024\nMODULUS;Base;e\n497;4;13":            clean,
	"# modulus base exponent\n497 4 13":                clean,
	"# a comment\n4,13,497\n# another":                 clean,
	"n,base,exponent,modulus\n1,4,13,497":              clean,
	"x,e,m,note\n4,13,497,\"a,\n\"\"b\"\"\"\n4,13,497": clean + " | " + clean,
	"x,e,m\n4,13,497\n\ufeffX,E,M\n4,13,497":           clean + " | " + clean,
	"Test run 2024\n4,13,497":                          "title 1 | " + clean,
	"base,exponent,modulus\n":                          "",

	// A bad first row is never a title.
	"4x,13,497\n4,13,497":             "1: base is not a whole number: it contains 'x' | " + clean,
	"#N/A,#N/A,497\n4,13,497":         "1: base is not a whole number: it contains '#' | " + clean,
	"ff,ab,cd\n4,13,497":              "1: base is not a decimal number: it has hex digits | " + clean,
	"4,13\n4,13,497":                  "1: expected base, exponent, modulus, but the row has 2 field(s) | " + clean,
	"\"4,13,497\n4,13,497":            "1: a quote is never closed | " + clean,
	"4 000\t13\t497":                  "1: base is not a whole number: it contains ' '",
	"4,,497":                          "1: exponent is missing",
	"just words":                      "1: expected base, exponent, modulus, but the row has 2 field(s)",
	"1,23457E+22;3;5":                 "1: base is 1,23457E+22: scientific notation, in which a spreadsheet rounds long numbers",
	"4;65.537;7":                      "1: exponent is ambiguous: its '.' may mark thousands or a fraction",
	"1,1,18446744073709551616":        "1: modulus has 65 bits, over the limit of 64 bits",
	"id,x,e,m\na,1,000,13,497":        "2: the row has 5 fields, and the header 4",
	"foo,bar,baz\n4,13,497":           "stop: line 1: the header has no column for base",
	"x,e,m,n\n4,13,497,1":             `stop: line 1: the header has two columns for modulus: "m" and "n"`,
	"4,13,497\nm,e,x\n497,13,4":       clean + " | stop: line 2: a header changes the columns of the rows above it",
	"id,x,e,m\n\"a,1,2,3\nb,4,13,497": "stop: line 2: a quote is never closed",
	"PK\x03\x04\x00\x00":              "stop: line 1: the input is not text: it holds zero bytes",
}

func TestTable(t *testing.T) {
	for text, want := range tables {
		if got := transcript(strings.NewReader(text)); got != want {
			t.Errorf("%q:\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestLongLine(t *testing.T) {
	text := "4,13," + strings.Repeat("7", 2*MaxLine) + "\r\n4,13,497\nx"
	require.Equal(t, "1: the line is over the limit of 2 MiB | "+clean+" | 3: expected base, exponent, modulus, but the row has 1 field(s)",
		transcript(strings.NewReader(text)))
}

// A good row at the end of any file is read, or something is reported.
func FuzzTable(f *testing.F) {
	for text := range tables {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got := transcript(strings.NewReader(text))
		require.Equal(t, got, transcript(iotest.OneByteReader(strings.NewReader(text))))
		require.NotEmpty(t, transcript(strings.NewReader("\n"+text+"\n4,13,497")))
	})
}

func FuzzLines(f *testing.F) {
	f.Add("a\r\n\r\nb\rc\n\nd")
	f.Add("\r\r\n\n")
	ending := regexp.MustCompile("\r\n|\r|\n")
	f.Fuzz(func(t *testing.T, text string) {
		text = "first" + text + "last"
		reader := NewLines(iotest.OneByteReader(strings.NewReader(text)))
		reader.KeepBlank = true
		var got []string
		for lines, err := reader.Read(); err == nil; lines, err = reader.Read() {
			for _, line := range lines {
				got = append(got, string(line.Text))
				require.Len(t, got, line.Number)
			}
		}
		require.Equal(t, ending.Split(text, -1), got)
	})
}

// Whatever math/big reads in a fixed base, Number reads alike.
func FuzzNumber(f *testing.F) {
	for _, seed := range []string{"0", "-010", "0x", "1e5", "1,234,567", "1.5", "18446744073709551616", "_", "abc"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, base := range []int{10, 16} {
			got, err := Number([]byte(text), base == 16, 1<<30)
			if want, ok := new(big.Int).SetString(text, base); ok {
				require.NoError(t, err)
				require.Zero(t, want.Cmp(got))
			}
		}
	})
}

func TestNumberLengths(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, length := range []int{1, 18, 19, 20, 38, 39, 617, splitDigits, splitDigits + 1, 5*splitDigits + 3} {
		digits := make([]byte, length)
		for i := range digits {
			digits[i] = '0' + byte(random.IntN(10))
		}
		for _, text := range [][]byte{slices.Concat([]byte("1"), digits), bytes.Repeat([]byte("9"), length)} {
			for _, base := range []int{10, 16} {
				want, _ := new(big.Int).SetString(string(text), base)
				got, err := Number(text, base == 16, want.BitLen())
				require.NoError(t, err)
				require.Zero(t, want.Cmp(got), "%d digits in base %d", len(text), base)
				_, err = Number(text, base == 16, want.BitLen()-1)
				require.ErrorContains(t, err, "over the limit")
			}
		}
	}
}

func BenchmarkNumber(b *testing.B) {
	for _, length := range []int{617, 315_000} {
		text := strings.Repeat("7", length)
		b.Run(fmt.Sprint("Number/", length), func(b *testing.B) {
			for b.Loop() {
				_, _ = Number([]byte(text), false, 1<<20)
			}
		})
		b.Run(fmt.Sprint("SetString/", length), func(b *testing.B) {
			for b.Loop() {
				new(big.Int).SetString(text, 10)
			}
		})
	}
}
