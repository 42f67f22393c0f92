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

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var testFormat = Format{Columns: []Column{
	{Names: []string{"base"}, Symbols: []string{"x"}, MaxBits: 256},
	{Names: []string{"exponent"}, Symbols: []string{"e"}, MaxBits: 256},
	{Names: []string{"modulus"}, Symbols: []string{"m", "n"}, MaxBits: 64},
}}

// transcript tells what becomes of each line of a file.
func transcript(r io.Reader) string { return testFormat.transcript(r) }

func (f Format) transcript(r io.Reader) string {
	var events, warnings []string
	table := NewTable(r, f, func(line int, text string) { warnings = append(warnings, fmt.Sprintf("%d %s", line, text)) })
	for {
		lines, err := table.Read()
		if err != nil {
			if !errors.Is(err, io.EOF) {
				events = append(events, "stop: "+err.Error())
			}
			return strings.Join(append(warnings, events...), " | ")
		}
		for _, line := range lines {
			row := make([]*big.Int, len(f.Columns))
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
	"Run 7, 2024\nMODULUS;Base;e\n497;4;13":            "1 skipped as a title | " + clean,
	"# modulus base exponent\n497 4 13":                clean,
	"//modulus base exponent\n497 4 13":                clean,
	"# a comment\n4,13,497\n# another":                 clean,
	"n,base,exponent,modulus\n1,4,13,497":              clean,
	"x,e,m,note\n4,13,497,\"a,\n\"\"b\"\"\"\n4,13,497": clean + " | " + clean,
	"x,e,m\n4,13,497\n\ufeffX,E,M\n4,13,497":           clean + " | " + clean,
	"Test run 2024\n4,13,497":                          "1 skipped as a title | " + clean,
	"base,exponent,modulus\n":                          "",

	// Under a header, an empty cell keeps its place.
	"x\te\tm\n4\t\t497\t9":    "2: cell 2 is empty, and the row's cells do not match the header's",
	"x\te\tm\n\t13\t497\t9":   "2: cell 1 is empty, and the row's cells do not match the header's",
	"x,e,m\n,13,497,9":        "2: cell 1 is empty, and the row's cells do not match the header's",
	"x\te\tm\n4\t\t497":       "2: exponent is missing",
	"x\t\te\tm\n4\t9\t\t497":  "2: cell 3 is empty, and the row's cells do not match the header's",
	"x\t\te\tm\n4\t\t13\t497": clean,
	"x\t\te\tm\n4\t13\t497":   clean,
	"x\te\tm\n4\t13\t497\t\t": clean,

	"2^2,(3*4+1),500-3*1":      clean,
	"x,e,m\n\"2 ** 2\",13,497": clean,
	"2^2 -1 7":                 "[4 -1 7]",
	"2 ^ 2,13,497":             "1: an expression has spaces and no quotes",
	"2^2 - 1 13 497":           "1: an expression has spaces and no quotes",
	"4,1\\\n3,\\\n497":         clean,
	"x = 4, e = 13, m = 497":   `1: the row has the label "x" before a number`,

	"4,13,497 # one, or two; or \"three\n4 13 497// x":     clean + " | " + clean,
	"x,e,m # from run 3\n#off\n4,13,497, // done":          clean,
	"x,e,m,note\n4,13,497 # a, b, c\n4,13,497,#2 http://x": clean + " | " + clean,
	"#,x,e,m\n#1,4,13,497\n// a comment":                   clean,
	"x,e,m,id\n4,13,1,000, #3":                             "2: the row has 5 fields, and the header 4",
	"4 #N/A 497":                                           "1: exponent is not a whole number: it contains '#'",
	"2024 results\n4,13,497":                               "1 skipped as a title | " + clean,

	// A bad first row is never a title.
	"4x,13,497\n4,13,497":                     "1: base is not a whole number: it contains 'x' | " + clean,
	"4 13 497 as in the first book\n4,13,497": "1: expected base, exponent, modulus, but the row has 8 field(s) | " + clean,
	"#N/A,#N/A,497\n4,13,497":                 "1: base is not a whole number: it contains '#' | " + clean,
	"ff,ab,cd\n4,13,497":                      "1: base is not a decimal number: it has hex digits | " + clean,
	"4,13\n4,13,497":                          "1: expected base, exponent, modulus, but the row has 2 field(s) | " + clean,
	"\"4,13,497\n4,13,497":                    "1: a quote is never closed | " + clean,
	"4 000\t13\t497":                          "1: base is not a whole number: it contains ' '",
	"4,,497":                                  "1: exponent is missing",
	"just words":                              "1: expected base, exponent, modulus, but the row has 2 field(s)",
	"1,23457E+22;3;5":                         "1: base is 1,23457E+22: scientific notation, in which a spreadsheet rounds long numbers",
	"4;65.537;7":                              "1: exponent is ambiguous: its '.' may mark thousands or a fraction",
	"1,1,18446744073709551616":                "1: modulus has 65 bits, over the limit of 64 bits",
	"id,x,e,m\na,1,000,13,497":                "2: the row has 5 fields, and the header 4",
	"foo,bar,baz\n4,13,497":                   "stop: line 1: the header has no column for base",
	"x,e,m,n\n4,13,497,1":                     `stop: line 1: the header has two columns for modulus: "m" and "n"`,
	"4,13,497\nm,e,x\n497,13,4":               clean + " | stop: line 2: a header changes the columns of the rows above it",
	"id,x,e,m\n\"a,1,2,3\nb,4,13,497":         "stop: line 2: a quote is never closed",
	"PK\x03\x04\x00\x00":                      "stop: line 1: the input is not text: it holds zero bytes",
}

func TestTable(t *testing.T) {
	for text, want := range tables {
		if got := transcript(strings.NewReader(text)); got != want {
			t.Errorf("%q:\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestOneColumn(t *testing.T) {
	format := Format{Columns: []Column{{Names: []string{"number", "n"}, Symbols: []string{"p"}, MaxBits: 64}}}
	const (
		labelled = `the row has the label "n" before a number`
		slashes  = "is ambiguous: its // may divide or begin a remark"
		hash     = "number is not a whole number: it contains '#'"
		cutShort = "the number is wrapped, and its next line is missing"
		colons   = "number is bytes with colons between them, as OpenSSL prints a number"
	)
	for text, want := range map[string]string{
		// No number is dropped without a word.
		"n = 31":               "1: " + labelled,
		"n=31":                 "1: " + labelled,
		"n: 31\nn: 37":         "1: " + labelled + " | 2: " + labelled,
		"n = 2^5-1":            "1: " + labelled,
		"n = 1.5":              "1: " + labelled,
		"n=7\n37":              "1: " + labelled + " | [37]",
		"n,31":                 "1: expected number, but the row has 2 field(s)",
		"n = 31\n37":           "1: " + labelled + " | [37]",
		"n = 31\nn\n37":        "1 skipped as a title | [37]",
		"Primes\nn,2024\n31,x": "2 taken as the header, though it holds a number | [31]",
		"id,n\np,31\nq,37":     "[31] | [37]",
		"Primes\nn\n31":        "[31]",
		"id,n\na,3\nSUM:,3":    "3 looks like a total, and is taken as a row | [3] | [3]",

		// A first line that carries a number keeps its place.
		"2^5-1 # known\n37":                             "[31] | [37]",
		"31 // from last week\n// batch 2\n#41\n#x\n37": "[31] | [37]",
		"#batch\n//\n31":                                "[31]",
		"2 ^ 5 - 1\n3! + 1;\n5# + 1 # prime":            "[31] | [7] | [31]",
		"2^5-1 is known\n37":                            "1: expected number, but the row has 3 field(s) | [37]",
		"31 (an old one)\n37":                           "1: expected number, but the row has 4 field(s) | [37]",
		"Fermat 2^16+1\n37":                             "1: expected number, but the row has 2 field(s) | [37]",
		"Fermat: 65537\n37":                             `1: the row has the label "Fermat" before a number | [37]`,
		"Primes below 100000\nBatch #7\n37":             "1 skipped as a title | 2 skipped as a title | [37]",
		"2024 results\nn\n37":                           "1 skipped as a title | [37]",

		// A mark that may be arithmetic begins no remark.
		"100//7\n100 // 7\n(10^3-1) // 9 # ones": "1: number is not a whole number: it contains '/' | 2: the row " + slashes + " | 3: the row " + slashes,
		"5 # + 1\n5 #\n#N/A\n#####":              "1: expected number, but the row has 4 field(s) | 2: expected number, but the row has 2 field(s) | 3: " + hash + " | 4: " + hash,

		"12\\\n34\\\r\n5\n7":             "[12345] | [7]",
		"  -12\\ \n  34":                 "[-1234]",
		"7\n12\\":                        "[7] | 2: " + cutShort,
		"12\\\n\n7":                      "1: " + cutShort + " | [7]",
		"n = 12\\\n34":                   "1: " + labelled,
		"n,path\n3,C:\\a\\\n5,D:\\":      "[3] | [5]",
		"# see 12\\\n7":                  "[7]",
		"  00:c3:11:7a:\n  49\n7":        "1: " + colons + " | [7]",
		"31L\n0x1fL\n31n":                "[31] | [31] | [31]",
		"2^5-1\n(9-2)":                   "[31] | [7]",
		"n and notes\n2^5 -1\n2 ^ 5\n31": "2: an expression has spaces and no quotes | 3: an expression has spaces and no quotes | [31]",
	} {
		assert.Equal(t, want, format.transcript(strings.NewReader(text)), "%q", text)
		assert.Equal(t, want, format.transcript(iotest.OneByteReader(strings.NewReader(text))), "%q", text)
	}
	long := strings.Repeat(strings.Repeat("7", 68)+"\\\n", MaxLine/60) + "7\n31"
	assert.Equal(t, "1: the line is over the limit of 2 MiB | [31]", format.transcript(strings.NewReader(long)))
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
