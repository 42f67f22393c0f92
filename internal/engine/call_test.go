package engine

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func isDone(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return true
	default:
		return false
	}
}

func TestACallThatOnlyPollsIsNeverJoined(t *testing.T) {
	var polled *call
	require.NoError(t, open(CPU).Do(t.Context(), func(ctx context.Context) error {
		polled = ctx.(*call)
		return ctx.Err()
	}))
	assert.Nil(t, polled.joined)
}

func TestACallEndsWithItsCallerOrItsEngine(t *testing.T) {
	for _, want := range []error{context.Canceled, ErrClosed} {
		for _, waits := range []bool{false, true} {
			synctest.Test(t, func(t *testing.T) {
				e := open(CPU)
				caller, cancel := context.WithCancel(t.Context())
				defer cancel()
				end := map[error]func(){context.Canceled: cancel, ErrClosed: e.end}[want]
				err := e.Do(caller, func(ctx context.Context) error {
					require.NoError(t, ctx.Err())
					if waits {
						derived, cancel := context.WithCancel(ctx)
						defer cancel()
						go end()
						<-derived.Done()
					} else {
						end()
					}
					require.ErrorIs(t, ctx.Err(), context.Canceled)
					assert.True(t, isDone(ctx))
					return ctx.Err()
				})
				assert.ErrorIs(t, err, want)
			})
		}
	}
}

func TestACallIsOverOnceItHasReturned(t *testing.T) {
	type key struct{}
	for _, joins := range []bool{false, true} {
		var kept context.Context
		require.NoError(t, open(CPU).Do(context.WithValue(t.Context(), key{}, 7), func(ctx context.Context) error {
			kept = ctx
			assert.False(t, joins && isDone(ctx))
			return nil
		}))
		assert.True(t, isDone(kept))
		assert.ErrorIs(t, kept.Err(), context.Canceled)
		assert.Equal(t, 7, kept.Value(key{}))
	}
}
