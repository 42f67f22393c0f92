package montgomery_test

import (
	"bytes"
	"context"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/montgomery"
)

// rig is an engine on emulated cards, whose hook a test may change while work is running.
type rig struct {
	*montgomery.Engine
	driver *emulator.Driver
	hook   atomic.Pointer[func(call string) error]
	// freedMark says that memory went back to the driver with the mark in it.
	freedMark atomic.Bool
}

func newRig(t *testing.T, config montgomery.Config, cards ...emulator.Card) *rig {
	g := &rig{driver: emulator.New(t, cards...)}
	g.driver.Hook = func(call string, _ int) error {
		if hook := g.hook.Load(); hook != nil {
			return (*hook)(call)
		}
		return nil
	}
	g.driver.Inspect = func(memory []byte) {
		if bytes.Contains(memory, mark) {
			g.freedMark.Store(true)
		}
	}
	g.Engine = openOn(t, g.driver, config)
	return g
}

func (g *rig) setHook(hook func(call string) error) { g.hook.Store(&hook) }

// stickAt cancels a context at every driver call of some name, and holds the call up until `release`.
func (g *rig) stickAt(t *testing.T, name string) (ctx context.Context, release func()) {
	ctx, cancel := context.WithCancel(t.Context())
	stuck := make(chan struct{})
	g.setHook(func(call string) error {
		if call == name {
			cancel()
			<-stuck
		}
		return nil
	})
	release = sync.OnceFunc(func() { close(stuck) })
	t.Cleanup(release)
	return ctx, release
}

// sweep calls `run` with the driver's first call struck, then with its second, and so on until a run ends before that.
func (g *rig) sweep(t *testing.T, strike func() error, run func(struck func() bool)) {
	step := int64(1)
	if testing.Short() {
		step = 7
	}
	for number, reached := int64(1), true; reached; number += step {
		var calls atomic.Int64
		g.setHook(func(call string) error {
			// A stream that cannot be emptied is wiped only later, and a release that fails leaks.
			if call == "Synchronize" || call == "Free" || call == "DestroyEvent" || calls.Add(1) != number {
				return nil
			}
			return strike()
		})
		struck := func() bool { return calls.Load() >= number }
		run(struck)
		reached = struck()
		require.True(t, reached || number > 3, "the operation hardly calls the driver")
	}
	g.hook.Store(nil)
}

// requireWiped holds for an operation on secrets that has returned, or for WipedSoon, once the engine is closed.
func (g *rig) requireWiped(t *testing.T, op operation) {
	t.Helper()
	if op.secrecy != noSecrets {
		require.False(t, g.driver.Holds(mark) || g.freedMark.Load(), "a secret was left in memory")
	}
}

// What the runtime promises, it promises for every operation.
func TestTheRuntimeUnderEveryOperation(t *testing.T) {
	var all []operation
	for _, op := range operations {
		op.strategy = montgomery.Coarse
		all = append(all, op)
		if op.tables && op.secrecy != noSecrets {
			op.name += " on Tensor"
			op.strategy = montgomery.Tensor
			all = append(all, op)
		}
	}
	for _, op := range all {
		tests := map[string]func(*testing.T, operation){
			"a fault at every call":        func(t *testing.T, op operation) { testFaults(t, op, montgomery.CUDA) },
			"a cancellation at every call": testCancellations,
			"a stuck driver":               testStuckDriver,
			"low memory":                   testLowMemory,
		}
		// One number to factor would be the CPU's from the start. Package ops tests the fallback of many.
		if !op.resident && op.name != "Factor" {
			tests["a fallback at every call"] = func(t *testing.T, op operation) { testFaults(t, op, montgomery.AnyBackend) }
		}
		for name, test := range tests {
			t.Run(op.name+"/"+name, func(t *testing.T) {
				t.Parallel()
				test(t, op)
			})
		}
	}
}

// warmed returns a rig on which an operation has run once, and the operation.
func warmed(t *testing.T, op operation, backend montgomery.Backend) (*rig, call) {
	g := newRig(t, montgomery.Config{Backend: backend, Strategy: op.strategy, MemoryLimit: 4 << 20}, emulator.Hopper())
	run := op.prepare(t, g.Engine)
	require.NoError(t, run(t.Context()))
	g.requireWiped(t, op)
	return g, run
}

