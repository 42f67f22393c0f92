package cpu

import (
	"regexp"
	"slices"
	"strings"
)

// aarch64 takes the flags to be always secret, and any instruction that it does not know to leak.
type aarch64 struct{}

var (
	armBranch     = regexp.MustCompile(`^(B|[CT]BN?Z)$`)
	armMove       = regexp.MustCompile(`^(MOVD|LDP|STP)(\.P)?$`)
	armArithmetic = regexp.MustCompile(`^(ADDS?|SUB|NEG|AND|LSR|EXTR|MUL|UMULH)$`)
	armReadsFlags = regexp.MustCompile(`^(ADC|SBC)S?$`)
	armAddress    = regexp.MustCompile(`^-?\d*\(R\d+\)`)
	armRegister   = regexp.MustCompile(`R\d+`)
)

func (aarch64) branch(op string, operands []string) (condition string, isBranch bool) {
	if !armBranch.MatchString(op) {
		return "", false
	}
	if op == "B" {
		return "", true
	}
	return operands[len(operands)-2], true
}

func (aarch64) step(s secrets, op string, operands []string) bool {
	last := len(operands) - 1
	switch {
	case armMove.MatchString(op):
		return moveLeaks(s, operands)
	case armReadsFlags.MatchString(op):
		s.set(operands[last], true)
	case armArithmetic.MatchString(op):
		// With two operands, the destination is a source too.
		s.set(operands[last], slices.ContainsFunc(operands[:max(last, 2)], s.has))
	default:
		return op != "CMP"
	}
	return false
}

// moveLeaks follows a copy, a load or a store.
func moveLeaks(s secrets, operands []string) bool {
	for _, operand := range operands {
		if armAddress.MatchString(operand) && slices.ContainsFunc(armRegister.FindAllString(operand, -1), s.has) {
			return true
		}
	}
	isStore := armAddress.MatchString(operands[len(operands)-1])
	if !isStore {
		for _, to := range operands[1:] {
			s.set(strings.Trim(to, "()"), s.has(operands[0]))
		}
	}
	return false
}
