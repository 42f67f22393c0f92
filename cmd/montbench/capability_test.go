package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/testkit/need"
	"github.com/montgpu/montgpu/montgomery"
)

// Tensor needs capability 8.0, so a card that is held to less must refuse it.
func TestACapabilityHoldsBackKernels(t *testing.T) {
	plan := func(cards capability) error {
		e, err := cards.open(montgomery.Config{Backend: montgomery.CUDA, Strategy: montgomery.Tensor})
		if err != nil {
			return err
		}
		defer e.Close()
		_, err = e.Plan(montgomery.Shape{Count: 2, ModulusBits: 1024, ExponentBits: 17, OneModulus: true})
		return err
	}
	need.Or(t, "gpu", plan(capability{}))
	require.NoError(t, plan(capability{8, 0}))
	require.ErrorIs(t, plan(capability{7, 5}), montgomery.ErrUnsupported)
}
