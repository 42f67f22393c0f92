package mult

import (
	"fmt"
	"time"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/gpu/card"
	"github.com/montgpu/montgpu/internal/gpu/cost"
	"github.com/montgpu/montgpu/internal/round"
	"github.com/montgpu/montgpu/kernels"
)

var errTileProduct = fmt.Errorf("%w: tiles serve only powers", batch.ErrUnsupported)

// fineOnTiles describes kernels/fine/tile, which serves every power of its size in constant time.
func fineOnTiles(d cuda.Device, k *kernels.Kernel) traits {
	return traits{
		strategy: batch.Fine,
		form:     tiles{},
		speed: Speed{
			Latency: onTensorCores(d, cost.TileLatency).At(k.Residues),
			Share:   onTensorCores(d, cost.TileShare).At(k.Residues) / float64(k.ItemStep),
		},
		blockStep:     k.ItemStep,
		dealSlowdown:  cost.TileDealing,
		selfContained: !k.Square,
		refuses: func(s batch.Shape) error {
			if s.Op == batch.ModMul {
				return errTileProduct
			}
			return nil
		},
	}
}

// tiles is the form of a kernel whose block makes its own matrices, and converts its own tiles of items.
type tiles struct{}

func (tiles) overhead(k *Kernel, _ batch.Shape) (multiplications int, fixed, busy time.Duration) {
	return int(cost.TileSetUp.At(k.Residues)), 0, 0
}

func (tiles) load(*card.Loader, *Kernel) func(schedule) Multiplier {
	return func(s schedule) Multiplier { return onTiles{s} }
}

type onTiles struct{ schedule }

func (onTiles) MayDecline() bool { return false }

func (m onTiles) Place(l *card.Layout, o Operands, widest int) Ladder {
	k := m.kernel
	ladder := &tileLadder{schedule: m.within(widest), operands: o, tiles: round.DivUp(o.Count, k.ItemStep)}
	ladder.table = l.Scratch(ladder.tiles * ladder.slots() * k.TileBytes)
	ladder.placeList(l, o.Y)
	if k.Square {
		ladder.root = Input(l, 1, k.Width(), true)
	}
	return ladder
}

// tileLadder has little to do but follow, since the first launch reads X and the last writes Z.
type tileLadder struct {
	schedule
	operands Operands
	tiles    int
	table    card.Region
	root     Column
}

func (l *tileLadder) Prepare() {
	l.prepareList(l.operands.Y)
	if l.kernel.Square {
		l.Root.Load(l.root.Number(0), 0)
	}
}

func (*tileLadder) Enter(*card.Queue) {}
func (*tileLadder) Leave(*card.Queue) {}

// Follow launches as few whole waves of blocks as can take the tiles. The first blocks get two.
func (l *tileLadder) Follow(q *card.Queue) {
	k := l.kernel
	waves := round.DivUp(l.operands.Count, k.Wave())
	grid := card.Grid{Blocks: min(l.tiles, waves*k.run.Blocks), Threads: k.Threads}
	l.follow(q, grid, l.operands, l.table, l.root.Region)
}
