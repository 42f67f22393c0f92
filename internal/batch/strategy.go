package batch

import (
	"errors"
	"fmt"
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

// ErrUnsupported says that a forced back end or strategy cannot serve a batch.
var ErrUnsupported = errors.New("the forced choice cannot serve this batch")