func testFaults(t *testing.T, op operation, backend montgomery.Backend) {
	g, run := warmed(t, op, backend)
	g.sweep(t, func() error { return &cuda.Error{Call: "injected", Code: codeInvalidValue} }, func(struck func() bool) {
		before := g.Stats().Fallbacks
		err := run(t.Context())
		if backend == montgomery.AnyBackend {
			require.NoError(t, err)
			require.Equal(t, struck(), g.Stats().Fallbacks > before)
		} else if err != nil {
			requireFault(t, err, montgomery.ErrLaunch)
		}
		if !op.resident { // a block whose wiping fails is kept out of use, and wiped when it is released
			g.requireWiped(t, op)
		}
	})
	require.NoError(t, run(t.Context()))
	require.NoError(t, g.Close())
	g.requireWiped(t, op)
}

func testCancellations(t *testing.T, op operation) {
	g, run := warmed(t, op, montgomery.CUDA)
	var cancel atomic.Pointer[context.CancelFunc]
	g.sweep(t, func() error {
		(*cancel.Load())()
		return nil
	}, func(func() bool) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		cancel.Store(&stop)
		if err := run(ctx); err != nil {
			require.Equal(t, context.Canceled, err)
		}
		if op.secrecy == wipedFirst {
			g.requireWiped(t, op)
		}
	})
	require.NoError(t, run(t.Context()))
	require.NoError(t, g.Close())
	g.requireWiped(t, op)
}

// An operation returns while the driver is still stuck, unless it has promised to wipe first. It then
// launches nothing more, but for what its other streams were just then launching.
func testStuckDriver(t *testing.T, op operation) {
	for _, name := range []string{"Launch", "Download", "Wait"} {
		g, run := warmed(t, op, montgomery.CUDA)
		before := g.driver.Launches(0)
		ctx, release := g.stickAt(t, name)
		if op.secrecy == wipedFirst {
			release()
		}
		require.Equal(t, context.Canceled, run(ctx), name)
		release()
		require.NoError(t, g.Close())
		g.requireWiped(t, op)
		if name == "Launch" {
			assert.LessOrEqual(t, g.driver.Launches(0)-before, 1)
		}
	}
}

// The card has less and less memory, though the limit allows more, until the operation is refused.
func testLowMemory(t *testing.T, op operation) {
	runWith := func(memory int64) error {
		card := emulator.Hopper()
		card.Memory = memory
		g := newRig(t, montgomery.Config{Backend: montgomery.CUDA, Strategy: op.strategy, MemoryLimit: 1 << 30}, card)
		if op.resident {
			if _, err := g.NewModulus(t.Context(), allOnes); err != nil {
				return err
			}
		}
		defer g.requireWiped(t, op)
		return op.prepare(t, g.Engine)(t.Context())
	}
	const enough = 256 << 10
	require.NoError(t, runWith(enough))
	var err error
	for memory := int64(enough / 4); err == nil && memory > 0; memory /= 2 {
		err = runWith(memory)
	}
	requireFault(t, err, montgomery.ErrOutOfMemory)
}

func TestACancelledCallDoesNotWaitForAnAllocation(t *testing.T) {
	g := newRig(t, onCUDA(montgomery.Coarse), crawling())
	newBatch(1, 256, 8).check(t, g.Engine)
	x := newRing(t, g.Engine, allOnes).public(ints(2)...)

	ctx, _ := g.stickAt(t, "Alloc")
	b := newBatch(200, 256, 8)
	_, err := g.ModExp(ctx, b.x, b.y, b.m)
	require.Equal(t, context.Canceled, err)

	ctx, _ = g.stickAt(t, "Alloc")
	require.Equal(t, context.Canceled, x.Gather(ctx, x, make([]int, 1000)))
}

// The test above of wiping would pass if the mark could not be found.
func TestPublicWorkLeavesItsMark(t *testing.T) {
	g := newRig(t, onCUDA(montgomery.Coarse), emulator.Hopper())
	x, y, _ := marks()
	require.NoError(t, g.ModExpPacked(t.Context(), x, x, y, filled(0xff, 1, x.Width)))
	assert.True(t, g.driver.Holds(mark))
	require.NoError(t, g.Close())
	assert.True(t, g.freedMark.Load())
}
