package batchrsa

import (
	"context"
	"crypto"
	"crypto/rsa"
	"errors"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/montgomery"
)

// heldCore notes the calls that reach the engine, and holds them up until its gate is closed.
type heldCore struct {
	core
	bounds chan engine.Bounds
	gate   chan struct{}
}

func (c heldCore) Roots(ctx context.Context, job *batch.Job, key *batch.CRT, bounds engine.Bounds) ([]int, error) {
	c.bounds <- bounds
	<-c.gate
	return c.core.Roots(ctx, job, key, bounds)
}

func TestABatchersBounds(t *testing.T) {
	k := prepare(t, key1024())
	held := heldCore{k.public.engine, make(chan engine.Bounds), make(chan struct{})}
	k.public.engine = held
	b, err := NewBatcher(k, BatcherConfig{MaxWait: time.Second, MaxBatch: 3, MaxQueue: 2})
	require.NoError(t, err)
	sign := func() error {
		_, err := b.Sign(nil, make([]byte, 32), crypto.SHA256)
		return err
	}
	var callers sync.WaitGroup
	for range 2 {
		callers.Go(func() { assert.NoError(t, sign()) })
		require.Equal(t, engine.Bounds{Items: 3, Wait: time.Second}, <-held.bounds)
	}
	require.ErrorIs(t, sign(), ErrBusy)
	close(held.gate)
	require.NoError(t, b.Close())
	callers.Wait()
	require.ErrorIs(t, sign(), ErrClosed)
}

// With one core every call but the first is gathered. One key is faulty, and some callers give up.
func TestACrowdOnSeveralKeys(t *testing.T) {
	cores := runtime.GOMAXPROCS(1)
	e := openEngine(t, montgomery.Config{})
	runtime.GOMAXPROCS(max(cores, 4))
	defer runtime.GOMAXPROCS(cores)
	keys := []*rsa.PrivateKey{key1024(), seededKey(65539, 512, 512), key1024()}
	var callers sync.WaitGroup
	for i, key := range keys {
		k := prepareOn(t, e, key)
		faulty := i == 2
		if faulty {
			k.secret.Factors[0].Exponent.Data[9] ^= 1
		}
		for caller, digest := range numbered(30, 32) {
			callers.Go(func() {
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				if caller%5 == 0 {
					go cancel()
				}
				signatures, err := k.SignPKCS1v15(ctx, [][]byte{digest}, crypto.SHA256)
				switch {
				case caller%5 == 0 && errors.Is(err, context.Canceled):
				case faulty:
					assert.ErrorIs(t, err, ErrFault)
					assert.Equal(t, [][]byte{nil}, signatures)
				case assert.NoError(t, err):
					assert.NoError(t, rsa.VerifyPKCS1v15(&key.PublicKey, crypto.SHA256, digest, signatures[0]))
				}
			})
		}
	}
	callers.Wait()
}
