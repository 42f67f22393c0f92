package montgomery_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"math/big"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/montgomery"
)

const codeInvalidValue cuda.Code = 1

// failAt makes one call fail: the one with this number among those that match. It returns their count.
func failAt(driver *emulator.Driver, match string, number int64, err error) *atomic.Int64 {
	calls := new(atomic.Int64)
	driver.Hook = func(call string, _ int) error {
		if strings.HasPrefix(call, match) && calls.Add(1) == number {
			return err
		}
		return nil
	}
	return calls
}

func requireFault(t *testing.T, err, kind error) {
	t.Helper()
	var fault *montgomery.DeviceError
	require.ErrorAs(t, err, &fault)
	require.ErrorIs(t, err, kind)
	assert.Regexp(t, `\(.+\)`, fault.Kind.Error(), "it says what to do")
	assert.NotErrorAs(t, err, new(*montgomery.BatchError))
}

func TestNoUsableGPU(t *testing.T) {
	pascal := emulator.Small()
	pascal.Major, pascal.Minor = 6, 1
	for name, c := range map[string]struct {
		cards   []emulator.Card
		version int
		failure error
		kind    error
	}{
		"no driver":      {failure: cuda.ErrNoDriver, kind: montgomery.ErrNoDriver},
		"a stub driver":  {failure: &cuda.Error{Code: cuda.CodeStubLibrary}, kind: montgomery.ErrNoDriver},
		"an old driver":  {cards: []emulator.Card{emulator.Hopper()}, version: 11080, kind: montgomery.ErrDriverTooOld},
		"no device":      {kind: montgomery.ErrNoDevice},
		"hidden devices": {failure: &cuda.Error{Code: cuda.CodeNoDevice}, kind: montgomery.ErrNoDevice},
		"an old device":  {cards: []emulator.Card{pascal}, kind: montgomery.ErrDeviceTooOld},
	} {
		t.Run(name, func(t *testing.T) {
			driver := emulator.New(t, c.cards...)
			driver.CUDAVersion, driver.Hook = c.version, func(string, int) error { return c.failure }
			_, err := montgomery.OpenOn(onCUDA(montgomery.Auto), driver)
			requireFault(t, err, c.kind)

			var log bytes.Buffer
			e := openOn(t, driver, montgomery.Config{Logger: slog.New(slog.NewTextHandler(&log, nil))})
			newBatch(3, 256, 8).check(t, e)
			assert.EqualValues(t, 3, e.Stats().CPUItems)
			assert.Contains(t, log.String(), c.kind.Error())
		})
	}
}

// One run fails at the driver's first call, the next at its second, and so on through Close.
func TestAFaultAtEveryDriverCall(t *testing.T) {
	for name, c := range map[string]struct {
		code cuda.Code
		kind error
	}{
		"refused":       {codeInvalidValue, montgomery.ErrLaunch},
		"context lost":  {cuda.CodeLaunchFailed, montgomery.ErrContextLost},
		"out of memory": {cuda.CodeOutOfMemory, montgomery.ErrOutOfMemory},
		"PTX too new":   {cuda.CodeUnsupportedPTX, montgomery.ErrDriverTooOld},
	} {
		for _, backend := range []montgomery.Backend{montgomery.CUDA, montgomery.AnyBackend} {
			t.Run(fmt.Sprint(name, "/", backend), func(t *testing.T) {
				t.Parallel()
				step, reached := int64(1), true
				if testing.Short() {
					step = 7
				}
				for number := int64(1); reached; number += step {
					t.Run(fmt.Sprint(number), func(t *testing.T) {
						reached = false
						driver := emulator.New(t, emulator.Hopper())
						calls := failAt(driver, "", number, &cuda.Error{Call: "injected", Code: c.code})
						surviveFault(t, driver, backend, c.kind)
						reached = calls.Load() >= number
					})
				}
			})
		}
	}
}

