package batchrsa

import "errors"

// The errors of this package. Items also fail with those of [crypto/rsa]:
// ErrDecryption, ErrVerification and ErrMessageTooLong. Bad options give
// [montgomery.ErrInvalid].
var (
	// ErrKey refuses a key that is inconsistent, or of an unsupported size.
	ErrKey = errors.New("unusable RSA key")
	// ErrInput fails an item: a digest of the wrong length, or a raw block that
	// is not a number below the modulus, of the modulus's length.
	ErrInput = errors.New("bad input")
	// ErrFault fails an item whose result was wrong, as after a hardware fault.
	// Trying it again is safe.
	ErrFault = errors.New("the result failed its check with the public exponent and was withheld")
	// ErrBusy refuses a call that finds a [Batcher]'s queue full.
	ErrBusy = errors.New("the batcher's queue is full")
	// ErrClosed refuses a call on a [PrivateKey] or [Batcher] that is closed.
	ErrClosed = errors.New("the key or batcher is closed")
)
