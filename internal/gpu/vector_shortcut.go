package gpu

import (
	"context"
	"math/big"

	"github.com/montgpu/montgpu/internal/resident"
)

// Shortcut is the method of a [resident.Shortcut], for some steps.
type Shortcut func(s *Steps, z, m resident.Span, modulus *big.Int, p resident.Powers, ordinary func() error) error

// WithShortcut returns the machine with streams that have one.
func (m *Machine) WithShortcut(shortcut Shortcut) resident.Machine {
	return shortcutMachine{m, shortcut}
}

type shortcutMachine struct {
	*Machine
	shortcut Shortcut
}

func (m shortcutMachine) Begin(ctx context.Context, secret bool) (resident.Stream, error) {
	s, err := m.newSteps(ctx, secret)
	return shortcutSteps{s, m.shortcut}, err
}

type shortcutSteps struct {
	*Steps
	shortcut Shortcut
}

func (s shortcutSteps) QuickestPowers(z, m resident.Span, modulus *big.Int, p resident.Powers, ordinary func() error) error {
	return s.shortcut(s.Steps, z, m, modulus, p, ordinary)
}
