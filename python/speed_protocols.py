"""Times the steps of boosting and regression with a 2048-bit key, by whole calls, and checks their results."""

import argparse
import statistics
import time
from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import montgpu
from montgpu import paillier

FEATURES = 50
BINS = 256
DEPTH = 5
# Gradients and hessians with 32-bit fractions, a pair to a ciphertext.
PAIRS = {"exponent": -8, "bits": 0, "pack": True}

Result = TypeVar("Result")

random = np.random.default_rng(1)


def report(op: str, count: int, runs: int, work: Callable[[], Result]) -> Result:
    """Prints the median of some runs in Go's benchmark format, and returns the last result.

    One run before them shows the engine which kernels to compile.
    """
    result = work()
    montgpu.warm()
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    seconds = statistics.median(times)
    print(f"BenchmarkProtocols/op={op}/count={count} {runs} {seconds * 1e3:.1f} ms {count / seconds:.0f} items/s")
    return result


def time_boosting(private: paillier.PrivateKey, rows: int, runs: int) -> None:
    """Times encryption, the histograms of one node, and all that is encrypted in the growing of one tree."""
    public = private.public_key
    gradients = random.integers(-(2**32), 2**32, (rows, 2)) / 2**32
    bins = random.integers(0, BINS, (rows, FEATURES), np.uint8)
    levels = [random.integers(0, 2**level, rows) for level in range(DEPTH)]

    report("encrypt-public", rows, runs, lambda: public.encrypt(gradients, **PAIRS))
    encrypted = report("encrypt-private", rows, runs, lambda: private.encrypt(gradients, **PAIRS))
    histograms = report("histograms", rows, runs, lambda: encrypted.bincount(bins, BINS))
    assert_array_equal(private.decrypt(histograms[0])[:, 0], np.bincount(bins[:, 0], gradients[:, 0], BINS))

    def tree() -> tuple[int, np.ndarray]:
        received = public.from_bytes(private.encrypt(gradients, **PAIRS).to_bytes())
        size = 0
        for level, node_of_row in enumerate(levels):
            reply = received.bincount(bins, BINS, groups=node_of_row, group_count=2**level).compress().to_bytes()
            size += len(reply)
            sums = private.decrypt(public.from_bytes(reply))
        return size, sums

    size, sums = report("tree", rows, runs, tree)
    print(f"BenchmarkProtocols/op=tree-histograms/count={rows} 1 {size / 1e6:.1f} MB")
    want = np.bincount(levels[-1] * BINS + bins[:, -1], gradients[:, 1], len(sums) * BINS)
    assert_array_equal(sums[:, -1, :, 1].ravel(), want)


def time_regression(private: paillier.PrivateKey, rows: int, runs: int) -> None:
    """Times a model's scores on encrypted rows, and a gradient from encrypted residuals."""
    x = random.uniform(-1, 1, (rows // 1000, 10))
    w = random.uniform(-1, 1, 10)
    c = private.encrypt(x)
    assert_allclose(private.decrypt(report("c@w", len(x), runs, lambda: c @ w)), x @ w, atol=1e-12)
    report("sum(c*w)", len(x), runs, lambda: (c * w).sum(1))

    x = random.uniform(-1, 1, (rows, 10))
    residuals = random.uniform(-1, 1, rows)
    c = private.encrypt(residuals)
    gradient = report("floats@c", x.size, runs, lambda: paillier.Plain(x.T, exponent=-7, bits=0) @ c)
    assert_allclose(private.decrypt(gradient), x.T @ residuals, atol=1e-4)
    whole = (x * 2**31).astype(np.int32)
    report("int32@c", x.size, runs, lambda: whole.T @ c)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--backend", default="cuda")
    arguments = parser.parse_args()
    montgpu.configure(arguments.backend)
    key = paillier.PrivateKey.generate(2048)
    time_boosting(key, arguments.rows, arguments.runs)
    time_regression(key, arguments.rows, arguments.runs)
    print(montgpu.stats())
