package soak

import (
	"context"
	"math/big"
)

// operation is a row of the soak's table.
type operation struct {
	name string
	// draw makes up a call. It works on the host alone.
	draw func(*draw) call
}

// call is one use of an operation, with its operands.
type call struct {
	// shape describes it for people, without its operands.
	shape string
	// count is the number of results.
	count int
	// run returns the engine's error as it is, beside anything that the engine gave.
	run func(context.Context) (results, error)
	// want asks the oracle, after run. Result i must be the number at i modulo their length,
	// and where that is nil the item must fail.
	want func() []*big.Int
	// operands, if not nil, describes those of one of the wanted numbers. Calls on secrets have none.
	operands func(i int) string
}

var operations = []operation{
	{"ModMul", modMul},
	{"ModExp, a modulus each", modExp(ownModuli)},
	{"ModExp, one modulus", modExp(oneModulus)},
	{"ModExp, square modulus", modExp(squareModulus)},
	{"ModExp, even moduli", modExp(evenModuli)},
	{"ModExp, negative exponents", negativeModExp},
	{"ModExpSecret", modExpSecret},
	{"ModInverse", modInverse},
	{"GCD", gcd},
	{"Jacobi", jacobi},
	{"MultiExp", multiExp},

	{"A crowd, ModExp", crowd(powerCallers)},
	{"A crowd, ModExpSecret", crowd(secretCallers)},
	{"A crowd, RSA on several keys", crowd(rsaCallers)},

	{"Vector.Mul, Add and Sub", vectorArithmetic(public)},
	{"Vector.Mul, Add and Sub, secret", vectorArithmetic(secret)},
	{"Vector.Exp", vectorExp(public)},
	{"Vector.Exp, secret", vectorExp(secret)},
	{"Vector.ExpFixed", vectorExpFixed(public)},
	{"Vector.ExpFixed, secret", vectorExpFixed(secret)},
	{"Vector.Inverse", vectorInverse},
	{"Vector.ProductByGroup", vectorGroups},
	{"Vector.RunningProduct", vectorRunningProduct},
	{"Vector.MultiExp", vectorMatrix},

	{"RSA, raw private", rsaPrivate},
	{"RSA, sign", rsaSign},
	{"RSA, decrypt", rsaDecrypt},
	{"RSA, raw public", rsaPublic},
	{"RSA, verify", rsaVerify},

	{"Paillier, encrypt", paillierEncrypt},
	{"Paillier, add", paillierAdd},
	{"Paillier, histogram", paillierHistogram},
	{"Paillier, decrypt", paillierDecrypt},

	{"prime.Test", primeTest},
	{"prime.Generate", primeGenerate},
	{"prime.Factor", factor},
	{"prime.ECM, stage 1", firstStage},
	{"prime.ECM, stage 2", secondStage},

	{"AES, CTR", aesCTR},
	{"AES, blocks and CBC", aesBlocks},
	{"AES, GCM", aesGCM},
}
