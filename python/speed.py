"""Times the installed package by whole calls, and writes each median in Go's benchmark format."""

import argparse
import random
import statistics
import time
from collections.abc import Callable

import numpy as np

import montgpu
from montgpu import paillier

BITS = 2048


def report(op: str, library: str, count: int, runs: int, work: Callable[[], object]) -> None:
    """Prints the median rate of some runs, after one to warm up."""
    work()
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    rate = count / statistics.median(times)
    print(f"BenchmarkPython/op={op}/count={count}/by={library} {runs} {rate:.1f} items/s", flush=True)


def time_powmod(count: int, runs: int, with_gmpy2: bool) -> None:
    """Times lists of Python's integers, with one modulus."""
    generator = random.Random(1)
    m = generator.getrandbits(BITS) | 1 << (BITS - 1) | 1
    x = [generator.randrange(m) for _ in range(count)]
    y = [generator.getrandbits(BITS) for _ in range(count)]
    assert montgpu.powmod(x, y, m)[-1] == pow(x[-1], y[-1], m)
    report("powmod", "montgpu", count, runs, lambda: montgpu.powmod(x, y, m))
    if with_gmpy2:
        import gmpy2

        modulus = gmpy2.mpz(m)
        report("powmod", "gmpy2", count, runs, lambda: [gmpy2.powmod(a, b, modulus) for a, b in zip(x, y, strict=True)])


def time_paillier(count: int, runs: int) -> None:
    """Times floats from NumPy to ciphertexts in the engine, and back."""
    private = paillier.PrivateKey.generate(BITS)
    public = private.public_key
    values = np.random.default_rng(1).normal(size=count)

    last = {}
    report("encrypt", "montgpu", count, runs, lambda: last.update(encrypted=public.encrypt(values)))
    report("decrypt", "montgpu", count, runs, lambda: last.update(decrypted=private.decrypt(last["encrypted"])))
    assert np.array_equal(last["decrypted"], values)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--floats", type=int, default=1_000_000)
    parser.add_argument("--powers", type=int, default=100_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--gmpy2", action="store_true", help="time gmpy2 too")
    parser.add_argument("--one-core", action="store_true", help="use no GPU and one core, as gmpy2 does")
    arguments = parser.parse_args()
    if arguments.one_core:
        montgpu.configure("cpu")
        montgpu.set_threads(1)
    time_powmod(arguments.powers, arguments.runs, arguments.gmpy2)
    time_paillier(arguments.floats, arguments.runs)
    print(montgpu.stats())
