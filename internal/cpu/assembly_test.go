package cpu

import (
	"cmp"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Only pick, which is for public digits, lets a number reach a branch or an address.
// The test reads the source, so it covers instructions that the processor lacks.
func TestAssemblyHidesItsNumbers(t *testing.T) {
	var checked int
	var leaking []string
	for file, a := range map[string]architecture{
		"simd/kernels_amd64.s":        x86{},
		"../num/nat/assembly_amd64.s": x86{},
		"../num/nat/assembly_arm64.s": aarch64{},
	} {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		for _, text := range strings.Split(expandMacros(string(source)), "TEXT ·")[1:] {
			name, _, _ := strings.Cut(text, "(")
			checked++
			if leaks(a, strings.Split(text, "\n")[1:]) {
				leaking = append(leaking, name)
			}
		}
	}
	require.GreaterOrEqual(t, checked, 34)
	require.ElementsMatch(t, []string{"pickIFMA", "pickAVX2"}, leaking)
}

func TestLeaksAreFoundOnX86(t *testing.T) {
	for program, want := range map[string]bool{
		"MOVQ (AX), BX; ADDQ CX, BX; JNZ end; end:":                      true,
		"VPTEST Y0, Y0; JNZ end; end:":                                   true,
		"VPMOVMSKB Y0, BX; MOVQ (AX)(BX*8), CX":                          true,
		"again:; MOVQ (BX), CX; MULXQ (AX), BX, CX; DECQ SI; JNZ again":  true,
		"CMPQ (AX), BX; CMOVQGT CX, DX; MOVQ (DX), DX":                   true,
		"VMOVDQU64 (AX), K1, Z0":                                         true,
		"MOVQ (AX), BX; MOVQ n+8(FP), BX; ADCQ (BX), CX; DECQ BX; JNZ x": false,
	} {
		require.Equal(t, want, leaks(x86{}, strings.Split(program, ";")), program)
	}
}

func TestLeaksAreFoundOnARM(t *testing.T) {
	for program, want := range map[string]bool{
		"MOVD (R0), R1; CBZ R1, end; end:":                                                true,
		"LDP (R0), (R1, R2); TBZ $0, R2, end; end:":                                       true,
		"MOVD (R0), R1; CMP R1, R2; BEQ end; end:":                                        true,
		"MOVD (R0), R1; ADD R1, R2; MOVD R3, 8(R2)":                                       true,
		"MOVD (R0), R1; MOVD (R2)(R1<<3), R3":                                             true,
		"ADC ZR, ZR, R1; STP (R2, R3), (R1)":                                              true,
		"again:; MOVD (R1), R2; MUL R2, R3, R1; SUB $1, R4; CBNZ R4, again":               true,
		"MOVD (R0), R1; UDIV R1, R2, R3":                                                  true,
		"#define at R1; #define LOAD \\; MOVD (R0), at \\; MOVD (at), R2; LOAD":           true,
		"MOVD (R0), R1; MOVD n+8(FP), R1; LDP.P 16(R1), (R2, R3); SUB $1, R1; CBNZ R1, x": false,
	} {
		source := expandMacros(strings.ReplaceAll(program, "; ", "\n"))
		require.Equal(t, want, leaks(aarch64{}, strings.Split(source, "\n")), program)
	}
}

var (
	comment    = regexp.MustCompile(`//.*`)
	macro      = regexp.MustCompile(`#define (\w+) ((?:.*\\\n)*.*)`)
	identifier = regexp.MustCompile(`\w+`)
)

// expandMacros takes those without parameters, each of which may use the ones before it.
func expandMacros(source string) string {
	macros := map[string]string{}
	expand := func(text string) string {
		return identifier.ReplaceAllStringFunc(text, func(name string) string { return cmp.Or(macros[name], name) })
	}
	source = comment.ReplaceAllString(source, "")
	for _, match := range macro.FindAllStringSubmatch(source, -1) {
		macros[match[1]] = expand(strings.TrimSpace(strings.ReplaceAll(match[2], `\`, "")))
	}
	return expand(macro.ReplaceAllString(source, ""))
}
