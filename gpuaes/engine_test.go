package gpuaes

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/aesgpu"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/testkit/emulator"
)

// autoSize is long enough for Auto to consider a GPU, and for every queue to be used again.
const autoSize, autoChunk = gpuFrom, gpuFrom / 8

// eager returns an engine under Auto that thinks the CPU very slow.
func eager(t *testing.T, driver device.Driver, log *bytes.Buffer) *Engine {
	e := openEngine(t, Config{Logger: slog.New(slog.NewTextHandler(log, nil))}, driver, autoChunk, "")
	for r := range e.model.rates {
		if r.place == onCPU {
			e.model.rates[r] = 1e-9
		}
	}
	return e
}

// onCall makes the driver run f on the n-th call of a name, counted from now.
func onCall(driver *emulator.Driver, name string, n int, f func() error) {
	driver.Hook = func(call string, _ int) error {
		if call == name {
			if n--; n == 0 {
				return f()
			}
		}
		return nil
	}
}

func refuse() error { return &cuda.Error{Call: "cuSomething", Code: 1} }

func loseContext() error {
	return &cuda.Error{Call: "cuStreamSynchronize", Code: cuda.CodeLaunchFailed}
}

func TestBadArgumentsAreRefused(t *testing.T) {
	e := openEngine(t, Config{Backend: CPU}, nil, testChunk, "")
	c, _ := newCipher(t, e, random(0, 16))
	ctx, b := t.Context(), make([]byte, 100)
	last := func(_ any, err error) error { return err }
	for cause, err := range map[string]error{
		"Backend(4) is not":       last(Open(Config{Backend: 4})),
		"Device is negative":      last(Open(Config{Device: -1})),
		"a buffer of -1":          last(e.NewBuffer(-1)),
		"the key has 17 bytes":    last(e.NewCipher(b[:17])),
		"the IV has 12 bytes":     c.CTR(ctx, b, b, b[:12], 0),
		"the IV has 0 bytes":      c.DecryptCBC(ctx, b, b[:16], nil),
		"the IV has 17 bytes":     c.EncryptCBC(ctx, b, b[:16], b[:17]),
		"the IV has 8 bytes":      last(c.NewCTR(b[:8])),
		"the nonce has 16 bytes":  last(c.Seal(ctx, nil, testIV, b, nil)),
		"the nonce has 0 bytes":   last(c.Open(ctx, nil, nil, b, nil)),
		"the input has 15 bytes":  c.EncryptBlocks(ctx, b, b[:15]),
		"the input has 33 bytes":  c.EncryptCBC(ctx, b, b[:33], testIV),
		"the output has 99 bytes": c.CTR(ctx, b[:99], b, testIV, 0),
		"overlap in part":         c.DecryptBlocks(ctx, b[15:], b[:16]),
		"input overlap":           last(c.Seal(ctx, b[:1], testNonce, b[:32], nil)),
		"additional data overlap": last(c.Open(ctx, b[:0], testNonce, b, b[:1])),
		"this is cpu":             c.CTROnDevice(ctx, 256, 256, 16, testIV, 0),
	} {
		assert.ErrorIs(t, err, ErrInvalid, cause)
		assert.ErrorContains(t, err, cause)
	}
	assert.Equal(t, make([]byte, 100), b)

	stream, err := c.NewCTR(testIV)
	require.NoError(t, err)
	assert.Panics(t, func() { stream.XORKeyStream(nil, b) })
	assert.Panics(t, func() { c.NewGCM().Seal(nil, nil, b, nil) })
}

func TestPrintingACipherHidesItsKey(t *testing.T) {
	c, _ := newCipher(t, openEngine(t, Config{Backend: CPU}, nil, testChunk, ""), bytes.Repeat([]byte{77}, 16))
	assert.NotContains(t, fmt.Sprintf("%+v", c), "77 77")
}

func TestAForcedBackendNeedsItsDevice(t *testing.T) {
	t.Parallel()
	for _, backend := range []Backend{CUDA, OpenCL} {
		_, err := Open(Config{Backend: backend, Device: 99})
		assert.ErrorIs(t, err, ErrNoDevice)
	}
}

func TestABufferOutlivesItsEngine(t *testing.T) {
	onNewEngines(t, testChunk, func(t *testing.T, e *Engine) {
		c, block := newCipher(t, e, random(0, 16))
		assert.Empty(t, newBuffer(t, e, 0))
		b, err := e.NewBuffer(1000)
		require.NoError(t, err)
		require.Equal(t, make([]byte, 1000), b.Bytes())
		operations[0].check(t, c, block, 500, b.Bytes(), b.Bytes())
		kept := string(b.Bytes())

		require.NoError(t, e.Close())
		for _, op := range operations {
			assert.ErrorIs(t, op.run(t, c, b.Bytes(), b.Bytes()[:32]), ErrClosed)
		}
		_, err = e.NewBuffer(1)
		assert.ErrorIs(t, err, ErrClosed)
		assert.Equal(t, kept, string(b.Bytes()))
		assert.NoError(t, b.Close())
		assert.NoError(t, b.Close())
	})
}

func TestCancellationStopsBetweenChunks(t *testing.T) {
	t.Parallel()
	driver := emulator.New(t, emulator.Hopper())
	c, block := newCipher(t, openEngine(t, Config{Backend: CUDA}, driver, testChunk, ""), random(0, 16))
	data := make([]byte, 30*testChunk)
	operations[0].check(t, c, block, testChunk, data, data)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	before := driver.Launches(0)
	onCall(driver, "Launch", 6, func() error {
		cancel()
		return nil
	})
	require.ErrorIs(t, c.CTR(ctx, data, data, testIV, 0), context.Canceled)
	assert.Equal(t, 6, driver.Launches(0)-before)
	assert.ErrorIs(t, c.EncryptCBC(ctx, data, data, testIV), context.Canceled)
	operations[0].check(t, c, block, 5*testChunk, data, data)
}

