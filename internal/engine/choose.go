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
	// delay is nil unless the quickest offer is not set up, and another is.
	delay *delay
}

// delay is an offer that is not set up, and the best that is. Both have their expected times.
type delay struct {
	wanted, ready Offer
	// setup is the wanted offer's, once it has been started.
	setup *setup
}

// Choose picks one of some offers, or returns why none can be taken. The CPU's come in the order
// in which its model prefers them. Work for which the GPU makes no offer runs on the CPU, whatever the back end.
//
// An offer that is not set up is picked only if this work alone pays for the wait, or nothing else is ready.
func (e *Engine) Choose(s Situation, offers ...Offer) (Choice, error) {
	switch {
	case slices.ContainsFunc(offers, func(o Offer) bool { return o.Backend == CUDA }):
		return e.chooseWithGPU(s, offersOn(CUDA, offers), offersOn(CPU, offers))
	case len(offers) == 1:
		return Choice{Offer: offers[0]}, offers[0].Err
	}
	return e.chooseOnCPU(s, offers), nil
}

func (e *Engine) chooseWithGPU(s Situation, onGPU, onCPU []Offer) (Choice, error) {
	refusal := onGPU[len(onGPU)-1].Err
	onGPU = slices.DeleteFunc(onGPU, func(o Offer) bool { return o.Err != nil })
	cpuMayRun := e.backend == Either && len(onCPU) > 0
	if len(onGPU) == 0 {
		if !cpuMayRun || s.Forced && !isFault(refusal) {
			return Choice{}, refusal
		}
		choice := e.chooseOnCPU(s, onCPU)
		if isFault(refusal) {
			choice.fault = refusal
		}
		return choice, choice.Err
	}

	// Experience is for the choice between the back ends. Each card corrects its own kernels' models.
	var choices []Choice
	if cpuMayRun && !s.Forced {
		choices = append(choices, e.chooseOnCPU(s, onCPU))
	} else {
		s = Situation{}
	}
	for _, o := range onGPU {
		choices = append(choices, e.expect(s, o))
	}
	return weighSetup(choices), nil
}

func offersOn(backend Backend, offers []Offer) []Offer {
	return slices.DeleteFunc(slices.Clone(offers), func(o Offer) bool { return o.Backend != backend })
}

// weighSetup returns the quickest choice, unless one that is ready would finish before that one could.
func weighSetup(choices []Choice) Choice {
	byTime := func(a, b Choice) int { return cmp.Compare(a.Time, b.Time) }
	quickest := slices.MinFunc(choices, byTime)
	choices = slices.DeleteFunc(choices, func(c Choice) bool { return c.Setup > 0 })
	if quickest.Setup == 0 || len(choices) == 0 {
		return quickest
	}
	ready := slices.MinFunc(choices, byTime)
	choice := quickest
	if saving := ready.Time - quickest.Time; saving <= quickest.Setup {
		choice = ready
		choice.Forgoes = saving
		choice.Provisional = ready.Provisional || saving > ready.Time/50
	}
	choice.delay = &delay{wanted: quickest.Offer, ready: ready.Offer}
	return choice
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
