package resident

import (
	"math"

	"github.com/montgpu/montgpu/internal/round"
)

// busyPerIdle is how many multiplications a tile should have for each that its idle workers miss. More would only take memory.
const busyPerIdle = 128

// tiling is how a matrix is worked through: in tiles of so many rows, columns and sets of bases,
// and digits of `window` bits. Each digit costs a multiplication.
//
// Long rows sort their bases into buckets by digit, which then have to be weighted in each row.
// Many short rows share a table of each base's powers instead.
type tiling struct {
	rows, columns, sets int
	window              int
	buckets             bool
	// An exponent's digits go into `places` lines, each of which has `blocks` blocks of buckets. Digit d goes into block d/places of
	// line d mod places. There is more than one block only if at most one of an exponent's digits in a line can be other than zero.
	places, blocks int
}

// planTiles returns the tiling that takes the fewest multiplications. The matrix is not empty.
func planTiles(size Size, m *matrix, sets int) tiling {
	best := tiling{rows: 1, columns: 1, sets: 1, window: 1, places: m.bits, blocks: 1}
	least := math.Inf(1)
	for window := 1; window <= maxBucketWindow; window++ {
		for _, buckets := range []bool{false, true} {
			t, cost := fitTiles(size, m, sets, window, buckets)
			if cost < least {
				best, least = t, cost
			}
		}
	}
	return best
}

// fitTiles returns the largest tiles that fit the machine's room, and the multiplications that
// the matrix then takes. Those are infinitely many if no tile fits.
func fitTiles(size Size, m *matrix, sets, window int, buckets bool) (t tiling, cost float64) {
	t = tiling{sets: 1, window: window, buckets: buckets}
	places := round.DivUp(m.bits, window)
	if buckets && m.precision > 0 {
		places = min(places, 1+round.DivUp(m.precision-1, window))
	}
	t.places = places
	t.blocks = round.DivUp(m.bits, places*window)
	room := size.Room / 2 / size.bytes()

	// These count numbers, each of which takes room and about one multiplication.
	perRow, perColumn := places+m.bits, 2<<window
	if buckets {
		perRow, perColumn = 3*places*t.blocks<<window+2*m.bits, 2
	}
	if room < perColumn {
		return t, math.Inf(1)
	}
	t.columns = evenShare(m.columns, min(room/perColumn, room*maxPiece/4/places))
	// A line's digits are multiplied in pieces, whose products take room too.
	pieces, digits := 4*t.columns/maxPiece, t.columns
	if buckets && m.padded {
		pieces, digits = newPadding(size, places*m.rows, t.columns, t.blocks<<window, piecesPerGroup).perLine()
	}
	// The squarings follow one another, however few the rows.
	idle := float64(m.bits+bucketDepth) * float64(size.Workers)
	entries := int(min(float64(size.tileEntries(m.padded)), busyPerIdle*idle))
	rows := min(room/(perRow+places*pieces), max(1, entries/(places*digits)))
	if rows == 0 {
		return t, math.Inf(1)
	}
	t.rows = evenShare(m.rows, rows)
	if t.rows == m.rows && t.columns == m.columns {
		t.sets = evenShare(sets, min(rows/t.rows, room/perColumn/t.columns))
	}

	perTile := float64(t.sets*t.rows)*float64(perRow+places*digits) + idle
	perStrip := float64(t.sets*t.columns*perColumn) + perTile*float64(round.DivUp(m.rows, t.rows))
	return t, perStrip * float64(round.DivUp(m.columns, t.columns)) * float64(round.DivUp(sets, t.sets))
}
