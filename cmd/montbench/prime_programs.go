package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/big"
	"os/exec"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/montgpu/montgpu/montgomery/prime"
)

func findGNUFactor(ctx context.Context) error {
	version, err := exec.CommandContext(ctx, "factor", "--version").Output()
	if err == nil && !bytes.Contains(version, []byte("GNU")) {
		err = errors.New("this machine's factor is not GNU's")
	}
	return err
}

// gnuFactor shares the numbers among a process for each core.
func gnuFactor(ctx context.Context, numbers []*big.Int) ([]prime.Factorization, error) {
	results, processes := make([]prime.Factorization, len(numbers)), min(cores(), len(numbers))
	var group errgroup.Group
	for first := range processes {
		group.Go(func() error {
			var input []byte
			for i := first; i < len(numbers); i += processes {
				input = append(numbers[i].Append(input, 10), '\n')
			}
			cmd := exec.CommandContext(ctx, "factor")
			cmd.Stdin = bytes.NewReader(input)
			output, err := cmd.Output()
			// It may write the lines of long numbers out of turn.
			factors := map[string][]*big.Int{}
			for line := range strings.Lines(string(output)) {
				n, list, _ := strings.Cut(line, ":")
				factors[n] = nil
				for _, text := range strings.Fields(list) {
					if p, ok := new(big.Int).SetString(text, 10); ok {
						factors[n] = append(factors[n], p)
					}
				}
			}
			for i := first; i < len(numbers); i += processes {
				results[i].Primes = factors[numbers[i].String()]
			}
			return err
		})
	}
	return results, errors.Join(group.Wait(), ctx.Err())
}

// opensslSafePrime starts some searches at once, and returns the prime of the first to end.
// A search uses one core, so this is how openssl finds one prime on several.
func opensslSafePrime(ctx context.Context, bits, processes int) ([]*big.Int, error) {
	type outcome struct {
		output []byte
		err    error
	}
	var running sync.WaitGroup
	defer running.Wait()
	searches, cancel := context.WithCancel(ctx)
	defer cancel()
	ended := make(chan outcome, processes)
	for range processes {
		running.Go(func() {
			output, err := exec.CommandContext(searches, "openssl", "prime", "-generate", "-safe", "-bits", strconv.Itoa(bits)).Output()
			ended <- outcome{output, err}
		})
	}

	first := <-ended
	if err := cmp.Or(ctx.Err(), first.err); err != nil {
		return nil, fmt.Errorf("openssl prime: %w", err)
	}
	p, ok := new(big.Int).SetString(string(bytes.TrimSpace(first.output)), 10)
	if !ok {
		return nil, errors.New("openssl prime wrote no number")
	}
	return []*big.Int{p}, nil
}