// surviveFault runs two chunks in place, so that the CPU must take over exactly the items that have no result.
func surviveFault(t *testing.T, driver *emulator.Driver, backend montgomery.Backend, kind error) {
	var log bytes.Buffer
	e, err := montgomery.OpenOn(montgomery.Config{
		Backend: backend, Strategy: montgomery.Coarse, MemoryLimit: 12 << 10, Logger: slog.New(slog.NewTextHandler(&log, nil)),
	}, driver)
	if err != nil {
		require.Equal(t, montgomery.CUDA, backend)
		requireFault(t, err, kind)
		return
	}
	b := newBatch(70, 256, 2)
	x := pack(b.x, 32)
	err = e.ModExpPacked(t.Context(), x, x, pack(b.y, 1), pack(b.m, 32))
	stats := e.Stats()
	if err != nil {
		require.Equal(t, montgomery.CUDA, backend)
		requireFault(t, err, kind)
	} else {
		require.Equal(t, pack(b.want(), 32), x)
		assert.EqualValues(t, len(b.x), stats.GPUItems+stats.CPUItems)
	}
	if stats.CPUItems > 0 {
		require.Equal(t, montgomery.AnyBackend, backend)
		assert.Contains(t, log.String(), kind.Error())
		assert.True(t, stats.Fallbacks == 1 || strings.Contains(log.String(), "no GPU to use"))
	}
	if err := e.Close(); err != nil {
		requireFault(t, err, kind)
	}
	assert.Zero(t, e.Stats().DeviceBytes+e.Stats().PinnedBytes)
}

func TestAFailedCallLeavesNoResults(t *testing.T) {
	driver := emulator.New(t, emulator.Hopper())
	config := onCUDA(montgomery.Coarse)
	config.MemoryLimit = 12 << 10
	e := openOn(t, driver, config)
	b := newBatch(150, 256, 2)
	b.check(t, e)

	failAt(driver, "Launch", 2, &cuda.Error{Code: codeInvalidValue})
	results, err := e.ModExp(t.Context(), b.x, b.y, b.m)
	requireFault(t, err, montgomery.ErrLaunch)
	assert.Nil(t, results)

	failAt(driver, "Launch", 2, &cuda.Error{Code: codeInvalidValue})
	dst := pack(b.x, 32)
	requireFault(t, e.ModExpPacked(t.Context(), dst, pack(b.x, 32), pack(b.y, 1), pack(b.m, 32)), montgomery.ErrLaunch)
	assert.Equal(t, make([]byte, len(dst.Data)), dst.Data)

	b.check(t, e) // the fault was not lasting
}

func TestALostCardIsNotTriedAgain(t *testing.T) {
	driver := emulator.New(t, emulator.Hopper())
	calls := failAt(driver, "Launch", 2, &cuda.Error{Code: cuda.CodeLaunchFailed})
	e := openOn(t, driver, montgomery.Config{Strategy: montgomery.Warp})
	for range 3 {
		newBatch(3, 256, 2).check(t, e)
	}
	assert.EqualValues(t, 2, calls.Load())
	assert.EqualValues(t, 3, e.Stats().Fallbacks)
}

func TestAnotherCardServesOnceOneIsLost(t *testing.T) {
	driver := emulator.New(t, emulator.Hopper(), emulator.Hopper())
	driver.Hook = func(call string, ordinal int) error {
		if call == "Launch" && ordinal == 0 {
			return &cuda.Error{Code: cuda.CodeLaunchFailed}
		}
		return nil
	}
	e, b := openOn(t, driver, onCUDA(montgomery.Coarse)), newBatch(3, 256, 2)
	_, err := e.ModExp(t.Context(), b.x, b.y, b.m)
	requireFault(t, err, montgomery.ErrContextLost)
	b.check(t, e)
}

