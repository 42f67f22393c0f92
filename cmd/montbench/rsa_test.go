package main

import (
	"crypto"
	"crypto/rsa"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/cmd/internal/report"
	"github.com/montgpu/montgpu/internal/testkit/need"
)

// blankSigner gives signatures that do not verify.
type blankSigner struct{ crypto.Signer }

func (blankSigner) Sign(io.Reader, []byte, crypto.SignerOpts) ([]byte, error) {
	return make([]byte, 128), nil
}

func TestRSAWrongResultsGetNoTime(t *testing.T) {
	w, err := newRSAWork(1024, 3)
	require.NoError(t, err)
	trial := w.decryption(&contender{}, 7)
	require.NoError(t, trial.Prepare(t.Context()))
	require.NoError(t, trial.Untimed(t.Context()))
	_, err = trial.Check()
	require.ErrorContains(t, err, "0 results for 7 items")
	w.messages[2][0] ^= 1
	require.ErrorContains(t, trial.Untimed(t.Context()), "plaintext 2")

	trial = w.signing(&contender{}, 5, 0)
	reading, err := trial.Rate(t.Context())
	require.NoError(t, err)
	require.Contains(t, reading.Note, "of 5 calls")
	require.NoError(t, trial.Untimed(t.Context()))
	trial = signingBy(func(int) crypto.Signer { return blankSigner{w.key} }, 5, 0)
	require.ErrorIs(t, trial.Untimed(t.Context()), rsa.ErrVerification)
}

func TestOpenSSLRate(t *testing.T) {
	_, err := exec.LookPath("openssl")
	need.Or(t, "openssl", err)
	_, err = opensslRate(t.Context(), 1025, 1)
	require.ErrorContains(t, err, "rsa1025")
	rate, err := opensslRate(t.Context(), 1024, 2)
	require.NoError(t, err)
	require.Positive(t, rate)
}

func TestRSASuite(t *testing.T) {
	rows := func(args ...string) ([]report.Row, error) {
		path := filepath.Join(t.TempDir(), "rsa.json")
		cmd := newRSACommand()
		cmd.SilenceErrors, cmd.SilenceUsage = true, true
		cmd.SetArgs(append([]string{"--json", path, "--bits=1024", "--openssl=false", "--runs=1", "--span=0"}, args...))
		if err := cmd.ExecuteContext(t.Context()); err != nil {
			return nil, err
		}
		file, err := os.Open(path)
		require.NoError(t, err)
		defer file.Close()
		r, err := report.Read(file)
		require.NoError(t, err)
		return r.Rows, nil
	}
	got, err := rows("--counts=9", "--callers=4", "--strategies=cpu-coarse")
	require.NoError(t, err)
	var names []string
	for _, row := range got {
		names = append(names, fmt.Sprint(row.Variant, " ", row.Count, " ", row.Series, " ", row.Device))
		require.Len(t, row.Time, 1)
		require.Equal(t, row.Count, row.Checked)
	}
	require.Equal(t, []string{
		"op=decrypt-oaep 9 cpu-coarse CPU", "op=decrypt-oaep 9 crypto/rsa CPU", "op=signer 4 cpu-coarse CPU", "op=signer 4 crypto/rsa CPU",
	}, names)

	_, err = rows("--counts=0")
	require.ErrorContains(t, err, "--counts has 0")
	_, err = rows("--strategies=math/big")
	require.ErrorContains(t, err, "has no RSA")
}
