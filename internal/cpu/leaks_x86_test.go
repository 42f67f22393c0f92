package cpu

import (
	"regexp"
	"slices"
	"strings"
)

var (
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

type x86 struct{}

func (x86) branch(op string, _ []string) (condition string, isBranch bool) {
	if op == "JMP" {
		return "", true
	}
	return "flags", op[0] == 'J'
}

func (x86) step(s secrets, op string, operands []string) bool {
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
