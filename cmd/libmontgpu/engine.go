package main

// #include "exports.h"
import "C"

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"slices"

	"github.com/montgpu/montgpu/internal/version"
	"github.com/montgpu/montgpu/montgomery"
)

var versionText = C.CString(version.String())

//export montgpu_version
func montgpu_version() *C.const_char { return versionText }

var backends = map[C.int64_t]montgomery.Backend{
	C.MONTGPU_AUTO: montgomery.AnyBackend,
	C.MONTGPU_CUDA: montgomery.CUDA,
	C.MONTGPU_CPU:  montgomery.CPU,
}

var operations = map[C.int64_t]montgomery.Operation{
	C.MONTGPU_OP_MODEXP:        montgomery.OpModExp,
	C.MONTGPU_OP_MODMUL:        montgomery.OpModMul,
	C.MONTGPU_OP_MODEXP_SECRET: montgomery.OpModExpSecret,
}

//export montgpu_engine_open
func montgpu_engine_open(call C.montgpu_call, config C.montgpu_config, engine *C.montgpu_engine) C.montgpu_status {
	return create(call, engine, func(context.Context) (io.Closer, error) {
		backend, known := backends[config.backend]
		if !known {
			return nil, fmt.Errorf("%w: there is no back end %d", montgomery.ErrInvalid, config.backend)
		}
		devices, err := ints("devices", config.devices, config.device_count)
		if err != nil {
			return nil, err
		}
		startThreads()
		return montgomery.Open(montgomery.Config{Backend: backend, Devices: slices.Clone(devices), MemoryLimit: int64(config.memory_limit)})
	})
}

//export montgpu_set_threads
func montgpu_set_threads(call C.montgpu_call, threads C.int64_t) C.montgpu_status {
	return run(call, func(context.Context) error {
		if threads < 1 {
			return fmt.Errorf("%w: there cannot be %d threads", montgomery.ErrInvalid, threads)
		}
		runtime.GOMAXPROCS(min(int(threads), runtime.NumCPU()))
		return nil
	})
}

//export montgpu_engine_stats
func montgpu_engine_stats(call C.montgpu_call, engine C.montgpu_engine, stats *C.montgpu_stats) C.montgpu_status {
	return use(call, engine, func(_ context.Context, e *montgomery.Engine) error {
		if stats == nil {
			return errNoResult
		}
		s := e.Stats()
		*stats = C.montgpu_stats{
			gpu_items:    C.int64_t(s.GPUItems),
			cpu_items:    C.int64_t(s.CPUItems),
			fallbacks:    C.int64_t(s.Fallbacks),
			device_bytes: C.int64_t(s.DeviceBytes),
			handles:      C.int64_t(openHandles()),
			threads:      C.int64_t(runtime.GOMAXPROCS(0)),
		}
		return nil
	})
}

//export montgpu_engine_devices
func montgpu_engine_devices(call C.montgpu_call, engine C.montgpu_engine, devices *C.montgpu_devices) C.montgpu_status {
	return use(call, engine, func(_ context.Context, e *montgomery.Engine) error {
		if devices == nil {
			return errNoResult
		}
		s := e.Stats()
		*devices = C.montgpu_devices{in_use: C.uint64_t(s.InUse), lost: C.uint64_t(s.Lost)}
		return nil
	})
}

//export montgpu_engine_warm
func montgpu_engine_warm(call C.montgpu_call, engine C.montgpu_engine, shapes address, count C.size_t) C.montgpu_status {
	return use(call, engine, func(ctx context.Context, e *montgomery.Engine) error {
		given, err := view[C.montgpu_shape]("shapes", shapes, count)
		if err != nil {
			return err
		}
		var wanted []montgomery.Shape
		for _, s := range given {
			operation, known := operations[s.operation]
			if !known {
				return fmt.Errorf("%w: there is no operation %d", montgomery.ErrInvalid, s.operation)
			}
			wanted = append(wanted, montgomery.Shape{
				Operation:    operation,
				Count:        int(s.count),
				ModulusBits:  int(s.modulus_bits),
				ExponentBits: int(s.exponent_bits),
				OneModulus:   s.one_modulus != 0,
			})
		}
		return e.Warm(ctx, wanted...)
	})
}
