import math
import pickle
import random
import tracemalloc

import numpy as np
import pytest

import montgpu


def numbers(seed, bits, count=24, signed=False):
    generator = random.Random(seed)
    edges = [0, 1, 2**bits - 1, 2 ** (bits - 1), 255, 256]
    values = edges + [generator.getrandbits(generator.randint(1, bits)) for _ in range(count - len(edges))]
    generator.shuffle(values)
    return [-value if signed and i % 2 else value for i, value in enumerate(values)]


@pytest.mark.parametrize("bits", [8, 64, 521, 1024])
@pytest.mark.parametrize("signed", [False, True])
def test_results_are_pythons(bits, signed):
    x = numbers(1, bits, signed=signed)
    y = numbers(2, bits)
    m = [value + 1 for value in numbers(3, bits)]
    assert montgpu.powmod(x, y, m) == list(map(pow, x, y, m))
    assert montgpu.mulmod(y, x, m) == [a * b % n for a, b, n in zip(x, y, m, strict=True)]
    assert montgpu.gcd(x, 3 * 5 * 64) == [math.gcd(a, 3 * 5 * 64) for a in x]
    p = 2**127 - 1
    assert montgpu.jacobi(x, p) == [(pow(a, p // 2, p) + 1) % p - 1 for a in x]
    units = [a for a in x if a % p]
    assert montgpu.invert(units, p) == [pow(a, -1, p) for a in units]


def test_one_integer_applies_to_every_item():
    assert montgpu.powmod(4, 13, 497) == [445]
    assert montgpu.powmod([2, 3, 4], [13], 497) == [240, 444, 445]
    assert montgpu.powmod(3, [-1, 0, 1], 7) == [5, 1, 3]
    assert montgpu.powmod([], 2, 7) == []
    assert montgpu.powmod(np.array([], int), [], []) == []


@pytest.mark.parametrize(
    "x",
    [
        range(-3, 4),
        (True, np.int8(-5), np.uint64(2**64 - 1)),
        np.array([True, False]),
        np.array([-128, 127], np.int8),
        np.array([2**64 - 1, 5], ">u8"),
        np.arange(-9, 9)[::-3],
        np.array([2**100, -1]),
    ],
    ids=repr,
)
def test_any_sequence_of_integers_serves(x):
    results = montgpu.powmod(x, np.array(3), np.int16(1009))
    assert results == [pow(int(value), 3, 1009) for value in x]
    assert {type(result) for result in results} == {int}


def test_primes():
    carmichael = 561
    verdicts = montgpu.is_prime([-7, 0, 1, 2, carmichael, 2**127 - 1, 2**128 + 1])
    assert repr(verdicts) == repr([False, False, False, True, False, True, False])


def test_failed_items_are_named_and_the_others_kept():
    with pytest.raises(ValueError, match=r"item 1: .*; item 2: .*inverse") as caught:
        montgpu.powmod([2, 2, 3, 2], [5, 5, -1, 5], [7, -7, 9, 11])
    for error in caught.value, pickle.loads(pickle.dumps(caught.value)):
        assert error.status == montgpu.Status.BAD_MODULUS
        assert list(error.items) == [1, 2]
        assert error.results == [4, None, None, 10]
    with pytest.raises(ValueError, match=r"^item 0: .*inverse"):
        montgpu.invert([3, 2], 9)
    with pytest.raises(ValueError, match=r"^item 1: .*odd"):
        montgpu.jacobi(-1, [7, 8])


@pytest.mark.parametrize(
    ("x", "error", "message"),
    [
        ([1, 2.0, 3], TypeError, "item 1 of x is float"),
        (np.ones(3), TypeError, "item 0 of x is float64"),
        ([[1], [2], [3]], ValueError, "2 dimensions"),
        (b"123", TypeError, "x is bytes"),
        (None, ValueError, "x is missing"),
        ([1, 2], ValueError, "x has 2, y has 3, m has 1"),
        (np.ones((3, 1), int), ValueError, "2 dimensions"),
        (np.ma.masked_equal([1, 2, 3], 2), ValueError, "masked"),
    ],
)
def test_bad_operands_are_refused(x, error, message):
    with pytest.raises(error, match=message):
        montgpu.powmod(x, [1, 2, 3], 7)


def test_one_huge_item_does_not_widen_the_others():
    x = list(range(20_000))
    x[7] = 3**600_000
    x[15_000] = 2 ** (2**21)
    tracemalloc.start()
    with pytest.raises(montgpu.InvalidError) as caught:
        montgpu.mulmod(x, 2, 1009)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2**28  # all at the widest would take 5 GB
    assert list(caught.value.items) == [15_000]
    assert caught.value.results == [None if i == 15_000 else value * 2 % 1009 for i, value in enumerate(x)]


def test_one_long_operand_does_not_widen_the_results():
    long = 3**60_000
    short = [*range(1, 5_000)]
    want = [math.gcd(long, n) for n in short]
    tracemalloc.start()
    assert montgpu.gcd(long, short) == want
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2**22  # results as long as the long one would take 60 MB
    assert montgpu.gcd([6, 0], -(3**10_000)) == [3, 3**10_000]


@pytest.mark.parametrize("bits", [8, 64, 521])
def test_secret_powers_are_pythons(bits):
    x = numbers(1, 2 * bits, signed=True)
    y = numbers(2, bits)
    m = [value | 1 for value in numbers(3, bits)]
    assert montgpu.powmod_sec(x, y, m) == list(map(pow, x, y, m))
    assert montgpu.powmod_sec(np.int8([-3, 4]), y[0], 7, bits=bits) == [pow(-3, y[0], 7), pow(4, y[0], 7)]
    assert montgpu.powmod_sec([], 1, 7) == []


def test_a_secret_powers_widths_do_not_depend_on_its_values(calls):
    m = 2**127 - 1
    montgpu.powmod_sec([0, 1], [0, 1], m)
    montgpu.powmod_sec([m - 1, m - 2], [m - 1, 2**126], m)
    montgpu.powmod_sec([0, 1], [0, 1], m, bits=20)
    widths = [[numbers.width for numbers in arguments[1:]] for name, arguments in calls if name == "modexp_secret"]
    assert widths == [[16, 16, 16, 16], [16, 16, 16, 16], [16, 3, 16, 16]]


def test_secret_powers_fail_by_item():
    with pytest.raises(ValueError, match=r"^item 1: .*more than 4 bits.*item 2: .*negative.*item 3: .*odd") as caught:
        montgpu.powmod_sec(2, [15, 16, -1, 3, 3], [11, 11, 11, 10, -11])
    assert caught.value.results == [pow(2, 15, 11), None, None, None, None]
    with pytest.raises(ValueError, match="bits is from 1"):
        montgpu.powmod_sec(2, 3, 5, bits=10**12)
