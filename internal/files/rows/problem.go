package rows

import "fmt"

// problem is a fault in the input, and what its author can do about it.
type problem struct{ cause, fix string }

func (p *problem) Error() string { return p.cause }

// Hint says how to mend the input.
func (p *problem) Hint() string { return p.fix }

func problemf(fix, format string, args ...any) error {
	return &problem{fmt.Sprintf(format, args...), fix}
}
