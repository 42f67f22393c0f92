package ops

import (
	"context"
	"math/big"

	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/gpu"
	"github.com/montgpu/montgpu/internal/resident"
)

// Exp returns n powers x^y, as a job that runs where x lies. A few powers that find the engine
// crowded go by way of the host instead, and are gathered with others. It is for use within a [Step].
func (m *Modulus) Exp(ctx context.Context, n int, x *resident.Value, y resident.Numbers) (*resident.Value, error) {
	e := m.owner.engine
	powers, err := m.owner.ring.NewExp(ctx, n, x, y)
	if err != nil {
		return nil, err
	}
	defer powers.Release()
	crowded := false
	if n <= smallItems && len(powers.Groups) == 1 && e.mayGather(powers.Groups[0].Shape) {
		crowded = e.engine.Enter(n)
		defer e.engine.Leave(n)
	}
	if err := powers.Prepare(ctx, crowded); err != nil {
		return nil, err
	}
	run := (*Engine).runGroup
	if crowded {
		run = (*Engine).gather
	}
	if err := e.runGroups(ctx, powers.Groups, run); err != nil {
		return nil, err
	}
	return powers.Result(ctx)
}

// quickestPowers is the [gpu.Shortcut] that chooses between a card's multipliers for tables.
func (e *Engine) quickestPowers(s *gpu.Steps, z, m resident.Span, modulus *big.Int, p resident.Powers, ordinary func() error) error {
	offers := s.PowersOffers(z, m, modulus, p, ordinary)
	return e.engine.Dispatch(s.Context(), engine.Situation{}, nil, e.allowed(offers, forcedIfPossible)...)
}
