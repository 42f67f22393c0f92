package batch

import (
	"errors"
	"fmt"
	"time"
)

// Strategy is how much of a processor works on one item. The values are those
// of the public type.
type Strategy int

// The strategies.
const (
	Auto Strategy = iota
	Coarse
	Warp
	Fine
	Tensor
)

var strategyNames = [...]string{"auto", "coarse", "warp", "fine", "tensor"}

func (s Strategy) String() string {
	if s < 0 || int(s) >= len(strategyNames) {
		return fmt.Sprintf("Strategy(%d)", int(s))
	}
	return strategyNames[s]
}

// Plan is how the CPU would run a group.
type Plan struct {
	// Strategy is never Auto.
	Strategy Strategy
	// Kernel names the code that would run, for people.
	Kernel string
	// Time is the predicted duration of the run.
	Time time.Duration
}

// ErrUnsupported says that a forced back end or strategy cannot serve a batch.
var ErrUnsupported = errors.New("the forced choice cannot serve this batch")
