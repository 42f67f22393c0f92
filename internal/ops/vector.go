package ops

import (
	"context"
	"math/big"

	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/gpu"
	"github.com/montgpu/montgpu/internal/resident"
)

// Exp returns n powers x^y, as a job that runs where x lies. It is for use within a [Step].
func (m *Modulus) Exp(ctx context.Context, n int, x *resident.Value, y resident.Numbers) (*resident.Value, error) {
	powers, err := m.owner.ring.BeginExp(ctx, n, x, y)
	if err != nil {
		return nil, err
	}
	defer powers.Release()
	if err := runGroups(ctx, powers.Groups, m.owner.engine.runGroup); err != nil {
		return nil, err
	}
	return powers.Result(ctx)
}

// quickestPowers is the [gpu.Shortcut] that chooses between a card's multipliers for tables.
func (e *Engine) quickestPowers(s *gpu.Steps, z, m resident.Span, modulus *big.Int, p resident.Powers, ordinary func() error) error {
	offers := s.PowersOffers(z, m, modulus, p, ordinary)
	return e.engine.Dispatch(s.Context(), engine.Situation{}, nil, e.allowed(offers, forcedIfPossible)...)
}
