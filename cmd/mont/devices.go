package main

import (
	"context"
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/montgpu/montgpu/montgomery"
)

func newDevicesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "devices",
		Short: "List the GPUs and the CPU, and say why a GPU cannot be used",
		Long: `List the GPUs and the CPU, one a line, and say why a GPU cannot be used.
With --backend cuda it fails unless there is a usable GPU.`,
		Args: cobra.NoArgs,
	}
	cmd.RunE = addOptions(cmd).run(listDevices)
	return cmd
}

func listDevices(_ context.Context, s *session) error {
	engine, err := s.engine()
	if err != nil {
		return err
	}
	defer engine.Close()
	var text []byte
	if s.backend != "cpu" {
		text = describeGPUs(montgomery.Devices())
	}
	if s.backend != "cuda" {
		text = fmt.Appendf(text, "cpu: %s, %d threads\n", runtime.GOARCH, runtime.GOMAXPROCS(0))
	}
	_, err = s.out.Write(text)
	return err
}

func describeGPUs(gpus []montgomery.Device, whyNone error) (text []byte) {
	if whyNone != nil {
		return fmt.Appendf(nil, "cuda: none: %v\n", whyNone)
	}
	for _, d := range gpus {
		text = fmt.Appendf(text, "cuda %d: %s, capability %d.%d, %d multiprocessors, %.1f GiB",
			d.Index, d.Name, d.Major, d.Minor, d.Multiprocessors, float64(d.Memory)/(1<<30))
		if d.Err != nil {
			text = fmt.Appendf(text, "; not usable: %v", d.Err)
		}
		text = append(text, '\n')
	}
	return text
}
