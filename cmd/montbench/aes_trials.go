package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/montgpu/montgpu/cmd/internal/report"
	"github.com/montgpu/montgpu/cmd/montbench/internal/measure"
	"github.com/montgpu/montgpu/gpuaes"
	"github.com/montgpu/montgpu/internal/aesgpu"
)

// aesWork is a random key and input, and samples of what crypto/aes makes of them.
type aesWork struct {
	key, iv, src, dst []byte
	block             cipher.Block
	gcm               cipher.AEAD
	samples           map[aesCase][][]byte
}

type aesCase struct {
	mode string
	n    int
}

func newAESWork(bits, n int) (w *aesWork, err error) {
	w = &aesWork{
		key: make([]byte, bits/8), iv: make([]byte, aes.BlockSize), src: make([]byte, n), dst: make([]byte, n+gpuaes.TagSize),
		samples: map[aesCase][][]byte{},
	}
	random := rand.NewChaCha8([32]byte{})
	for _, b := range [][]byte{w.key, w.iv, w.src} {
		_, _ = random.Read(b) // it never fails
	}
	if w.block, err = aes.NewCipher(w.key); err != nil {
		return nil, err
	}
	w.gcm, err = cipher.NewGCM(w.block)
	return w, err
}

func (w *aesWork) runSerial(c aesCase) {
	switch c.mode {
	case "ctr":
		cipher.NewCTR(w.block, w.iv).XORKeyStream(w.dst, w.src[:c.n])
	case "cbc":
		cipher.NewCBCDecrypter(w.block, w.iv).CryptBlocks(w.dst, w.src[:c.n])
	case "gcm":
		w.gcm.Seal(w.dst[:0], w.iv[:gpuaes.NonceSize], w.src[:c.n], nil)
	}
}

// windows returns the parts of an output that are compared: up to 64, spread from
// its first byte to its last.
func (c aesCase) windows(output []byte) (windows [][]byte) {
	const size = 512
	if c.mode == "gcm" {
		c.n += gpuaes.TagSize
	}
	count := min(c.n/size, 64)
	for i := range count {
		windows = append(windows, output[i*(c.n-size)/(count-1):][:size])
	}
	return windows
}

// check compares an output with the samples, and clears what it compared.
func (w *aesWork) check(c aesCase, output []byte) (checked int, err error) {
	for i, window := range c.windows(output) {
		if !bytes.Equal(window, w.samples[c][i]) {
			return 0, fmt.Errorf("sample %d of the output differs from that of crypto/aes", i)
		}
		checked += len(window)
		clear(window)
	}
	return checked, nil
}

// trial returns the timing of run, which writes to dst.
func (w *aesWork) trial(c aesCase, dst []byte, run func(context.Context) error) measure.Trial {
	prepare := func(context.Context) error {
		if w.samples[c] == nil {
			w.runSerial(c)
			for _, window := range c.windows(w.dst) {
				w.samples[c] = append(w.samples[c], slices.Clone(window))
			}
		}
		for _, window := range c.windows(dst) {
			clear(window)
		}
		return nil
	}
	return measure.Trial{Prepare: prepare, Run: run, Check: func() (int, error) { return w.check(c, dst) }}
}

func (w *aesWork) serialTrial(mode string, n int) measure.Trial {
	return w.trial(aesCase{mode, n}, w.dst, func(context.Context) error {
		w.runSerial(aesCase{mode, n})
		return nil
	})
}

func (w *aesWork) engineTrial(c *gpuaes.Cipher, mode string, dst, src []byte) measure.Trial {
	return w.trial(aesCase{mode, len(src)}, dst, func(ctx context.Context) (err error) {
		switch mode {
		case "ctr":
			err = c.CTR(ctx, dst, src, w.iv, 0)
		case "cbc":
			err = c.DecryptCBC(ctx, dst, src, w.iv)
		case "gcm":
			_, err = c.Seal(ctx, dst[:0], w.iv[:gpuaes.NonceSize], src, nil)
		}
		return err
	})
}

// runKernels times the kernels on data that is already on the device, and the bus
// with no kernel.
func (a *aesSuite) runKernels(ctx context.Context, found aesgpu.Device, row report.Row) error {
	gpu, err := found.Start(aesgpu.MaxChunk)
	if err != nil {
		return err
	}
	defer gpu.Close()
	w, size := a.work, len(a.work.src)
	host, free, err := gpu.AllocPinned(2 * size)
	if err != nil {
		return err
	}
	defer func() { _ = free() }()
	var memory [2]aesgpu.Memory
	for i := range memory {
		if memory[i], err = gpu.Alloc(size); err != nil {
			return err
		}
		defer func() { _ = gpu.Free(memory[i]) }()
	}
	src, dst, in, out := host[:copy(host, w.src)], host[size:], memory[0], memory[1]
	if err := cmp.Or(gpu.Upload(in, src), gpu.Zero(out, size)); err != nil {
		return err
	}

	resident := func(kernel aesgpu.Mode) func(string, int) measure.Trial {
		return func(mode string, n int) measure.Trial {
			job := &aesgpu.Job{Mode: kernel, Key: w.key, IV: aesgpu.ToWide(w.iv)}
			trial := w.trial(aesCase{mode, n}, dst, func(context.Context) error { return gpu.RunResident(job, out, in, n) })
			trial.Check = func() (int, error) {
				if err := cmp.Or(gpu.Download(dst[:n], out), gpu.Zero(out, n)); err != nil {
					return 0, err
				}
				return w.check(aesCase{mode, n}, dst)
			}
			return trial
		}
	}
	a.sweep(ctx, "device", []string{"ctr"}, row, resident(aesgpu.CTR))
	a.sweep(ctx, "device", []string{"cbc"}, row, resident(aesgpu.DecryptCBC))
	row.Series, row.Role = found.API+"-plain", report.Baseline
	a.sweep(ctx, "device", []string{"ctr"}, row, resident(aesgpu.PlainCTR))

	// The bus carries an input up while it carries a finished output down.
	row.Series, row.Role, row.Kernel = found.API+"-bus", "", "copies only"
	a.sweep(ctx, "pinned", []string{"ctr"}, row, func(mode string, n int) measure.Trial {
		trial := w.trial(aesCase{mode, n}, dst, func(context.Context) error { return gpu.Exchange(in, src[:n], dst[:n], out) })
		return trial.AfterPrepare(resident(aesgpu.CTR)(mode, n).Run)
	})
	return nil
}
