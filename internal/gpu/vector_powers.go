package gpu

import (
	"context"
	"errors"
	"math"
	"math/big"
	"time"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/gpu/mult"
	"github.com/montgpu/montgpu/internal/resident"
)

// Powers multiplies on words, as Warp does.
func (s *Steps) Powers(z, m resident.Span, p resident.Powers) (err error) {
	perDigit := multiplicationsPerDigit(p)
	most := card.StepsPerLaunch(time.Duration(perDigit) * s.kernel.Multiplication(min(z.Len, s.wave())))
	for high := p.Digits; high > 0 && err == nil; high -= most {
		low := max(0, high-most)
		err = s.launch(s.powers, z.Len, (high-low)*perDigit,
			arg(z), arg(p.Table), arg(p.Y), arg(m), uint64(p.Y.Width*wordBytes/4), uint64(m.Len),
			uint64(p.Columns), uint64(p.Terms), uint64(p.Window), uint64(p.FixedWindow),
			card.Flag(p.Secret), card.Flag(high == p.Digits), uint64(high), uint64(low))
	}
	return err
}

func multiplicationsPerDigit(p resident.Powers) int {
	if p.FixedWindow > 0 {
		return 1
	}
	return p.Terms + p.Window
}

// PowersOffers returns the ways to do Powers for one modulus: on residues, as Tensor does, and by `onWords`,
// as Warp does. The second also takes over where the first finds too little memory.
func (s *Steps) PowersOffers(z, m resident.Span, modulus *big.Int, p resident.Powers, onWords func() error) []engine.Offer {
	multiplications := p.Digits * multiplicationsPerDigit(p)
	if p.FixedWindow == 0 {
		multiplications += p.Terms << p.Window
	}
	warp := engine.Offer{
		Backend: engine.CUDA,
		Method:  int(batch.Warp),
		Time:    time.Duration(multiplications) * s.kernel.Multiplication(z.Len),
		Run:     func(context.Context, []int) ([]int, error) { return nil, onWords() },
	}
	if s.tensor == nil {
		return []engine.Offer{warp}
	}
	plan, err := s.tensor.Plan(z.Len, p, s.Size().Room)
	if err != nil {
		return []engine.Offer{warp}
	}
	tensor := s.tensorOffer(plan, modulus)
	tensor.Run = func(context.Context, []int) ([]int, error) {
		err := s.powersOnResidues(z, m, modulus, p)
		if errors.Is(err, device.ErrOutOfMemory) {
			return nil, onWords()
		}
		return nil, err
	}
	return []engine.Offer{tensor, warp}
}

func (s *Steps) powersOnResidues(z, m resident.Span, modulus *big.Int, p resident.Powers) error {
	if s.card.SetupTime(s.tensor.Module) > 0 { // the self-test needs a queue too
		if err := s.endQueue(); err != nil {
			return err
		}
	}
	loaded, err := s.readyPowers(s.ctx)
	if err != nil {
		return err
	}
	return s.tensorPowers(loaded, s.Size().Room, z, m, modulus, p)
}

// tensorOffer counts a new modulus's matrices as set-up, so a modulus that is little used never has them made.
func (m *Machine) tensorOffer(plan mult.PowersPlan, modulus *big.Int) engine.Offer {
	modulus = new(big.Int).Set(modulus) // the set-up may outlast the call
	return engine.Offer{
		Backend: engine.CUDA,
		Method:  int(batch.Tensor),
		Kernel:  m.tensor.Module.Name,
		Time:    plan.Time(),
		Setup:   m.card.SetupTime(m.tensor.Module) + m.tensor.ConstantsTime(modulus),
		Err:     m.card.Fault(m.tensor.Module),
		SetUp: func(ctx context.Context) error {
			m.tensor.Constants(modulus)
			return errorOf(m.readyPowers(ctx))
		},
	}
}

// readyPowers returns a kernel that has passed its self-test.
func (m *Machine) readyPowers(ctx context.Context) (*mult.LoadedPowers, error) {
	return card.SetUp(ctx, m.card, m.tensor.Module, m.tensor.Load, func(loaded *mult.LoadedPowers) (bool, error) {
		always := func(s *Steps, z, m resident.Span, modulus *big.Int, p resident.Powers, _ func() error) error {
			return s.tensorPowers(loaded, math.MaxInt, z, m, modulus, p)
		}
		return resident.SelfTestPowers(m.WithShortcut(always))
	})
}

func (s *Steps) tensorPowers(k *mult.LoadedPowers, room int, z, m resident.Span, modulus *big.Int, p resident.Powers) error {
	plan, err := k.Plan(z.Len, p, room)
	if err != nil {
		return err
	}
	scratch, err := s.allocScratch(plan.ScratchBytes())
	if err != nil {
		return err
	}
	if err := s.begin(plan.Time() > smallStepTime); err != nil {
		return err
	}
	numbers, system := k.Constants(modulus)
	numbersAt, err := send(s, numbers)
	if err != nil {
		return err
	}
	systemAt, err := send(s, system)
	if err != nil {
		return err
	}
	k.Run(s.q, plan, mult.PowersOperands{
		Z: columnOf(z), Table: columnOf(p.Table), Y: columnOf(p.Y), M: columnOf(m),
		Numbers: card.RegionAt(numbersAt), System: card.RegionAt(systemAt), Scratch: card.RegionAt(scratch),
	})
	if s.large {
		s.q.Flush() // so that the GPU works while the host prepares the next step
	}
	return s.q.Err()
}
