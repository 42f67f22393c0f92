package cpu

import (
	"maps"
	"regexp"
	"strings"
)

// An architecture says what its instructions do with secrets.
type architecture interface {
	// branch returns what decides a jump to the last operand: "flags", a register, or nothing.
	branch(op string, operands []string) (condition string, isBranch bool)
	// step follows any other instruction, and reports whether it leaks.
	step(s secrets, op string, operands []string) bool
}

// secrets holds the general registers, and "flags", that depend on a number. Numbers
// are in all other registers, and in all memory but the arguments.
type secrets map[string]bool

var generalRegister = regexp.MustCompile(`^([A-D]X|[SD]I|BP|ZR|R\d+)$`)

func (s secrets) has(operand string) bool {
	switch {
	case strings.HasPrefix(operand, "$") || strings.HasSuffix(operand, "(FP)"):
		return false
	case generalRegister.MatchString(operand):
		return s[operand]
	}
	return true
}

func (s secrets) set(r string, secret bool) {
	if secret {
		s[r] = true
	} else {
		delete(s, r)
	}
}

// leaks reports whether a number can reach a branch or an address on any path through a routine.
func leaks(a architecture, lines []string) bool {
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
			if len(fields) == 0 {
				continue
			}
			op, operands := fields[0], fields[1:]
			label, isLabel := strings.CutSuffix(op, ":")
			condition, isBranch := a.branch(op, operands)
			switch {
			case isLabel:
				reach(label, s)
				s = maps.Clone(atLabel[label])
			case isBranch && s[condition]:
				return true
			case isBranch:
				reach(operands[len(operands)-1], s)
				if condition == "" {
					s = secrets{}
				}
			case len(operands) > 0 && a.step(s, op, operands):
				return true
			}
		}
	}
	return false
}
