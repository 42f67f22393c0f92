package cpu

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Only pick, which is for public digits, lets a number reach a branch or an address.
// The test reads the source, so it covers instructions that the processor lacks.
func TestAssemblyHidesItsNumbers(t *testing.T) {
	var checked int
	var leaking []string
	for _, file := range []string{"simd/kernels_amd64.s", "../num/nat/adx_amd64.s"} {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		for _, text := range strings.Split(string(source), "TEXT ·")[1:] {
			name, _, _ := strings.Cut(text, "(")
			checked++
			if leaks(strings.Split(text, "\n")[1:]) {
				leaking = append(leaking, name)
			}
		}
	}
	require.GreaterOrEqual(t, checked, 30)
	require.ElementsMatch(t, []string{"pickIFMA", "pickAVX2"}, leaking)
}

func TestLeaksAreFound(t *testing.T) {
	for program, want := range map[string]bool{
		"MOVQ (AX), BX; ADDQ CX, BX; JNZ end; end:":                      true,
		"VPTEST Y0, Y0; JNZ end; end:":                                   true,
		"VPMOVMSKB Y0, BX; MOVQ (AX)(BX*8), CX":                          true,
		"again:; MOVQ (BX), CX; MULXQ (AX), BX, CX; DECQ SI; JNZ again":  true,
		"CMPQ (AX), BX; CMOVQGT CX, DX; MOVQ (DX), DX":                   true,
		"VMOVDQU64 (AX), K1, Z0":                                         true,
		"MOVQ (AX), BX; MOVQ n+8(FP), BX; ADCQ (BX), CX; DECQ BX; JNZ x": false,
	} {
		require.Equal(t, want, leaks(strings.Split(program, ";")), program)
	}
}

// secrets holds the general registers, and "flags", that depend on a number. Numbers
// are in all other registers, and in all memory but the arguments.
type secrets map[string]bool

var (
	generalRegister = regexp.MustCompile(`^([A-D]X|[SD]I|BP|R\d+)$`)
	addressRegister = regexp.MustCompile(`\((\w+)`)
	// These instructions ignore their destination's value.
	overwrites = regexp.MustCompile(`^(MOV|LEA|IMUL3|MULX|[VK])`)
	// Every carry is taken to be a secret.
	readsCarry = regexp.MustCompile(`^(ADC|ADOX|SBB|SET)`)
	onlyFlags  = regexp.MustCompile(`^CMP|TEST`)
	// These set the flags that a jump can read. Any other that changes a flag changes only some.
	setsFlags    = regexp.MustCompile(`^(CMP|TEST|ADD|SUB|XOR|AND|NEG|DEC|INC)[QL]$`)
	keepsFlags   = regexp.MustCompile(`^(MOV|LEA|MULX|CMOV|SET|[VK])`)
	variableTime = regexp.MustCompile(`DIV|GATHER|SCATTER|MASKMOV|CALL`)
)

func (s secrets) has(operand string) bool {
	switch {
	case strings.HasPrefix(operand, "$") || strings.HasSuffix(operand, "(FP)"):
		return false
	case generalRegister.MatchString(operand):
		return s[operand]
	}
	return true
}

// leaks reports whether a number can reach a branch or an address on any path through a routine.
func leaks(lines []string) bool {
	// atLabel gathers the secrets of every way to each label, until a pass adds none.
	atLabel := map[string]secrets{}
	for grew := true; grew; {
		grew = false
		reach := func(label string, s secrets) {
			if atLabel[label] == nil {
				atLabel[label] = secrets{}
			}
			for r := range s {
				grew = grew || !atLabel[label][r]
				atLabel[label][r] = true
			}
		}
		s := secrets{}
		for _, line := range lines {
			fields := strings.Fields(strings.ReplaceAll(line, ",", " "))
			if len(fields) == 0 || fields[0] == "//" {
				continue
			}
			op, operands := fields[0], fields[1:]
			switch label, isLabel := strings.CutSuffix(op, ":"); {
			case isLabel:
				reach(label, s)
				s = maps.Clone(atLabel[label])
			case op == "JMP":
				reach(operands[0], s)
				s = secrets{}
			case op[0] == 'J':
				if s["flags"] {
					return true
				}
				reach(operands[0], s)
			case len(operands) > 0 && s.step(op, operands):
				return true
			}
		}
	}
	return false
}

// step follows an instruction that is no jump, and reports whether it leaks.
func (s secrets) step(op string, operands []string) bool {
	for i, operand := range operands {
		// A register's lowest byte is written as AL to DL, or by its whole name.
		if len(operand) == 2 && operand[1] == 'L' {
			operands[i] = operand[:1] + "X"
		}
	}
	last := len(operands) - 1
	var address []string
	for _, match := range addressRegister.FindAllStringSubmatch(strings.Join(operands, " "), -1) {
		if match[1] != "FP" && match[1] != "SB" {
			address = append(address, match[1])
		}
	}
	sources, results := operands, operands[last:]
	switch {
	case op == "LEAQ":
		sources, address = address, nil
	case op == "MULXQ":
		sources, results = []string{operands[0], "DX"}, operands[1:]
	case onlyFlags.MatchString(op):
		results = nil
	case overwrites.MatchString(op):
		sources = operands[:last]
	case strings.HasPrefix(op, "XOR") && operands[0] == operands[1]:
		sources = nil
	}
	secret := slices.ContainsFunc(sources, s.has) || readsCarry.MatchString(op) ||
		strings.HasPrefix(op, "CMOV") && s["flags"]
	masked := slices.ContainsFunc(operands[:last], func(o string) bool { return o[0] == 'K' })
	if variableTime.MatchString(op) || slices.ContainsFunc(address, s.has) || masked && address != nil {
		return true
	}

	for _, r := range results {
		s.set(r, secret)
	}
	if setsFlags.MatchString(op) || onlyFlags.MatchString(op) {
		s.set("flags", secret)
	} else if secret && !keepsFlags.MatchString(op) {
		s.set("flags", true)
	}
	return false
}

func (s secrets) set(r string, secret bool) {
	if secret {
		s[r] = true
	} else {
		delete(s, r)
	}
}
