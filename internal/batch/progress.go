package batch

import "context"

type progressKey struct{}

// WithProgress returns a context that carries a caller's progress callback.
func WithProgress(ctx context.Context, report func(done, total int)) context.Context {
	return context.WithValue(ctx, progressKey{}, report)
}

// ProgressOf returns the callback that a context carries, or nil.
func ProgressOf(ctx context.Context) func(done, total int) {
	report, _ := ctx.Value(progressKey{}).(func(done, total int))
	return report
}
