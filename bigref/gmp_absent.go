//go:build !(linux && cgo)

package bigref

import "fmt"

func openGMP() (Oracle, error) {
	return Oracle{}, fmt.Errorf("%w: this program was not built for Linux with cgo", ErrNoGMP)
}
