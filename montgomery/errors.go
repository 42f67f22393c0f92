package montgomery

import (
	"fmt"
	"strings"
	"unsafe"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/engine"
)

// The causes of an [ItemError].
var (
	ErrNil         = batch.ErrNil         // an operand is nil
	ErrModulus     = batch.ErrModulus     // m ≤ 0
	ErrEvenModulus = batch.ErrEvenModulus // ModExpSecret, Jacobi or NewModulus was given an even modulus
	ErrNoInverse   = batch.ErrNoInverse   // a number to be inverted shares a factor with m
	ErrTooLarge    = batch.ErrTooLarge    // a number, or a secret's width, is over a limit
)

// The causes for which a whole call is refused.
var (
	ErrInvalid     = batch.ErrInvalid     // unequal lengths, a bad Packed, a bad Config
	ErrUnsupported = batch.ErrUnsupported // the forced back end or strategy cannot serve
	ErrClosed      = engine.ErrClosed
)

// The kinds of [DeviceError]. The text of each says what to do.
var (
	ErrNoDriver       = device.ErrNoDriver
	ErrDriverTooOld   = device.ErrDriverTooOld
	ErrNoDevice       = device.ErrNoDevice
	ErrDeviceTooOld   = device.ErrDeviceTooOld
	ErrDriverUnusable = device.ErrDriverUnusable // the driver is badly installed, or rejects a kernel
	ErrOutOfMemory    = device.ErrOutOfMemory    // not even one item fits the GPU, or a vector does not fit the host
	ErrLaunch         = device.ErrLaunch         // a driver call failed; later ones may work
	ErrContextLost    = device.ErrContextLost    // the GPU is unusable until the program restarts
	ErrSelfTest       = device.ErrSelfTest       // a kernel failed its known-answer test, and is not used
)

// DeviceError is a failure of the driver or of a GPU. Its field Device is the
// GPU's index or -1, Kind is one of the errors above, and Cause has the
// particulars. [errors.Is] matches both Kind and Cause.
type DeviceError = device.Fault

// ItemError says why one item has no result.
type ItemError struct {
	Index int
	Err   error
}

func (e *ItemError) Error() string { return fmt.Sprintf("item %d: %v", e.Index, e.Err) }

// Unwrap returns the cause.
func (e *ItemError) Unwrap() error { return e.Err }

// BatchError lists the items of a batch that have no result. The other items'
// results are good.
type BatchError struct {
	// Items is in order of index.
	Items []ItemError
}

func (e *BatchError) Error() string {
	const shown = 3
	var causes []string
	for i := range e.Items[:min(shown, len(e.Items))] {
		causes = append(causes, e.Items[i].Error())
	}
	if more := len(e.Items) - shown; more > 0 {
		causes = append(causes, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(causes, "; ")
}

// Unwrap returns an [*ItemError] for each failed item.
func (e *BatchError) Unwrap() []error {
	errs := make([]error, len(e.Items))
	for i := range e.Items {
		errs[i] = &e.Items[i]
	}
	return errs
}

func batchError(failures []batch.Failure) error {
	if len(failures) == 0 {
		return nil
	}
	items := make([]ItemError, len(failures))
	for i, f := range failures {
		items[i] = ItemError(f)
	}
	return &BatchError{items}
}

// ownBatchError is batchError with no copy, for some failures that nothing else keeps.
func ownBatchError(failures []batch.Failure) error {
	return &BatchError{unsafe.Slice((*ItemError)(&failures[0]), len(failures))}
}
