package engine

import (
	"cmp"
	"slices"
	"time"
)

// Choice is the offer that the engine would take. Its Time is corrected by experience.
type Choice struct {
	Offer
	// Provisional says that more such work may come to run in another way.
	Provisional bool
	// Forgoes is the time that would be saved if every kernel were already set up.
	Forgoes time.Duration

	// modelled is the time before experience corrected it, or 0 if none is to be gathered.
	modelled time.Duration
	// fault is why the GPU could not be considered.
	fault error
}

// Choose picks one of some offers, or returns why none can be taken. The CPU's come in the order
// in which its model prefers them. Work for which the GPU makes no offer runs on the CPU, whatever the back end.
//
// Setting up a GPU or a kernel is paid once, and no single call may be worth it. So what is ready
// keeps the work until the time lost by that, over all calls so far, would have paid for the
// set-up. Whatever calls follow, that loses at most the set-up's time once more.
func (e *Engine) Choose(s Situation, offers ...Offer) (Choice, error) {
	onGPU, onCPU := offersOn(CUDA, offers), offersOn(CPU, offers)
	if len(onGPU) == 0 && len(onCPU) == 1 {
		return Choice{Offer: onCPU[0]}, onCPU[0].Err
	}
	if len(onGPU) == 0 {
		return e.chooseOnCPU(s, onCPU), nil
	}

	forgone := time.Duration(e.forgone.Load())
	best, quickest := chooseOnGPU(onGPU, forgone)
	cpuMayRun := e.backend == Either && len(onCPU) > 0 && (!s.Forced || isFault(best.Err))
	if best.Err != nil && !cpuMayRun {
		return Choice{}, best.Err
	}
	if best.Err != nil {
		choice := e.chooseOnCPU(s, onCPU)
		if isFault(best.Err) {
			choice.fault = best.Err
		}
		return choice, choice.Err
	}

	choice, ideal := Choice{Offer: best}, quickest.Time
	if cpuMayRun {
		choice, ideal = e.expect(s, best), e.expect(s, quickest).Time
		if rival := e.chooseOnCPU(s, onCPU); rival.Time <= choice.cost(forgone) {
			choice = rival
		}
	}
	choice.Forgoes = max(0, choice.Time-ideal)
	choice.Provisional = choice.Provisional || choice.Forgoes > choice.Time/50
	return choice, nil
}

func offersOn(backend Backend, offers []Offer) []Offer {
	return slices.DeleteFunc(slices.Clone(offers), func(o Offer) bool { return o.Backend != backend })
}

// cost returns the offer's time with the part of its set-up that is still to be justified.
func (o Offer) cost(forgone time.Duration) time.Duration { return o.Time + max(0, o.Setup-forgone) }

// chooseOnGPU returns the offer to take, and the quickest with no regard to set-up.
// If none can be taken, both are the last.
func chooseOnGPU(offers []Offer, forgone time.Duration) (best, quickest Offer) {
	last := offers[len(offers)-1]
	offers = slices.DeleteFunc(offers, func(o Offer) bool { return o.Err != nil })
	if len(offers) == 0 {
		return last, last
	}
	quickest = slices.MinFunc(offers, func(a, b Offer) int { return cmp.Compare(a.Time, b.Time) })
	// A kernel that is set up stays, so none is set up but the quickest.
	best = quickest
	for _, o := range offers {
		if o.Setup == 0 && o.Time <= best.cost(forgone) {
			best = o
		}
	}
	return best, quickest
}

// chooseOnCPU starts with the model's choice. Another takes over only where it promises
// clearly more, as when the cores that share an item prove slow to wake.
func (e *Engine) chooseOnCPU(s Situation, offers []Offer) Choice {
	const clearly = 0.95
	choice := e.expect(s, offers[0])
	if choice.Provisional {
		return choice
	}
	for _, o := range offers[1:] {
		if rival := e.expect(s, o); float64(rival.Time) < clearly*float64(choice.Time) {
			choice = rival
		}
	}
	return choice
}

// expect returns an offer as a choice, with the time that experience suggests.
func (e *Engine) expect(s Situation, o Offer) Choice {
	choice := Choice{Offer: o}
	if s.Operation != "" {
		corrected, known := e.experience.correct(s, wayOf(o), o.Time)
		choice.modelled = o.Time
		choice.Time = corrected
		choice.Provisional = !known
	}
	return choice
}
