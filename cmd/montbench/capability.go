package main

import (
	"errors"
	"fmt"
	"log/slog"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/montgpu/montgpu/internal/batch"
	"github.com/montgpu/montgpu/internal/device"
	"github.com/montgpu/montgpu/internal/engine"
	"github.com/montgpu/montgpu/internal/ops"
	"github.com/montgpu/montgpu/montgomery"
)

// capability is the flag that holds the engines to the kernels of an older card. Its zero value leaves them free.
type capability struct{ major, minor int }

var olderThanHopper = regexp.MustCompile(`^[78]\.\d$`)

func addCapability(root *cobra.Command) {
	root.PersistentFlags().Var(&capability{}, "capability", "give the engines only the kernels that a card of this compute capability has, such as 8.0")
}

func capabilityOf(cmd *cobra.Command) capability {
	if flag := cmd.Flag("capability"); flag != nil {
		return *flag.Value.(*capability)
	}
	return capability{}
}

func (c capability) isSet() bool  { return c.major > 0 }
func (c capability) Type() string { return "X.Y" }

func (c capability) String() string {
	if !c.isSet() {
		return ""
	}
	return fmt.Sprintf("%d.%d", c.major, c.minor)
}

func (c *capability) Set(text string) error {
	if !olderThanHopper.MatchString(text) {
		return errors.New("it takes 7.0 to 8.9")
	}
	_, err := fmt.Sscanf(text, "%d.%d", &c.major, &c.minor)
	return err
}

// open is [montgomery.Open] for a configuration that has only a back end and a strategy.
func (c capability) open(config montgomery.Config) (*montgomery.Engine, error) {
	if !c.isSet() {
		return montgomery.Open(config)
	}
	core, err := ops.Open(ops.Config{
		Backend: engine.Backend(config.Backend), Strategy: batch.Strategy(config.Strategy),
		Driver: device.Capped(device.CUDA{}, c.major, c.minor),
		Limits: batch.Limits{Modulus: montgomery.MaxModulusBits, Exponent: montgomery.MaxOperandBits},
		Logger: slog.New(slog.DiscardHandler),
	})
	return (*montgomery.Engine)(core), err
}
