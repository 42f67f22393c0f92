package gpuaes

import (
	"errors"
	"fmt"
)

// The causes of an error. Any other is the context's, or a device's failure.
var (
	// ErrInvalid is a wrong length, an overlap, a bad Config, or a zero Engine
	// or Cipher. Nothing was written.
	ErrInvalid = errors.New("invalid argument")
	// ErrAuthentication says that a GCM message does not match its tag.
	ErrAuthentication = errors.New("message authentication failed")
	// ErrNoDevice says that a forced back end has no usable device.
	ErrNoDevice = errors.New("no device for AES")
	// ErrClosed says that the engine has been closed.
	ErrClosed = errors.New("the AES engine is closed")
)

// errInputLost marks a failure after which the CPU cannot take over.
var errInputLost = errors.New("the input was being overwritten in place")

var (
	errPartialOverlap = fmt.Errorf("%w: the output and the input overlap in part", ErrInvalid)
	errZeroEngine     = fmt.Errorf("%w: the Engine is not from Open", ErrInvalid)
	errZeroCipher     = fmt.Errorf("%w: the Cipher is not from NewCipher", ErrInvalid)
)
