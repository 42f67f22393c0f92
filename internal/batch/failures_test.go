package batch

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFailuresComeInOrder(t *testing.T) {
	const n = 200_000
	job := &Job{Out: Column{Data: make([]byte, n), Width: 1}}
	invalid := Failure{70_001, ErrNil}
	var want []Failure
	for i := range n {
		switch {
		case i == invalid.Index:
			want = append(want, invalid)
		case i%5 == 0 || i == n-1:
			want = append(want, Failure{i, ErrNoInverse})
			job.NoInverse(i)
		}
	}
	require.Equal(t, want, job.Failures(Split{Failures: []Failure{invalid}}))
}
