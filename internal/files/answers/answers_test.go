package answers

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var files = []struct{ name, text, want string }{
	{"exp.txt", "# note\n\nModExp = 02\nA = -03\nE = 0b\nM = 07", "3: op 0 -3 11 7 2;"},
	{"crlf.txt", "\ufeffModMul = 6\r\nA = 2\r\nB = 3\r\nM = 1F\r\n \r\nModSquare = 4\r\nA = 2\r\nM = 5\r\n", "1: op 1 2 3 31 6;6: op 1 2 2 5 4;"},
	{"utf16.txt", "\xff\xfe" + strings.Join(strings.Split("ModInv=5\nA=3\nM=7\n", ""), "\x00") + "\x00", "1: op 0 3 -1 7 5;"},
	{"other.txt", "Result = Composite\nW = 9\nB = 2\n", "holds no ModExp"},
	{"empty.txt", "", "holds no ModExp"},
	{"short.txt", "\nModExp = 1\nA = 1\nM = 3\n", "line 2: the ModExp record has no E"},
	{"joined.txt", "ModExp = 1\nModExp = 2\n", "line 2: \"ModExp\" comes twice"},
	{"prose.txt", "hello\n", "line 1: expected `Name = hex`"},
	{"signs.txt", "ModInv = 1\nA = --1\nM = 3\n", `A is "--1", not a whole number in base 16`},
	{"huge.txt", "ModInv = 1\nM = 3\nA = " + strings.Repeat("f", maxDigits+1), "A is over the limit of 1048576 bits"},
	{"plain.CSV", "case,Result,Base, exponent,modulus\n,,,,\n\"a, b\",2,010,-0x1F, 7\n", "3: op 0 10 -31 7 2;"},
	{"semicolons.csv", "Powers\n\nbase;exponent;modulus;result\n2;3;5;3\n", "4: op 0 2 3 5 3;"},
	{"short.csv", "base,exponent,modulus,result\n1,2,3\n", "line 2: expected base, exponent, modulus, result, but the row has 3"},
	{"powers.csv", "base,exponent,modulus,result\n3,2^5-2,2^5-1,1\n", "2: op 0 3 30 31 1;"},
	{"vast.csv", strings.Repeat("2^999999,1,1,0\n", 100), "with its expressions written out, the file may be over the limit of 64 MiB"},
	{"rounded.csv", "base,exponent,modulus,result\n1,2,1.23457E+22,1\n", "line 2: modulus is 1.23457E+22: scientific notation, in which a spreadsheet rounds"},
}

func TestReadFile(t *testing.T) {
	for _, file := range files {
		t.Run(file.name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), file.name)
			require.NoError(t, os.WriteFile(path, []byte(file.text), 0o600))
			cases, err := ReadFile(path, func(int, string) {})
			if !strings.HasSuffix(file.want, ";") {
				require.ErrorContains(t, err, file.want)
				require.ErrorContains(t, err, file.name)
				return
			}
			require.NoError(t, err)
			var got strings.Builder
			for _, c := range cases {
				fmt.Fprintf(&got, "%d: op %d %v %v %v %v;", c.Line, c.Op, c.X, c.Y, c.M, c.Want)
			}
			require.Equal(t, file.want, got.String())
		})
	}
}

func FuzzParse(f *testing.F) {
	for _, file := range files {
		f.Add(file.text[:min(len(file.text), 200)])
	}
	f.Fuzz(func(t *testing.T, text string) {
		asTable := func(text string) ([]Case, error) { return parseTable(text, func(int, string) {}) }
		for _, parse := range []func(string) ([]Case, error){parseRecords, asTable} {
			cases, err := parse(text)
			require.True(t, err == nil || cases == nil)
			for _, c := range cases {
				require.True(t, c.Line > 0 && c.X != nil && c.Y != nil && c.M != nil && c.Want != nil)
			}
		}
	})
}
