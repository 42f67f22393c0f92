//go:build cgo

package main

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAPanicBecomesAStatus(t *testing.T) {
	const internal = 7
	call := montgpu_call_open()
	defer montgpu_close(call)
	fail := func(context.Context) error { panic("out of order") }
	require.EqualValues(t, internal, run(0, fail))
	require.EqualValues(t, internal, run(call, fail))

	state, err := lookUp[*callState](call)
	require.NoError(t, err)
	require.Equal(t, state.texts["a bug in montgpu: out of order"], montgpu_message(call))
}
