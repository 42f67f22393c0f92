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

// Plan is a back end's offer to run a group.
type Plan struct {
	// Strategy is never Auto.
	Strategy Strategy
	// Kernel names the code that would run, for people.
	Kernel string
	// Time is the predicted duration of the run, and Setup that of what must be
	// done once before it, and has not been.
	Time, Setup time.Duration
}

// Cost returns the plan's time with the part of its set-up that is still to be
// justified, after `forgone` has been lost by avoiding set-ups.
func (p Plan) Cost(forgone time.Duration) time.Duration { return p.Time + max(0, p.Setup-forgone) }

// ErrUnsupported says that a forced back end or strategy cannot serve a batch.
var ErrUnsupported = errors.New("the forced choice cannot serve this batch")
