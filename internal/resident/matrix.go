package resident

import (
	"context"
	"fmt"
	"slices"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/parallel"
	"github.com/montgpu/montgpu/internal/round"
)

var errSecretMatrix = fmt.Errorf("exponents that name table entries: %w", ErrSecret)

// matrix is exponents with a column for each base.
type matrix struct {
	rows, columns int
	// No exponent is longer than `bits`, and none is negative unless it is `signed`.
	bits   int
	signed bool
	// padded says that the sizes of the steps must not depend on the exponents.
	padded bool
	// precision is that of a padded [Matrix].
	precision int
	// read returns the exponents of a tile.
	read func(ctx context.Context, s *sorting, t tile) (exponents, error)
}

// exponents has those of a tile. The one in its row r and column c is number first + r·stride + c.
type exponents struct {
	magnitudes *Numbers
	// signs has 1 for each negative exponent, and otherwise 0.
	signs         []uint8
	first, stride int
}

// MultiExp returns, for each of the rows of y, the product of x[t]^y[row·x.Len()+t].
func (r *Ring) MultiExp(ctx context.Context, x *Value, y Numbers, rows int) (*Value, error) {
	if y.Secret {
		return nil, errSecretMatrix
	}
	m := &publicMatrix{Numbers: y, matrix: matrix{rows: rows, columns: x.Len()}}
	if err := m.measure(ctx, r.limits.Exponent); err != nil {
		return nil, err
	}
	m.read = func(_ context.Context, _ *sorting, t tile) (exponents, error) {
		return exponents{&m.Numbers, m.signs, t.top*m.columns + t.left, m.columns}, nil
	}
	z, noInverse, err := r.timesMatrix(ctx, x, &m.matrix, 1)
	if err == nil {
		z.Failures = m.failedRows(x, noInverse)
	}
	return z, err
}

// timesMatrix takes x for so many sets of bases, one after another. It returns the products of every row
// with the first set, then with the second, and so on. It also returns the bases that lack an inverse, if it needs inverses.
func (r *Ring) timesMatrix(ctx context.Context, x *Value, m *matrix, sets int) (z *Value, noInverse []batch.Failure, err error) {
	if m.rows == 0 || m.columns == 0 || sets == 0 {
		z, err = r.compute(ctx, x.Secret, func(w *work) (Span, []batch.Failure) { return w.ones(sets * m.rows), nil })
		return z, nil, err
	}
	inverses := x
	if m.signed {
		inverses, err = r.Inverse(ctx, x)
		if err != nil {
			return nil, nil, err
		}
		defer inverses.Release()
	}
	size := r.machine.Size()
	how := planTiles(size, m, sets)
	z, err = r.joinParts(ctx, round.DivUp(sets, how.sets), tilesRunning, func(part int) (*Value, error) {
		lo, hi := part*how.sets*m.columns, min((part+1)*how.sets, sets)*m.columns
		return r.inTiles(ctx, x.Secret, &matrixProduct{m, how, size, x.span.slice(lo, hi), inverses.span.slice(lo, hi)})
	})
	return z, inverses.Failures, err
}

// publicMatrix has its exponents row after row, and takes only the work that they need.
type publicMatrix struct {
	matrix
	Numbers
	signs []uint8
	// failures has the rows with an exponent that is missing or too long.
	failures []batch.Failure
}

// measure finds the longest exponent within the limit, the signs, and the rows that have a bad one.
func (m *publicMatrix) measure(ctx context.Context, limit int) error {
	m.signs = make([]uint8, m.Len())
	parts := make([]publicMatrix, round.DivUp(m.Len(), numbersGrain))
	err := parallel.For(ctx, m.Len(), numbersGrain, func(lo, hi int) {
		var part publicMatrix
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
func (m *publicMatrix) failedRows(x *Value, noInverse []batch.Failure) []batch.Failure {
	if len(x.Failures) > 0 {
		return failing(batch.Indices(m.rows), x.Failures[0].Err)
	}
	failures := m.failures
	for row := range m.rows {
		for _, f := range noInverse {
			if m.negative(row*m.columns + f.Index) {
				failures = append(failures, batch.Failure{Index: row, Err: f.Err})
				break
			}
		}
	}
	return union(failures)
}

// Matrix is exponents whose values must not show in the amount of work.
type Matrix struct {
	Rows, Columns int
	// No magnitude is longer than Bits, which is positive, and no exponent is negative unless it is Signed.
	Bits   int
	Signed bool
	// Precision, unless it is 0, says that each magnitude is a number of so many bits times a power of two, as a float is.
	Precision int
	// NewReader is called once on each goroutine that reads.
	NewReader func() MatrixReader
}

// MatrixReader writes an exponent's magnitude, big-endian. It returns 1 if the exponent is negative, and otherwise 0.
type MatrixReader func(magnitude []byte, row, column int) (sign uint8)

// PaddedMultiExp is MultiExp by steps whose sizes depend on no exponent. It takes x for so many sets of y.Columns bases, and
// returns the products of every row with the first set, then with the second, and so on. No item of x has failed.
// If y is signed, a base with no inverse fails all the products of its set.
func (r *Ring) PaddedMultiExp(ctx context.Context, x *Value, y Matrix, sets int) (*Value, error) {
	m := &matrix{rows: y.Rows, columns: y.Columns, bits: y.Bits, signed: y.Signed, padded: true, precision: y.Precision, read: y.readTile}
	z, noInverse, err := r.timesMatrix(ctx, x, m, sets)
	for i, f := range noInverse {
		set := f.Index / y.Columns
		if err != nil || i > 0 && set == noInverse[i-1].Index/y.Columns {
			continue
		}
		for row := range y.Rows {
			z.Failures = append(z.Failures, batch.Failure{Index: set*y.Rows + row, Err: f.Err})
		}
	}
	return z, err
}

// readTile holds no more of the matrix than one tile.
func (y Matrix) readTile(ctx context.Context, s *sorting, t tile) (exponents, error) {
	n, width := t.height*t.width, 8*round.DivUp(y.Bits, 64)
	if err := resize(&s.exponents, n*(width+1)); err != nil {
		return exponents{}, err
	}
	magnitudes := &Numbers{Column: batch.Column{Data: s.exponents[:n*width], Width: width}}
	signs := s.exponents[n*width:]
	err := parallel.ForWorkers(ctx, n, numbersGrain, func() func(lo, hi int) {
		read := y.NewReader()
		return func(lo, hi int) {
			for i := lo; i < hi; i++ {
				signs[i] = read(magnitudes.bytes(i), t.top+i/t.width, t.left+i%t.width)
			}
		}
	})
	return exponents{magnitudes, signs, 0, t.width}, err
}
