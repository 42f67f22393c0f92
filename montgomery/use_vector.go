package montgomery

import (
	"context"
	"io"

	"github.com/montgpu/montgpu/internal/resident"
)

func init() {
	resident.UseVector = func(ctx context.Context, vector io.Closer, f func(context.Context, *resident.Ring, *resident.Value) error) error {
		h := vector.(*Vector).handle()
		m := h.owner()
		return m.use(ctx, []*handle{h}, func(ctx context.Context, v []*resident.Value) error {
			err := f(ctx, m.ring, v[0])
			if err == nil {
				m.engine.Count(m.place.OnGPU, v[0].Len())
			}
			return err
		})
	}
}
