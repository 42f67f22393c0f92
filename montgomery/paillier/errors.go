package paillier

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/internal/scheme"
)

// The errors of this package. Bad arguments give [montgomery.ErrInvalid],
// and a key or array that is closed gives [montgomery.ErrClosed].
var (
	// ErrKey refuses a key that is inconsistent, or of an unsupported size.
	ErrKey = errors.New("unusable Paillier key")
	// ErrMixedKeys refuses an array that belongs to another key.
	ErrMixedKeys = errors.New("the array belongs to another key")
	// ErrOverflow says that a value is outside its range, or that a result could be.
	ErrOverflow = errors.New("overflow")
	// ErrNotFinite fails an item that is NaN or infinite.
	ErrNotFinite = errors.New("the value is NaN or infinite")
	// ErrCiphertext fails an item that no encryption gives.
	ErrCiphertext = errors.New("not a ciphertext")
	// ErrFault says that a computation with the private key failed its check. Nothing of it is
	// returned, since a result that is wrong modulo one prime gives the other away.
	ErrFault = scheme.ErrFault
	// ErrFormat refuses bytes that are not the byte form of an array.
	ErrFormat = errors.New("not the byte form of a Paillier array")
)

var (
	errOutOfRange = fmt.Errorf("%w: it is not below n²", ErrCiphertext)
	errNotUnit    = fmt.Errorf("%w: it shares a factor with n, or the hardware made a mistake", ErrCiphertext)
	errOutside    = fmt.Errorf("%w: the plaintext is outside its array's range; it outgrew that, or the ciphertext is damaged or of another key", ErrOverflow)
	errCompressed = fmt.Errorf("%w: a compressed array can only be masked, decrypted or turned into its byte form", montgomery.ErrInvalid)
	errNoKey      = fmt.Errorf("%w: a key comes from this package's functions, and is not nil", montgomery.ErrInvalid)
	errNoArray    = fmt.Errorf("%w: an array comes from a key or another array, and is not nil", montgomery.ErrInvalid)

	errExponentOfIntegers = fmt.Errorf("%w: only floats have an exponent other than 0", montgomery.ErrInvalid)
)

// closedError is [montgomery.ErrClosed] for something of this package's.
type closedError string

func (e closedError) Error() string      { return string(e) + " is closed" }
func (closedError) Is(target error) bool { return target == montgomery.ErrClosed }

// failures collects bad items from several goroutines.
type failures struct {
	mu    sync.Mutex
	items []montgomery.ItemError
}

func (f *failures) add(index int, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.items = append(f.items, montgomery.ItemError{Index: index, Err: err})
}

// err returns a [*montgomery.BatchError], or nil if no item is bad.
func (f *failures) err() error {
	if len(f.items) == 0 {
		return nil
	}
	slices.SortFunc(f.items, func(a, b montgomery.ItemError) int { return cmp.Compare(a.Index, b.Index) })
	return &montgomery.BatchError{Items: f.items}
}

// asCiphertextErrors puts the failed items of a vector in this package's terms.
func asCiphertextErrors(err error) error {
	if failed, ok := errors.AsType[*montgomery.BatchError](err); ok {
		for i, item := range failed.Items {
			switch {
			case errors.Is(item.Err, montgomery.ErrOutOfRange):
				failed.Items[i].Err = errOutOfRange
			case errors.Is(item.Err, montgomery.ErrNoInverse):
				failed.Items[i].Err = errNotUnit
			}
		}
	}
	return err
}