func TestALostCardIsAFaultBesideOneThatCannotServe(t *testing.T) {
	old := emulator.Small()
	old.Major, old.Minor = 7, 0
	for _, cards := range [][]emulator.Card{{emulator.Hopper(), old}, {old, emulator.Hopper()}} {
		driver := emulator.New(t, cards...)
		failAt(driver, "Launch", 1, &cuda.Error{Code: cuda.CodeLaunchFailed})
		e := openOn(t, driver, montgomery.Config{Strategy: montgomery.Fine})
		for range 2 {
			newBatch(3, 256, 2).check(t, e)
		}
		assert.EqualValues(t, 2, e.Stats().Fallbacks)
	}
}

func TestOutOfMemoryIsMetWithSmallerChunks(t *testing.T) {
	card := emulator.Hopper()
	card.Memory = 20 << 10
	config := onCUDA(montgomery.Coarse)
	config.MemoryLimit = 1 << 30
	e := openOn(t, emulator.New(t, card), config)
	newBatch(300, 256, 2).check(t, e)
	assert.LessOrEqual(t, e.Stats().DeviceBytes, card.Memory)
}

func TestTooLittleMemoryForOneItem(t *testing.T) {
	config := onCUDA(montgomery.Coarse)
	config.MemoryLimit = 1000
	_, err := openOn(t, emulator.New(t, emulator.Hopper()), config).ModExp(t.Context(), ints(2), ints(3), ints(5))
	requireFault(t, err, montgomery.ErrOutOfMemory)
	assert.ErrorContains(t, err, "memory limit leaves 1000 bytes")
}

// Each case drops one carry from a kernel's source, as a miscompilation might.
func TestAKernelWithABrokenCarryIsNeverUsed(t *testing.T) {
	for name, c := range map[string]struct {
		strategy      montgomery.Strategy
		bits          int
		sound, broken string
	}{
		"coarse in registers": {montgomery.Coarse, 256, "sum[K] = chain.end(sum[K]);", ""},
		"coarse in tiles":     {montgomery.Coarse, 1536, "top = spill.end(top);", ""},
		"warp":                {montgomery.Warp, 256, "increase(in >> lane & 1);", ""},
		"fine":                {montgomery.Fine, 2048, "uint32_t in = carries(generate, propagate) >> 32;", "uint32_t in = 0;"},
		"fine on residues":    {montgomery.Fine, 256, ">> lane & 1);", "& 0);"},
		"tensor":              {montgomery.Tensor, 512, "(high[1] << 8) + carried;", "(high[1] << 8);"},
	} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && c.bits > 256 {
				t.Skip("takes too long for -short")
			}
			t.Parallel()
			driver := emulator.New(t, emulator.Hopper())
			driver.Rewrite = func(_, text string) string { return strings.ReplaceAll(text, c.sound, c.broken) }
			b := newBatch(2, c.bits, 2)
			forced := openOn(t, driver, onCUDA(c.strategy))
			for range 2 {
				_, err := forced.ModExp(t.Context(), b.x, b.y, b.m)
				requireFault(t, err, montgomery.ErrSelfTest)
			}
			e := openOn(t, driver, montgomery.Config{Strategy: c.strategy})
			b.check(t, e)
			assert.EqualValues(t, 1, e.Stats().Fallbacks)
		})
	}
}

func TestErrorsAndLogsHoldNoOperand(t *testing.T) {
	driver := emulator.New(t, emulator.Hopper())
	failAt(driver, "Launch", 2, &cuda.Error{Code: codeInvalidValue})
	var log bytes.Buffer
	e := openOn(t, driver, montgomery.Config{
		Strategy: montgomery.Coarse, MaxModulusBits: 256, Logger: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug})),
	})
	b := newBatch(3, 256, 256)
	b.m[1], b.m[2] = new(big.Int).Neg(b.m[1]), new(big.Int).Lsh(b.m[2], 4)
	_, err := e.ModExp(t.Context(), b.x, b.y, b.m)
	require.Error(t, err)
	require.NotEmpty(t, log.String())
	assert.NotRegexp(t, `[0-9a-fA-F]{16}`, log.String()+err.Error())
}
