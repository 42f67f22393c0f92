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
func (s *steps) Powers(z, m resident.Span, p resident.Powers) (err error) {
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

// TryPowers multiplies on residues, as Tensor does, if the engine chooses that and there is memory for it.
func (s *steps) TryPowers(z, m resident.Span, modulus *big.Int, p resident.Powers) (done bool, err error) {
	if s.testing != nil {
		return true, s.tensorPowers(s.testing, math.MaxInt, z, m, modulus, p)
	}
	if s.tensor == nil || s.engine == nil {
		return false, nil
	}
	choice, err := s.choosePowers(z.Len, modulus, p)
	if err != nil || choice.Method != int(batch.Tensor) {
		return false, err
	}
	if choice.Setup > 0 { // the self-test needs a queue too
		if err := s.endQueue(); err != nil {
			return false, err
		}
	}
	loaded, err := s.readyPowers(s.ctx)
	if err == nil {
		err = s.tensorPowers(loaded, s.Size().Room, z, m, modulus, p)
	}
	if errors.Is(err, device.ErrOutOfMemory) {
		return false, nil
	}
	return true, err
}

// choosePowers has the engine choose between Tensor and Warp. Warp stands in for
// the other strategies, and for Tensor where that would need too much memory.
func (m *machine) choosePowers(n int, modulus *big.Int, p resident.Powers) (engine.Choice, error) {
	multiplications := p.Digits * multiplicationsPerDigit(p)
	if p.FixedWindow == 0 {
		multiplications += p.Terms << p.Window
	}
	warp := engine.Offer{Backend: engine.CUDA, Method: int(batch.Warp), Time: time.Duration(multiplications) * m.kernel.Multiplication(n)}
	offers := []engine.Offer{warp}
	if plan, err := m.tensor.Plan(n, p, m.Size().Room); err == nil {
		switch m.strategy {
		case batch.Tensor:
			offers = []engine.Offer{m.tensorOffer(plan, modulus)}
		case batch.Auto:
			offers = []engine.Offer{m.tensorOffer(plan, modulus), warp}
		default:
		}
	}
	return m.engine.Commit(engine.Situation{}, offers...)
}

// tensorOffer counts a new modulus's matrices as set-up, so a modulus that is little used never has them made.
func (m *machine) tensorOffer(plan mult.PowersPlan, modulus *big.Int) engine.Offer {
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
func (m *machine) readyPowers(ctx context.Context) (*mult.LoadedPowers, error) {
	return card.SetUp(ctx, m.card, m.tensor.Module, m.tensor.Load, func(loaded *mult.LoadedPowers) (bool, error) {
		forced := *m
		forced.testing = loaded
		return resident.SelfTestPowers(&forced)
	})
}

func (s *steps) tensorPowers(k *mult.LoadedPowers, room int, z, m resident.Span, modulus *big.Int, p resident.Powers) error {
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
