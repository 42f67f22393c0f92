package paillier

import (
	"os"
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/montgomery"
)

// nonzero counts the words and bytes that are not zero in the slices below v.
func nonzero(v reflect.Value) (count int) {
	switch v.Kind() {
	case reflect.Pointer:
		return nonzero(v.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			count += nonzero(v.Field(i))
		}
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			if item := v.Index(i); item.CanUint() && !item.IsZero() {
				count++
			}
			count += nonzero(v.Index(i))
		}
	}
	return count
}

func TestCloseWipesTheKey(t *testing.T) {
	e, err := montgomery.Open(montgomery.Config{Backend: montgomery.CPU})
	require.NoError(t, err)
	defer e.Close()
	text, err := os.ReadFile("../../testdata/paillier/key.json")
	require.NoError(t, err)
	k, err := ParsePrivateKey(t.Context(), e, text)
	require.NoError(t, err)

	secrets, p, q := k.secret, k.secret.p.Bits(), k.secret.q.Bits()
	require.Positive(t, nonzero(reflect.ValueOf(secrets)))
	require.NoError(t, k.Close())
	require.Zero(t, nonzero(reflect.ValueOf(secrets))+nonzero(reflect.ValueOf(p))+nonzero(reflect.ValueOf(q)))
}
