package engine

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/internal/testkit/need"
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
		e.experience.learn(first.way(), shape, first.modelled, took)
	}
	assert.Equal(t, CPU, choose(shape).Backend, "one slow run is outvoted")

	for range timedRuns {
		e.experience.learn(coarseOnCPU, shape, time.Nanosecond, time.Hour/1000)
		e.experience.learn(fineOnCPU, shape, time.Nanosecond, time.Hour/1000)
	}
	assert.Equal(t, CUDA, choose(shape).Backend)
	assert.Equal(t, CPU, choose(batch.Shape{Count: 1, ModBits: 256, ExpBits: 8}).Backend, "other shapes are not affected")

	for range patience + 1 {
		e.experience.learn(onGPU, shape, time.Millisecond, time.Millisecond)
	}
	assert.Equal(t, CPU, choose(shape).Backend)
}

func TestExperienceChoosesBetweenTheCPUsStrategies(t *testing.T) {
	e, err := Open(Config{Backend: CPU})
	require.NoError(t, err)
	defer e.Close()
	shape := batch.Shape{Count: 1, ModBits: 2048, ExpBits: 2048}
	_, err = e.cpu.Plan(shape, batch.Fine)
	need.Or(t, "ifma", err)

	for _, c := range []struct {
		want     batch.Strategy
		slowdown time.Duration
	}{{batch.Fine, 100}, {batch.Coarse, 10_000}, {batch.Fine, 100}} {
		choice, err := e.Choose(shape)
		require.NoError(t, err)
		require.Equal(t, c.want, choice.Strategy)
		for range timedRuns {
			e.experience.learn(choice.way(), shape, choice.modelled, c.slowdown*choice.modelled)
		}
	}
}
