"""Times the installed package, as docs/python.md reports it. Each figure is items a second, by whole calls."""

import argparse
import random
import time
from collections.abc import Callable

import numpy as np

import montgpu
from montgpu import paillier

BITS = 2048


def report(name: str, count: int, runs: int, work: Callable[[], object]) -> None:
    """Prints the rate of each run, by the clock and by the CPU time of all threads."""
    rates = []
    for _ in range(runs):
        wall = time.perf_counter()
        cpu = time.process_time()
        work()
        rates.append(f"{count / (time.perf_counter() - wall):,.0f} ({count / (time.process_time() - cpu):,.0f})")
    print(f"{name} of {count:,}, a second (a CPU second):", "  ".join(rates), flush=True)


def time_powmod(count: int, runs: int, with_gmpy2: bool) -> None:
    """Times lists of Python's integers, with one modulus."""
    generator = random.Random(1)
    m = generator.getrandbits(BITS) | 1 << (BITS - 1) | 1
    x = [generator.randrange(m) for _ in range(count)]
    y = [generator.getrandbits(BITS) for _ in range(count)]
    assert montgpu.powmod(x, y, m)[-1] == pow(x[-1], y[-1], m)
    report("powmod", count, runs, lambda: montgpu.powmod(x, y, m))
    if with_gmpy2:
        import gmpy2

        modulus = gmpy2.mpz(m)
        report("gmpy2.powmod", count, runs, lambda: [gmpy2.powmod(a, b, modulus) for a, b in zip(x, y, strict=True)])


def time_paillier(count: int, runs: int) -> None:
    """Times floats from NumPy to ciphertexts in the engine, and back. A tenth of them warm the engine up."""
    private = paillier.PrivateKey.generate(BITS)
    public = private.public_key
    values = np.random.default_rng(1).normal(size=count)
    private.decrypt(public.encrypt(values[: count // 10]))

    last = {}
    report("encrypt", count, runs, lambda: last.update(encrypted=public.encrypt(values)))
    report("decrypt", count, runs, lambda: last.update(decrypted=private.decrypt(last["encrypted"])))
    assert np.array_equal(last["decrypted"], values)
    report("to_ciphertexts", count, 1, last["encrypted"].to_ciphertexts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--floats", type=int, default=1_000_000)
    parser.add_argument("--powers", type=int, default=100_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--gmpy2", action="store_true", help="time gmpy2 too")
    arguments = parser.parse_args()
    time_powmod(arguments.powers, arguments.runs, arguments.gmpy2)
    time_paillier(arguments.floats, arguments.runs)
    print(montgpu.stats())
