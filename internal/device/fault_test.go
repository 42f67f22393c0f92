package device_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/montgpu/montgpu/cuda"
	"github.com/montgpu/montgpu/internal/device"
)

// The table has every error code of CUDA 13.2's cuda.h.
func TestEveryDriverCodeHasItsKind(t *testing.T) {
	for _, c := range []struct {
		kind    error
		lasting bool
		codes   []cuda.Code
	}{
		{device.ErrNoDriver, true, []cuda.Code{34}},
		{device.ErrDriverTooOld, true, []cuda.Code{36, 222}},
		{device.ErrNoDevice, true, []cuda.Code{100, 101}},
		{device.ErrDriverUnusable, true, []cuda.Code{
			3, 102, 200, 209, 215, 218, 221, 223, 225, 300, 302, 303, 500, 701, 800, 801, 803, 804, 811, 812,
		}},
		{device.ErrContextLost, true, []cuda.Code{
			4, 214, 220, 226, 700, 702, 709, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911,
		}},
		{device.ErrOutOfMemory, false, []cuda.Code{2}},
		{device.ErrLaunch, false, []cuda.Code{
			1, 5, 6, 7, 8, 46, 201, 202, 205, 206, 207, 208, 210, 211, 212, 213, 216, 217, 219, 224,
			301, 304, 400, 401, 402, 600, 703, 704, 705, 708, 711, 712, 713, 720, 802, 805, 806, 807, 808, 809,
			900, 901, 902, 903, 904, 905, 906, 907, 908, 909, 910, 912, 913, 914, 915, 916, 917, 999,
		}},
	} {
		for _, code := range c.codes {
			call := &cuda.Error{Call: "cuInit", Code: code}
			err := device.Classify(1, call)
			assert.Equal(t, &device.Fault{Device: 1, Kind: c.kind, Cause: call}, err, "code %d", code)
			assert.Equal(t, c.lasting, device.Lasting(err), "code %d", code)
			assert.Equal(t, c.lasting, device.Lasting(call), "code %d, unclassified", code)
			assert.Equal(t, errors.Is(err, device.ErrLaunch), strings.Contains(err.Error(), "try again"), "%v", err)
		}
	}
}

func TestAFaultNamesItsRemedy(t *testing.T) {
	for code, remedy := range map[cuda.Code]string{
		46:  "compute mode",
		218: "update the driver",
		221: "libnvidia-ptxjitcompiler",
		223: "CUDA_DISABLE_PTX_JIT",
		803: "reboot",
		804: "cuda-compat",
		810: "restart the program",
	} {
		call := fmt.Errorf("loading: %w", &cuda.Error{Call: "cuInit", Code: code})
		assert.ErrorContains(t, device.Classify(0, call), remedy)
	}
}

func TestOnlyFaultsLast(t *testing.T) {
	selfTest := &device.Fault{Kind: device.ErrSelfTest, Cause: errors.New("warp-256")}
	assert.True(t, device.Lasting(fmt.Errorf("loading: %w", selfTest)))
	assert.True(t, device.Lasting(device.Usable(cuda.Device{Major: 6})))
	assert.True(t, device.Lasting(cuda.ErrNoDriver))
	assert.False(t, device.Lasting(context.Canceled))
	assert.False(t, device.Lasting(nil))
}
