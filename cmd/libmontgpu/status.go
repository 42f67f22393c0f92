package main

// #include "exports.h"
import "C"

import (
	"context"
	"errors"

	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/paillier"
)

// statuses is searched in order, so an error that wraps others comes before them.
var statuses = []struct {
	err    error
	status C.montgpu_status
}{
	{errHandle, C.MONTGPU_BAD_HANDLE},
	{context.Canceled, C.MONTGPU_CANCELLED},
	{montgomery.ErrClosed, C.MONTGPU_CLOSED},

	{paillier.ErrFault, C.MONTGPU_FAULT},
	{paillier.ErrFormat, C.MONTGPU_BAD_FORMAT},
	{paillier.ErrKey, C.MONTGPU_BAD_KEY},
	{paillier.ErrMixedKeys, C.MONTGPU_MIXED_KEYS},
	{paillier.ErrOverflow, C.MONTGPU_OVERFLOW},
	{paillier.ErrNotFinite, C.MONTGPU_NOT_FINITE},
	{paillier.ErrCiphertext, C.MONTGPU_BAD_CIPHERTEXT},

	{montgomery.ErrOutOfMemory, C.MONTGPU_OUT_OF_MEMORY},
	{montgomery.ErrNoDriver, C.MONTGPU_NO_GPU},
	{montgomery.ErrDriverTooOld, C.MONTGPU_NO_GPU},
	{montgomery.ErrDriverUnusable, C.MONTGPU_NO_GPU},
	{montgomery.ErrNoDevice, C.MONTGPU_NO_GPU},
	{montgomery.ErrDeviceTooOld, C.MONTGPU_NO_GPU},
	{montgomery.ErrLaunch, C.MONTGPU_GPU_FAILED},
	{montgomery.ErrContextLost, C.MONTGPU_GPU_FAILED},
	{montgomery.ErrSelfTest, C.MONTGPU_GPU_FAILED},

	{montgomery.ErrModulus, C.MONTGPU_BAD_MODULUS},
	{montgomery.ErrEvenModulus, C.MONTGPU_EVEN_MODULUS},
	{montgomery.ErrNoInverse, C.MONTGPU_NO_INVERSE},
	{montgomery.ErrTooLarge, C.MONTGPU_TOO_LARGE},
	{montgomery.ErrUnsupported, C.MONTGPU_UNSUPPORTED},
	{montgomery.ErrInvalid, C.MONTGPU_INVALID},
}

func statusOf(err error) C.montgpu_status {
	if err == nil {
		return C.MONTGPU_OK
	}
	if hasFailedItems(err) {
		return C.MONTGPU_ITEMS_FAILED
	}
	for _, known := range statuses {
		if errors.Is(err, known.err) {
			return known.status
		}
	}
	return C.MONTGPU_INTERNAL
}

func hasFailedItems(err error) bool {
	var failed *montgomery.BatchError
	return errors.As(err, &failed)
}
