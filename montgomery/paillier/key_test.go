package paillier_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"math/big"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/montgpu/montgpu/internal/testkit/emulator"
	"github.com/montgpu/montgpu/montgomery"
	"github.com/montgpu/montgpu/montgomery/paillier"
)

func checkGenerated(t *testing.T, e *montgomery.Engine, bits int) party {
	key, err := paillier.GenerateKey(t.Context(), e, seeded(byte(bits>>8)), bits)
	require.NoError(t, err)
	k := newParty(t, e, key)
	require.Equal(t, bits, k.Public().Bits())
	require.True(t, k.book.P.ProbablyPrime(0) && k.book.Q.ProbablyPrime(0))
	k.checkAgainstTextbook()
	return k
}

func TestGeneratedKeys(t *testing.T) {
	e := open(t, montgomery.CPU)
	require.True(t, checkGenerated(t, e, 1024).Public().Equal(checkGenerated(t, e, 1024).Public()), "the same bytes give the same key")
	checkGenerated(t, e, 1025)
	checkGenerated(t, e, 1283)

	for _, bits := range []int{-1, 1023, 4097} {
		_, err := paillier.GenerateKey(t.Context(), e, nil, bits)
		require.ErrorIs(t, err, paillier.ErrKey)
	}
	_, err := paillier.GenerateKey(t.Context(), e, strings.NewReader("short"), 1024)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	_, err = paillier.GenerateKey(t.Context(), e, bytes.NewReader(bytes.Repeat([]byte{0xff}, 9<<20)), 1024)
	require.ErrorIs(t, err, montgomery.ErrInvalid)
}

func TestKeyGenerationOnGPU(t *testing.T) {
	needGPU(t)
	for _, strategy := range []montgomery.Strategy{montgomery.Warp, montgomery.Tensor} {
		checkGenerated(t, openWith(t, montgomery.Config{Backend: montgomery.CUDA, Strategy: strategy}), 1025)
	}
}

func TestLargeKeysOnGPU(t *testing.T) {
	needGPU(t)
	for _, bits := range []int{1536, 2048, 3072, 4096} {
		t.Run(fmt.Sprint(bits), func(t *testing.T) {
			t.Parallel()
			generated, err := paillier.GenerateKey(t.Context(), open(t, montgomery.CPU), seeded(1), bits)
			require.NoError(t, err)
			p, q, err := generated.Primes()
			require.NoError(t, err)
			for strategy, count := range map[montgomery.Strategy]int{montgomery.Warp: 100, montgomery.Tensor: 15_000} {
				e := openWith(t, montgomery.Config{Backend: montgomery.CUDA, Strategy: strategy})
				key, err := paillier.NewPrivateKey(t.Context(), e, p, q)
				require.NoError(t, err)
				k := newParty(t, e, key)
				values := each(count, func(i int) float64 { return float64(i*i-1e6) / 8 })
				a := k.encrypt(paillier.Floats(values).WithExponent(-1))
				require.Equal(t, values, k.floats(a, nil))
				require.EqualValues(t, -2e6, k.book.Decrypt(k.ciphertexts(a, paillier.Export{})[0]).Int64())
				require.Equal(t, values, k.floats(k.Encrypt(t.Context(), nil, paillier.Floats(values).WithExponent(-1))))
				require.Zero(t, e.Stats().CPUItems)
			}
		})
	}
}

// nextPrime returns the first prime among start + step, start + 2·step, and so on.
func nextPrime(start, step *big.Int) *big.Int {
	p := new(big.Int).Add(start, step)
	for !p.ProbablyPrime(0) {
		p.Add(p, step)
	}
	return p
}

// carmichael returns (6k + 1)(12k + 1)(18k + 1), for an odd k that makes all three prime.
// Every unit's power to the half of its predecessor is 1, and never -1.
func carmichael() *big.Int {
	k := new(big.Int).Add(powerOfTwo(170), big.NewInt(32581))
	product := big.NewInt(1)
	for _, multiple := range []int64{6, 12, 18} {
		factor := new(big.Int).Mul(k, big.NewInt(multiple))
		product.Mul(product, factor.Add(factor, one))
	}
	return product
}

func TestAKeyCanNameItsGPU(t *testing.T) {
	driver, ctx := emulator.New(t, emulator.Hopper(), emulator.Hopper()), t.Context()
	k := emulatedParty(t, driver)
	placed, err := k.On(ctx, 1)
	require.NoError(t, err)
	require.True(t, placed.Public().Equal(k.Public()))
	for want, key := range []*paillier.PublicKey{k.Public(), placed.Public()} {
		index, onGPU := key.Device()
		require.True(t, onGPU)
		require.Equal(t, want, index)
	}
	require.NoError(t, k.Close())
	_, _, err = placed.Primes()
	require.NoError(t, err)

	before := driver.Launches(0)
	a := k.must(placed.Public().Import(ctx, k.pack(k.book.Encrypt(one, nil)), paillier.Encoding{Kind: paillier.Int}))
	require.Equal(t, []int64{2}, k.ints(a.Add(ctx, a)))
	require.Equal(t, before, driver.Launches(0))

	_, err = placed.On(ctx, 2)
	require.ErrorIs(t, err, montgomery.ErrNoDevice)
}

