package engine

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

var some = Situation{Operation: "some", Sizes: [4]int{3}}

func TestExperienceMovesWorkOffASlowCPUAndGivesItAnotherChance(t *testing.T) {
	e := open(Either)
	onCPU, onGPU := Offer{Backend: CPU, Time: time.Millisecond}, Offer{Backend: CUDA, Time: time.Second}
	first := choose(t, e, some, onCPU, onGPU)
	assert.Equal(t, CPU, first.Backend)
	assert.True(t, first.Provisional)

	for _, took := range []time.Duration{time.Hour, onCPU.Time, onCPU.Time} {
		e.experience.learn(some, wayOf(onCPU), onCPU.Time, took)
	}
	assert.Equal(t, CPU, choose(t, e, some, onCPU, onGPU).Backend, "one slow run is outvoted")

	for range timedRuns {
		e.experience.learn(some, wayOf(onCPU), onCPU.Time, time.Minute)
	}
	assert.Equal(t, CUDA, choose(t, e, some, onCPU, onGPU).Backend)
	smaller := Situation{Operation: some.Operation, Sizes: [4]int{1}}
	assert.Equal(t, CPU, choose(t, e, smaller, onCPU, onGPU).Backend, "other sizes are not affected")

	for range retryAfter + 1 {
		e.experience.learn(some, wayOf(onGPU), onGPU.Time, onGPU.Time)
	}
	assert.Equal(t, CPU, choose(t, e, some, onCPU, onGPU).Backend)
}

func TestExperienceChoosesBetweenTheCPUsMethods(t *testing.T) {
	e := open(CPU)
	offers := []Offer{{Backend: CPU, Method: 1, Time: time.Millisecond}, {Backend: CPU, Method: 2, Time: 2 * time.Millisecond}}
	for _, c := range []struct {
		want     int
		slowdown time.Duration
	}{{1, 100}, {2, 10_000}, {1, 100}} {
		choice := choose(t, e, some, offers...)
		assert.Equal(t, c.want, choice.Method)
		for range timedRuns {
			e.experience.learn(some, wayOf(choice.Offer), choice.modelled, c.slowdown*choice.modelled)
		}
	}
}
