package engine

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/emulator"
)

func TestExperienceMovesWorkOffASlowCPUAndGivesItAnotherChance(t *testing.T) {
	e, err := Open(Config{Driver: emulator.New(t, emulator.Hopper())})
	require.NoError(t, err)
	defer e.Close()
	shape := batch.Shape{Count: 3, ModBits: 256, ExpBits: 8}
	choose := func(s batch.Shape) Choice {
		choice, err := e.Choose(s)
		require.NoError(t, err)
		return choice
	}
	first := choose(shape)
	assert.Equal(t, CPU, first.Backend)
	assert.True(t, first.Provisional)

	for _, took := range []time.Duration{time.Hour, first.Time, first.Time} {
		e.experience.learn(CPU, shape, first.modelled, took)
	}
	assert.Equal(t, CPU, choose(shape).Backend, "one slow run is outvoted")

	for range timedRuns {
		e.experience.learn(CPU, shape, first.modelled, time.Hour)
	}
	assert.Equal(t, CUDA, choose(shape).Backend)
	assert.Equal(t, CPU, choose(batch.Shape{Count: 1, ModBits: 256, ExpBits: 8}).Backend, "other shapes are not affected")

	for range patience + 1 {
		e.experience.learn(CUDA, shape, time.Millisecond, time.Millisecond)
	}
	assert.Equal(t, CPU, choose(shape).Backend)
}
