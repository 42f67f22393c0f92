//go:build !(linux && cgo)

package cuda

import "fmt"

var errNotBuilt = fmt.Errorf("%w: this program was not built for Linux with cgo", ErrNoDriver)

func call(string, int, ...uintptr) ([2]uintptr, error) { return [2]uintptr{}, errNotBuilt }
func bytesAt(uintptr, int) []byte                      { return nil }
func withBuffer(int, func([]byte) error) error         { return errNotBuilt }
func errorName(Code) string                            { return "" }
func exchange(string, uintptr) (uintptr, error)        { return 0, errNotBuilt }