// The emulator also fails the test if anything leaks.
func TestEveryDriverCallMayFail(t *testing.T) {
	t.Parallel()
	for n, failed := 1, true; failed; n++ {
		driver := emulator.New(t, emulator.Hopper())
		failed = false
		calls := 0
		driver.Hook = func(call string, _ int) error {
			if calls++; calls != n {
				return nil
			}
			failed = true
			if call == "Synchronize" {
				return loseContext()
			}
			return refuse()
		}
		e, err := open(Config{Backend: CUDA}, driver, testChunk)
		if err == nil {
			c, block := newCipher(t, e, random(0, 16))
			plaintext, got := random(1, 100), make([]byte, 100)
			if _, err = c.Open(t.Context(), got[:0], testNonce, sealed(block, plaintext, nil), nil); err != nil {
				clear(plaintext)
			}
			require.Equal(t, plaintext, got)
			if closeErr := e.Close(); err == nil {
				err = closeErr
			}
		}
		require.Equal(t, failed, err != nil, "call %d: %v", n, err)
	}
}

func TestAutoFinishesOnTheCPUAfterAFault(t *testing.T) {
	t.Parallel()
	for _, op := range operations {
		for _, inPlace := range []bool{false, true} {
			driver, log := emulator.New(t, emulator.Hopper()), new(bytes.Buffer)
			e := eager(t, driver, log)
			c, block := newCipher(t, e, random(0, 16))
			src, dst := make([]byte, 2*autoSize), make([]byte, 2*autoSize)
			if inPlace {
				dst = src
			}
			// The self-test waits twice, and three chunks have been written after that.
			onCall(driver, "Synchronize", 6, loseContext)
			op.check(t, c, block, autoSize, dst, src)
			op.check(t, c, block, autoSize, dst, src)
			assert.Equal(t, Stats{Device: "emulated H100", CPUBytes: 2 * autoSize}, e.Stats())
			assert.Equal(t, 1, strings.Count(log.String(), "AES moves to the CPU"))
			assert.ErrorIs(t, e.Close(), device.ErrContextLost)
		}
	}
}

func TestAutoReportsAFaultThatLostItsInput(t *testing.T) {
	t.Parallel()
	driver := emulator.New(t, emulator.Hopper())
	e := eager(t, driver, new(bytes.Buffer))
	c, block := newCipher(t, e, random(0, 16))
	data := newBuffer(t, e, 2*autoSize)
	operations[0].check(t, c, block, autoSize, data, data)
	assert.EqualValues(t, autoSize, e.Stats().GPUBytes)

	onCall(driver, "Launch", 6, refuse)
	assert.ErrorIs(t, c.CTR(t.Context(), data, data, testIV, 0), device.ErrLaunch)
	operations[0].check(t, c, block, autoSize, data, data)
}

func TestAutoLeavesTheGPUAloneUntilItPays(t *testing.T) {
	t.Parallel()
	driver := emulator.New(t, emulator.Hopper())
	driver.Hook = func(call string, _ int) error {
		t.Errorf("the driver was called: %s", call)
		return nil
	}
	c, block := newCipher(t, openEngine(t, Config{}, driver, autoChunk, ""), random(0, 16))
	data := make([]byte, 4<<20+2*TagSize)
	for _, op := range operations {
		op.check(t, c, block, 4<<20, data, data)
	}
}

func TestAutoTakesNoGPUWhoseLookUpsCouldShowTheKey(t *testing.T) {
	t.Parallel()
	for _, conflictFree := range []bool{false, true} {
		withoutCUDA := emulator.New(t)
		e := eager(t, withoutCUDA, new(bytes.Buffer))
		e.finder.openCL = func(index int) (aesgpu.Device, error) {
			found, err := aesgpu.FindCUDA(emulator.New(t, emulator.Hopper()), index)
			found.API, found.ConflictFree = "opencl", conflictFree
			return found, err
		}
		c, block := newCipher(t, e, random(0, 16))
		data := newBuffer(t, e, 2*autoSize)
		operations[0].check(t, c, block, autoSize, data, data)
		assert.Equal(t, conflictFree, e.Stats().GPUBytes > 0)
		assert.Equal(t, conflictFree, e.Stats().Device != "")
		assert.NoError(t, e.Close())
	}
}

func TestTheModelFollowsWhatItSees(t *testing.T) {
	const n = 1 << 30
	m, gpu := newModel(), route{aesgpu.Seal, onGPUPinned}
	assert.False(t, m.prefers(gpu, 4096, true))
	assert.True(t, m.prefers(gpu, n, true))
	var choices []bool
	for range 3 { // each would have saved over a third of a second
		choices = append(choices, m.prefers(gpu, n, false))
	}
	assert.Equal(t, []bool{false, false, true}, choices)
	for range 20 {
		m.learn(gpu, n, time.Second)
	}
	assert.False(t, m.prefers(gpu, n, true))
}

func TestAWrongKernelFailsItsSelfTest(t *testing.T) {
	t.Parallel()
	driver := emulator.New(t, emulator.Hopper())
	driver.Rewrite = func(_, text string) string {
		return strings.NewReplacer("high + (low + i < low)", "high").Replace(text)
	}
	c, _ := newCipher(t, openEngine(t, Config{Backend: CUDA}, driver, testChunk, ""), random(0, 16))
	data := make([]byte, 32)
	assert.ErrorIs(t, c.CTR(t.Context(), data, data, testIV, 0), device.ErrSelfTest)
	assert.Equal(t, make([]byte, 32), data)
}