func TestKeysAreChecked(t *testing.T) {
	k, ctx := sampleParty(t, montgomery.CPU), t.Context()
	p, q, two := k.book.P, k.book.Q, big.NewInt(2)
	above := func(bits int) *big.Int { return nextPrime(new(big.Int).Add(powerOfTwo(bits), one), two) }
	for want, primes := range map[string][2]*big.Int{
		"missing":         {nil, q},
		"not positive":    {new(big.Int).Neg(p), new(big.Int).Neg(q)},
		"equal":           {p, p},
		"outside 1024":    {p, above(300)},
		"small factor":    {p, new(big.Int).Add(q, one)},
		"composite":       {p, new(big.Int).Mul(q, above(20))},
		"fewer than 256":  {above(1000), above(100)},
		"shares a factor": {p, nextPrime(one, new(big.Int).Mul(p, two))},
	} {
		_, err := paillier.NewPrivateKey(ctx, k.engine, primes[0], primes[1])
		require.ErrorIs(t, err, paillier.ErrKey, want)
		require.ErrorContains(t, err, want)
	}
	_, err := paillier.NewPrivateKey(ctx, k.engine, carmichael(), q)
	require.ErrorContains(t, err, "composite")
	for _, n := range []*big.Int{nil, p, k.book.Square, new(big.Int).Mul(k.book.N, big.NewInt(8191)), powerOfTwo(4096)} {
		_, err := paillier.NewPublicKey(ctx, k.engine, n)
		require.ErrorIs(t, err, paillier.ErrKey)
	}

	// Primes of unequal lengths, of which one has many twos in p - 1.
	uneven, err := paillier.NewPrivateKey(ctx, k.engine, nextPrime(one, powerOfTwo(300)), above(800))
	require.NoError(t, err)
	newParty(t, k.engine, uneven).checkAgainstTextbook()
}

func encode(x *big.Int) string { return base64.RawURLEncoding.EncodeToString(x.Bytes()) }

func TestKeysAsJSON(t *testing.T) {
	k, ctx := sampleParty(t, montgomery.CPU), t.Context()
	private, err := k.JWK()
	require.NoError(t, err)
	public, err := k.Public().JWK()
	require.NoError(t, err)
	want := strings.Replace(string(sample(t, "key.json")), "for tests only", k.Public().String(), 1)
	require.JSONEq(t, strings.Replace(want, "for tests only", k.String(), 1), string(private))
	parsed, err := paillier.ParsePublicKey(ctx, k.engine, public)
	require.NoError(t, err)
	require.True(t, parsed.Equal(k.Public()))

	with := func(numbers map[string]*big.Int) string {
		fields := map[string]json.RawMessage{"kty": []byte(`"DAJ"`), "pub": public}
		for name, x := range numbers {
			fields[name] = fmt.Appendf(nil, "%q", base64.URLEncoding.EncodeToString(x.Bytes()))
		}
		text, err := json.Marshal(fields)
		require.NoError(t, err)
		return string(text)
	}
	b := k.book
	phi := new(big.Int).Mul(new(big.Int).Sub(b.P, one), new(big.Int).Sub(b.Q, one))
	lambda := new(big.Int).Div(phi, new(big.Int).GCD(nil, nil, new(big.Int).Sub(b.P, one), new(big.Int).Sub(b.Q, one)))
	for _, text := range []string{
		"\ufeff" + string(private) + "\r\n",
		with(map[string]*big.Int{"lambda": lambda, "mu": new(big.Int).ModInverse(lambda, b.N)}),
		with(map[string]*big.Int{"lambda": phi, "mu": new(big.Int).ModInverse(phi, b.N)}),
	} {
		key, err := paillier.ParsePrivateKey(ctx, k.engine, []byte(text))
		require.NoError(t, err)
		require.True(t, key.Public().Equal(k.Public()))
	}
	for text, cause := range map[string]string{
		"":                    "not JSON",
		string(private[:100]): "not JSON",
		"[]":                  "wrong type",
		string(public):        "it is a public key",
		`{"kty": "DAJ"}`:      `no "pub"`,
		with(nil):             "neither",
		strings.Replace(string(private), `"DAJ"`, `"RSA"`, 1):                  "kty",
		strings.Replace(string(private), "PAI-GN1", "other", 1):                "alg",
		strings.Replace(string(private), encode(b.P), encode(b.P)+"!", 1):      "base64url",
		strings.Replace(string(private), `"`+encode(b.P)+`"`, b.P.String(), 1): "wrong type",
		with(map[string]*big.Int{"p": b.P, "q": b.P}):                          "belong",
		with(map[string]*big.Int{"lambda": new(big.Int)}):                      "belong",
		with(map[string]*big.Int{"lambda": new(big.Int).Sub(phi, one)}):        "belong",
		with(map[string]*big.Int{"lambda": phi, "mu": one}):                    "mu",
	} {
		_, err := paillier.ParsePrivateKey(ctx, k.engine, []byte(text))
		require.ErrorIs(t, err, paillier.ErrKey, cause)
		require.ErrorContains(t, err, cause)
		require.Less(t, len(err.Error()), 100, "it quotes no number")
	}
	_, err = paillier.ParsePublicKey(ctx, k.engine, private)
	require.ErrorContains(t, err, "it is a private key")
}

func TestClosedKeys(t *testing.T) {
	k, ctx := sampleParty(t, montgomery.CPU), t.Context()
	shown := fmt.Sprintf("%[1]v %+[1]v %#[1]v %[1]x", k.PrivateKey)
	require.NotContains(t, shown, fmt.Sprint(k.book.P.Bits()[0]))
	require.NotContains(t, shown, fmt.Sprintf("%x", k.book.P.Bits()[0]))

	require.NoError(t, k.Close())
	require.NoError(t, k.Close())
	a := k.encrypt(paillier.Ints([]int{1}))
	_, err := k.DecryptInts(ctx, a)
	require.ErrorIs(t, err, montgomery.ErrClosed)
	_, err = k.JWK()
	require.ErrorIs(t, err, montgomery.ErrClosed)

	require.NoError(t, k.Public().Close())
	require.ErrorIs(t, errorOf(a.Sum(ctx)), montgomery.ErrClosed)
}
