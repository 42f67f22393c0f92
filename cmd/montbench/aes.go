package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/montgpu/montgpu/cmd/internal/report"
	"github.com/montgpu/montgpu/cmd/montbench/internal/measure"
	"github.com/montgpu/montgpu/gpuaes"
	"github.com/montgpu/montgpu/internal/aesgpu"
	"github.com/montgpu/montgpu/internal/device"
)

const (
	maxAESKiB = 4 << 20
	oneCore   = "one core"
	// aesNote begins the lines that this suite adds about the machine.
	aesNote = "AES: "
)

var (
	aesModes    = []string{"ctr", "gcm", "cbc"}
	aesPlaces   = []string{"device", "pinned", "pageable"}
	aesBackends = []string{"cuda", "opencl", "cpu", "auto"}
)

// aesSuite is one run of montbench aes.
type aesSuite struct {
	*session
	bits                    int
	kib                     []int
	modes, places, backends []string
	// named says that the user chose the back ends, so a missing one is an error.
	named bool
	work  *aesWork
}

func newAESCommand() *cobra.Command {
	f := checkedFlags{cmd: &cobra.Command{Use: "aes", Short: "Time AES on CUDA and OpenCL against crypto/aes, over input sizes"}}
	bits := f.cmd.Flags().Int("bits", 128, "the key's size: 128, 192 or 256")
	kib := f.numbers("kib", []int{64, 1 << 10, 16 << 10, 256 << 10}, 1, maxAESKiB, "the input's sizes, in KiB")
	modes := f.words("mode", aesModes[:1], aesModes, "any of ctr, gcm (sealing) and cbc (decryption)")
	places := f.words("data", aesPlaces, aesPlaces, "where the data lies; device is for ctr and cbc")
	backends := f.words("backends", aesBackends, aesBackends, "an OpenCL device that is no GPU is timed only if opencl is named here")
	return newSuite(f.cmd, defaultBudget, func(ctx context.Context, s *session) error {
		if err := errors.Join(f.check(), among("--bits", []int{*bits}, 128, 192, 256)); err != nil {
			return err
		}
		a := &aesSuite{session: s, bits: *bits, kib: *kib, modes: *modes, places: *places, backends: *backends, named: f.cmd.Flags().Changed("backends")}
		return failed(a.run(ctx))
	})
}

func (a *aesSuite) run(ctx context.Context) (err error) {
	// An input and an output, and as much again in pinned memory for any back end but the CPU.
	copies := 2
	if slices.ContainsFunc(a.backends, func(name string) bool { return name != "cpu" }) {
		copies = 4
	}
	if err := checkRoom("--kib", slices.Max(a.kib), 8<<10, copies); err != nil {
		return err
	}
	if a.work, err = newAESWork(a.bits, slices.Max(a.kib)<<10); err != nil {
		return err
	}
	// The back ends go one by one, so that only one holds pinned memory at a time.
	defer func() {
		slices.SortStableFunc(a.report.Rows, func(x, y report.Row) int {
			return cmp.Or(cmp.Compare(x.Variant, y.Variant), cmp.Compare(x.Count, y.Count))
		})
	}()
	for _, name := range a.backends {
		if err := a.runBackend(ctx, name); err != nil {
			return err
		}
	}
	for _, place := range a.places {
		if place != "device" {
			a.sweep(ctx, place, a.modes, report.Row{Series: "crypto/aes", Role: report.Baseline, Device: "CPU", Kernel: oneCore}, a.work.serialTrial)
		}
	}
	if len(a.report.Rows) == 0 {
		return errors.New("nothing to time: --data device needs a GPU, and --mode ctr or cbc")
	}
	return nil
}

func (a *aesSuite) runBackend(ctx context.Context, name string) error {
	var found aesgpu.Device
	var err error
	backend := gpuaes.CUDA
	switch name {
	case "cpu":
		return a.runEngine(ctx, gpuaes.CPU, report.Row{Series: name, Role: report.Forced, Device: "CPU", Kernel: "all cores"})
	case "auto":
		return a.runEngine(ctx, gpuaes.Auto, report.Row{Series: name, Role: report.Automatic})
	case "cuda":
		found, err = aesgpu.FindCUDA(device.CUDA{}, 0)
	case "opencl":
		backend = gpuaes.OpenCL
		found, err = aesgpu.FindOpenCL(0)
	}
	if !a.named && (err != nil || !found.GPU) {
		a.report.Machine = append(a.report.Machine, fmt.Sprintf(aesNote+"%s has no GPU, and is left out", name))
		return nil
	} else if err != nil {
		return err
	}
	a.report.Machine = append(a.report.Machine, fmt.Sprintf(aesNote+"%s runs on %s", name, found.Name))
	row := report.Row{Series: name, Role: report.Forced, Device: "CPU"}
	if found.GPU {
		row.Device = "GPU"
	}
	if err := a.runKernels(ctx, found, row); err != nil {
		return err
	}
	return a.runEngine(ctx, backend, row)
}

// runEngine times the public API, from host memory to host memory.
func (a *aesSuite) runEngine(ctx context.Context, backend gpuaes.Backend, row report.Row) error {
	engine, err := gpuaes.Open(gpuaes.Config{Backend: backend})
	if err != nil {
		return err
	}
	defer engine.Close()
	c, err := engine.NewCipher(a.work.key)
	if err != nil {
		return err
	}
	for _, place := range a.places {
		dst, src := a.work.dst, a.work.src
		if place == "device" || ctx.Err() != nil {
			continue
		} else if place == "pinned" && backend != gpuaes.CPU {
			buffer, err := engine.NewBuffer(len(src) + len(dst))
			if err != nil {
				return err
			}
			defer buffer.Close()
			n := copy(buffer.Bytes(), src)
			src, dst = buffer.Bytes()[:n], buffer.Bytes()[n:]
		}
		a.sweep(ctx, place, a.modes, row, func(mode string, n int) measure.Trial { return a.work.engineTrial(c, mode, dst, src[:n]) })
	}
	return nil
}

// sweep adds a row for each mode and size.
func (a *aesSuite) sweep(ctx context.Context, place string, modes []string, row report.Row, trial func(mode string, n int) measure.Trial) {
	if !slices.Contains(a.places, place) {
		return
	}
	modes = slices.DeleteFunc(slices.Clone(modes), func(mode string) bool { return !slices.Contains(a.modes, mode) })
	a.expect(len(a.report.Rows) + len(modes)*len(a.kib) + 1) // more sweeps may follow
	for _, mode := range modes {
		row := row
		if row.Series == "cpu" && mode == "gcm" {
			row.Kernel = oneCore
		}
		row.Panel = report.Panel{Suite: "aes", Bits: a.bits, Variant: "mode=" + mode + "/data=" + place, Unit: "bytes"}
		var last report.Row
		for _, kib := range a.kib {
			if ctx.Err() != nil {
				return
			}
			row.Count = kib << 10
			next := trial(mode, row.Count)
			// A shorter time may be all latency, and predicts nothing.
			if took := last.Time.Median(); took > 10*time.Millisecond {
				next.Predicted = time.Duration(float64(took) * float64(row.Count) / float64(last.Count))
			}
			if measured := a.measure(ctx, row, next); len(measured.Time) > 0 {
				last = measured
			}
		}
	}
}
