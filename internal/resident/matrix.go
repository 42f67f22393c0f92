package resident

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/round"
)

var errSecretMatrix = fmt.Errorf("exponents that name table entries: %w", ErrSecret)

// matrix is exponents with a column for each base, row after row.
type matrix struct {
	Numbers
	rows, columns int
	// bits is the length of the longest exponent, and signed says whether any is negative.
	bits   int
	signed bool
	// signs has 1 for each negative exponent, and otherwise 0.
	signs []uint8
	// failures has the rows with an exponent that is missing or too long.
	failures []batch.Failure
}

// MultiExp returns, for each of the rows of y, the product of x[t]^y[row·x.Len()+t].
// It works through tiles of the matrix, each of which fits the machine's room.
func (r *Ring) MultiExp(ctx context.Context, x *Value, y Numbers, rows int) (*Value, error) {
	if y.Secret {
		return nil, errSecretMatrix
	}
	m := &matrix{Numbers: y, rows: rows, columns: x.Len()}
	if err := m.measure(ctx, r.limits.Exponent); err != nil {
		return nil, err
	}
	inverses := x
	if m.signed {
		var err error
		if inverses, err = r.Inverse(ctx, x); err != nil {
			return nil, err
		}
		defer inverses.Release()
	}

	how := planTiles(r.machine.Size(), m)
	var bands []*Value
	defer func() {
		for _, band := range bands {
			band.Release()
		}
	}()
	for top := 0; top < rows; top += how.rows {
		var product *Value
		for left := 0; left < max(1, m.columns); left += how.columns {
			t := tile{matrix: m, tiling: how, top: top, left: left}
			t.height = min(how.rows, rows-top)
			t.width = min(how.columns, m.columns-left)
			next, err := r.timesTile(ctx, product, t, x, inverses)
			product.Release()
			if err != nil {
				return nil, err
			}
			product = next
		}
		bands = append(bands, product)
	}
	z, err := r.Join(ctx, bands)
	if err == nil {
		z.Failures = m.failedRows(x, inverses)
	}
	return z, err
}

// measure finds the longest exponent within the limit, the signs, and the rows that have a bad one.
func (m *matrix) measure(ctx context.Context, limit int) error {
	m.signs = make([]uint8, m.Len())
	parts := make([]matrix, round.DivUp(m.Len(), numbersGrain))
	err := parallel.For(ctx, m.Len(), numbersGrain, func(lo, hi int) {
		var part matrix
		for i := lo; i < hi; i++ {
			switch bits := m.bitLen(i); {
			case m.missing(i):
				part.failures = append(part.failures, batch.Failure{Index: i / m.columns, Err: batch.ErrNil})
			case bits > limit:
				tooLong := fmt.Errorf("an exponent has %d bits, %w of %d", bits, batch.ErrTooLarge, limit)
				part.failures = append(part.failures, batch.Failure{Index: i / m.columns, Err: tooLong})
			default:
				part.bits = max(part.bits, bits)
				m.signs[i] = bit(m.negative(i))
			}
		}
		parts[lo/numbersGrain] = part
	})
	m.bits = 1
	m.signed = slices.Contains(m.signs, 1)
	for _, part := range parts {
		m.bits = max(m.bits, part.bits)
		m.failures = append(m.failures, part.failures...)
	}
	return err
}

func bit(set bool) uint8 {
	if set {
		return 1
	}
	return 0
}

// failedRows returns the rows that have no result. A failed base fails them all.
func (m *matrix) failedRows(x, inverses *Value) []batch.Failure {
	if len(x.Failures) > 0 {
		return failing(batch.Indices(m.rows), x.Failures[0].Err)
	}
	failures := m.failures
	for row := range m.rows {
		for _, f := range inverses.Failures {
			if m.negative(row*m.columns + f.Index) {
				failures = append(failures, batch.Failure{Index: row, Err: f.Err})
				break
			}
		}
	}
	return union(failures)
}

// tiling is how a matrix is worked through: in tiles of so many rows and columns,
// and digits of `window` bits. Each digit costs a multiplication.
//
// Long rows sort their bases into buckets by digit, which then have to be weighted in each row.
// Many short rows share a table of each base's powers instead.
type tiling struct {
	rows, columns int
	window        int
	buckets       bool
}

// planTiles returns the tiling that takes the fewest multiplications.
func planTiles(size Size, m *matrix) tiling {
	best := tiling{rows: 1, columns: 1, window: 1}
	least := math.Inf(1)
	for window := 1; window <= maxBucketWindow; window++ {
		places := round.DivUp(m.bits, window)
		for _, buckets := range []bool{false, true} {
			// These count numbers, each of which takes room and about one multiplication.
			perRow, perColumn := places+m.bits, 2<<window
			if buckets {
				perRow, perColumn = 3*places<<window+2*m.bits, 2
			}
			// A digit has an entry in the index, and a share in the product of a piece.
			termBytes := places * (4 + 4*size.bytes()/maxPiece)

			t := tiling{window: window, buckets: buckets}
			t.columns = min(max(1, m.columns), size.Room/2/(perColumn*size.bytes()+termBytes))
			t.rows = min(m.rows, size.Room/2/(perRow*size.bytes()+t.columns*termBytes))
			if t.columns == 0 || t.rows == 0 {
				continue
			}
			// The squarings follow one another, however few the rows.
			idle := (m.bits + bucketDepth) * size.Workers
			perTile := t.rows*(perRow+t.columns*places) + t.columns*perColumn + idle
			cost := float64(perTile) * float64(round.DivUp(m.rows, t.rows)) * float64(round.DivUp(max(1, m.columns), t.columns))
			if cost < least {
				best, least = t, cost
			}
		}
	}
	return best
}
