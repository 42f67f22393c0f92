//go:build linux && cgo

package bigref

/*
#cgo LDFLAGS: -ldl
#cgo noescape compute
#cgo nocallback compute
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

// GMP's integer, as laid out in every libgmp.so.10. The size carries the sign.
typedef unsigned long limb;
typedef struct { int allocated, size; limb *limbs; } mpz;

static struct {
	const char **version;
	const int *bits_per_limb;
	void (*init)(mpz *);
	void (*clear)(mpz *);
	const mpz *(*view)(mpz *, const limb *, long);
	void (*mul)(mpz *, const mpz *, const mpz *);
	void (*mod)(mpz *, const mpz *, const mpz *);
	int (*invert)(mpz *, const mpz *, const mpz *);
	void (*powm)(mpz *, const mpz *, const mpz *, const mpz *);
	void (*gcd)(mpz *, const mpz *, const mpz *);
	int (*jacobi)(const mpz *, const mpz *);
} gmp;

static char failure[512];

// Returns NULL, or why GMP cannot be used.
static const char *open_gmp(void) {
	void *library = dlopen("libgmp.so.10", RTLD_NOW);
	if (!library
		|| !(gmp.version = dlsym(library, "__gmp_version"))
		|| !(gmp.bits_per_limb = dlsym(library, "__gmp_bits_per_limb"))
		|| !(gmp.init = dlsym(library, "__gmpz_init"))
		|| !(gmp.clear = dlsym(library, "__gmpz_clear"))
		|| !(gmp.view = dlsym(library, "__gmpz_roinit_n"))
		|| !(gmp.mul = dlsym(library, "__gmpz_mul"))
		|| !(gmp.mod = dlsym(library, "__gmpz_mod"))
		|| !(gmp.invert = dlsym(library, "__gmpz_invert"))
		|| !(gmp.gcd = dlsym(library, "__gmpz_gcd"))
		|| !(gmp.jacobi = dlsym(library, "__gmpz_jacobi"))
		|| !(gmp.powm = dlsym(library, "__gmpz_powm"))) {
		snprintf(failure, sizeof failure, "%s", dlerror());
		return failure;
	}
	return *gmp.bits_per_limb == 8 * sizeof(limb) ? NULL : "its limbs are not machine words";
}

static const char *gmp_version(void) { return *gmp.version; }

// GMP may read the first limb of a zero, for which Go has none.
static const mpz *view(mpz *z, const limb *limbs, long size) {
	static const limb zero = 0;
	return gmp.view(z, size ? limbs : &zero, size);
}

// Writes x^y or x·y mod m to out and returns its length in limbs, or -1 if the
// exponent is negative and there is no inverse. That is looked at here, because
// mpz_powm would raise SIGFPE. The operands are read where they lie.
static int compute(_Bool exponentiate, limb *out,
		const limb *xp, long xn, const limb *yp, long yn, const limb *mp, long mn) {
	mpz views[3], z;
	const mpz *x = view(&views[0], xp, xn), *m = view(&views[2], mp, mn);
	int exists = 1;
	gmp.init(&z);
	if (!exponentiate) {
		gmp.mul(&z, x, view(&views[1], yp, yn));
		gmp.mod(&z, &z, m);
	} else if (yn >= 0) {
		gmp.powm(&z, x, view(&views[1], yp, yn), m);
	} else if ((exists = gmp.invert(&z, x, m))) {
		gmp.powm(&z, &z, view(&views[1], yp, -yn), m);
	}
	int size = exists ? z.size : -1;
	if (size > 0) memcpy(out, z.limbs, size * sizeof(limb));
	gmp.clear(&z);
	return size;
}

// Writes the GCD to out, and returns its length in limbs.
static int gcd(limb *out, const limb *xp, long xn, const limb *yp, long yn) {
	mpz views[2], z;
	gmp.init(&z);
	gmp.gcd(&z, view(&views[0], xp, xn), view(&views[1], yp, yn));
	int size = z.size;
	if (size > 0) memcpy(out, z.limbs, size * sizeof(limb));
	gmp.clear(&z);
	return size;
}

static int jacobi(const limb *xp, long xn, const limb *mp, long mn) {
	mpz views[2];
	return gmp.jacobi(view(&views[0], xp, xn), view(&views[1], mp, mn));
}
*/
import "C"

import (
	"fmt"
	"math/big"
	"sync"
	"unsafe"
)

var openGMP = sync.OnceValues(func() (Oracle, error) {
	if why := C.open_gmp(); why != nil {
		return Oracle{}, fmt.Errorf("%w: %s", ErrNoGMP, C.GoString(why))
	}
	return newOracle("GMP "+C.GoString(C.gmp_version()), gmpFunc(false), gmpFunc(true), gmpGCD, gmpJacobi), nil
})

func limbs(words []big.Word) *C.limb { return (*C.limb)(unsafe.Pointer(unsafe.SliceData(words))) }

func size(z *big.Int) C.long { return C.long(z.Sign() * len(z.Bits())) }

func gmpGCD(x, y *big.Int) *big.Int {
	out := make([]big.Word, max(len(x.Bits()), len(y.Bits())))
	n := C.gcd(limbs(out), limbs(x.Bits()), size(x), limbs(y.Bits()), size(y))
	return new(big.Int).SetBits(out[:n])
}

func gmpJacobi(x, m *big.Int) int {
	return int(C.jacobi(limbs(x.Bits()), size(x), limbs(m.Bits()), size(m)))
}

func gmpFunc(exponentiate C._Bool) Func {
	return func(x, y, m *big.Int) *big.Int {
		out := make([]big.Word, len(m.Bits()))
		n := C.compute(exponentiate, limbs(out), limbs(x.Bits()), size(x), limbs(y.Bits()), size(y), limbs(m.Bits()), size(m))
		if n < 0 {
			return nil
		}
		return new(big.Int).SetBits(out[:n])
	}
}
