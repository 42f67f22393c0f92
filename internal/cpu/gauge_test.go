package cpu

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestGaugeForgetsABusyMoment(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		readings := []float64{3, 1.5, 2, 1, 4, 0.5}
		read := gauge(func() (next float64) {
			next, readings = readings[0], readings[1:]
			return next
		})
		for _, want := range []float64{3, 1.5, 1.5, 1, 1, 1} {
			require.Equal(t, want, read())
			require.Equal(t, want, read())
			time.Sleep(time.Second)
		}
		require.Len(t, readings, 1)
	})
}
