package main

import (
	"context"
	"math/big"

	"github.com/spf13/cobra"

	"github.com/montgpu/montgpu/montgomery"
)

var xColumn = operand([]string{"x"}, "a", "base", "value", "number")

func newInvCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "inv [FILE]",
		Short:   "Compute 1/x mod modulus for each row",
		Long:    "Compute 1/x mod modulus for each row of FILE or standard input.\nThe time taken depends on the numbers, so it does not hide secrets.\n" + rowsHelp,
		Example: "  mont inv 3 7\n  mont inv --modulus 2^255-19 numbers.txt",
	}
	invert := func(ctx context.Context, e *montgomery.Engine, c [][]*big.Int) ([]*big.Int, error) {
		return e.ModInverse(ctx, c[0], c[1])
	}
	return arithmetic(cmd, invert, xColumn, modulusColumn)
}

func newGCDCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "gcd [FILE]",
		Short:   "Compute the greatest common divisor of x and y for each row",
		Long:    "Compute the greatest common divisor of x and y for each row of FILE or standard input.\n" + rowsHelp,
		Example: "  mont gcd 12 18\n  mont gcd --modulus 2^67-1 numbers.txt",
	}
	gcd := func(ctx context.Context, e *montgomery.Engine, c [][]*big.Int) ([]*big.Int, error) {
		return e.GCD(ctx, c[0], c[1])
	}
	arithmetic(cmd, gcd, xColumn, operand([]string{"y"}, "b", "modulus", "m", "n"))
	cmd.Flag("modulus").Usage = "use `N` as y for every row; the rows then have only x"
	return cmd
}

func newJacobiCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "jacobi [FILE]",
		Short:   "Compute the Jacobi symbol (x/modulus) for each row",
		Long:    "Compute the Jacobi symbol (x/modulus), which is 1, -1 or 0, for each row of FILE\nor standard input. The modulus must be odd.\n" + rowsHelp,
		Example: "  mont jacobi 1001 9907\n  mont jacobi --modulus 2^127-1 numbers.txt",
	}
	return arithmetic(cmd, jacobi, xColumn, modulusColumn)
}

func jacobi(ctx context.Context, e *montgomery.Engine, columns [][]*big.Int) ([]*big.Int, error) {
	symbols, err := e.Jacobi(ctx, columns[0], columns[1])
	results := make([]*big.Int, len(symbols))
	for i, symbol := range symbols {
		results[i] = big.NewInt(int64(symbol))
	}
	return results, err
}
