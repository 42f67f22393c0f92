package aesgpu

import (
	"bytes"
	"context"
	"crypto/aes"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/montgpu/montgpu/internal/device"
)

type variant struct {
	mode    Mode
	keySize int
}

// selfTest compares the device with crypto/aes, the first time that a mode is
// used with a key size. The driver compiles the kernels, so a bug in it could make them wrong.
func (g *GPU) selfTest(j *Job) error {
	v := variant{j.Mode, len(j.Key)}
	if g.tested[v] {
		return nil
	}
	const size = 300 * BlockSize // more blocks than a work-group has threads, and than the counter's low byte counts
	random := make([]byte, v.keySize+BlockSize+size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(random) // it never fails
	key, h, src := random[:v.keySize], ToWide(random[v.keySize:]), random[v.keySize+BlockSize:]
	block, err := aes.NewCipher(key)
	if err != nil {
		return err
	}
	job := func() *Job {
		return &Job{v.mode, key, make([]byte, size), src, Wide{1, math.MaxUint64 - 100}, &Hash{Key: h}}
	}
	got, want := job(), job()
	if _, err := g.run(context.Background(), got); err != nil {
		return err
	}
	if err := want.RunOnHost(context.Background(), block); err != nil {
		return err
	}
	if v.mode == Seal {
		want.Hash.Add(want.Dst)
	} else if v.mode.hashes() {
		want.Hash.Add(src)
	}
	if !bytes.Equal(got.Dst, want.Dst) || *got.Hash != *want.Hash {
		return &device.Fault{Device: -1, Kind: device.ErrSelfTest, Cause: fmt.Errorf("AES-%d through %s on %s", 8*v.keySize, g.device.API, g.device.Name)}
	}
	g.tested[v] = true
	return nil
}

// SelfTests returns how many self-tests have passed.
func (g *GPU) SelfTests() int { return len(g.tested) }
