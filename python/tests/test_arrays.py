"""Encrypted arrays against NumPy's own."""

import operator

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import montgpu
from montgpu import paillier
from montgpu.paillier import Plain

SHAPES = [(), (0,), (1,), (3,), (2, 1), (2, 3), (0, 3), (3, 0), (2, 2, 3)]


@pytest.fixture
def check(private):
    def check(encrypted, want):
        assert_array_equal(private.decrypt(encrypted), np.asarray(want), strict=True)

    return check


@pytest.mark.parametrize("dtype", [*np.typecodes["AllInteger"], ">i4"])
def test_integers_keep_their_whole_range(public, check, dtype):
    info = np.iinfo(dtype)
    values = np.array([info.min, 0, 1, info.max], dtype)
    check(public.encrypt(values), values.astype(np.int64 if info.min else np.uint64))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, np.longdouble, ">f8"])
def test_floats_come_back_as_float64(public, check, dtype):
    values = np.array([0, -0.1, 1 / 3, 65504], dtype)
    check(public.encrypt(values), values.astype(np.float64))


def test_other_values(public, check):
    check(public.encrypt(np.array([True, False])), np.array([1, 0], np.uint64))
    check(public.encrypt(-7), -7)
    check(public.encrypt(np.float32(0.5)), 0.5)
    check(public.encrypt([2**70, 0.5]), [2.0**70, 0.5])
    for big in [-1, 2**63 + 1], range(2**63 - 1, 2**63 + 1), [[-(2**300)], [2**300 + 1]], -(2**64):
        check(public.encrypt(big), np.array(big, object))
    widest = np.array([public.n // 3 - 1, 1 - public.n // 3])
    check(public.encrypt(widest, full_width=True), widest)


def test_any_layout_in_memory_serves(public, check):
    grid = np.arange(12).reshape(3, 4)
    unaligned = np.frombuffer(b"\0" + grid.tobytes(), grid.dtype, offset=1)
    for values in grid[::-1, ::-2], grid.T, np.asfortranarray(grid), np.broadcast_to(grid[0], (2, 4)), unaligned:
        check(public.encrypt(values), values)


@pytest.mark.parametrize("values", ["12", [1j], {1: 2}, [1, "2"], np.array(["2020"], "M8[Y]")], ids=repr)
def test_what_is_no_number_is_refused(public, values):
    with pytest.raises(TypeError, match="integers or floats"):
        public.encrypt(values)


@pytest.mark.parametrize("left", SHAPES, ids=str)
def test_operators_broadcast(public, check, rng, left):
    x = rng.integers(-99, 99, left)
    c = public.encrypt(x)
    check(-c, -x)
    for right in SHAPES:
        y = rng.integers(-99, 99, right)
        try:
            np.broadcast_shapes(left, right)
        except ValueError:
            with pytest.raises(ValueError, match="broadcast"):
                c + y
            continue
        check(c - public.encrypt(y), x - y)
        for op in operator.add, operator.sub, operator.mul:
            check(op(c, y), op(x, y))
            check(op(y, c), op(y, x))


@pytest.mark.parametrize("scalar", [3, -3, 0, True, 0.5, np.int8(-3), np.float32(0.25), np.True_], ids=repr)
def test_scalars_go_on_either_side(public, check, scalar):
    x = np.array([5, -6])
    c = public.encrypt(x)
    for op in operator.add, operator.sub, operator.mul:
        check(op(c, scalar), op(x, scalar))
        check(op(scalar, c), op(scalar, x))


@pytest.mark.parametrize("op", [operator.add, operator.sub, operator.mul])
@pytest.mark.parametrize("k", [-9, 0, 9])
def test_a_result_does_not_show_the_sign_of_a_python_integer(public, check, op, k):
    unsigned = public.encrypt(np.uint8([7]))
    assert op(unsigned, k).encoding == op(unsigned, 1).encoding
    assert op(k, unsigned).encoding == op(1, unsigned).encoding
    check(op(unsigned, k), [op(7, k)])


def test_kinds_of_results(public, private, check):
    unsigned = public.encrypt(np.array([2**63], np.uint64))
    check(unsigned + np.uint64(1), np.array([2**63 + 1], np.uint64))
    check(sum([unsigned], np.uint64(0)), np.array([2**63], np.uint64))
    check(-unsigned, [-(2**63)])
    check(unsigned * 2**70, np.array([2**133]))
    check(unsigned / 4, [2.0**61])
    check(sum([unsigned, public.encrypt(0.0)]), [2.0**63])
    assert private.decrypt(unsigned * 4, dtype=object).tolist() == [2**65]
    with pytest.raises(TypeError, match="not int8"):
        private.decrypt(unsigned, dtype=np.int8)


@pytest.mark.parametrize(
    "index",
    [1, -1, (1, 2), np.s_[::-1], np.s_[:, 1:], np.s_[5:], np.s_[..., None], ([1, 1], [0, 2]), np.array([True, False])],
    ids=repr,
)
def test_indexing(public, check, index):
    x = np.arange(6).reshape(2, 3)
    check(public.encrypt(x)[index], x[index])


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_numpys_functions(public, check, rng, shape):
    x = rng.integers(-99, 99, shape)
    c = public.encrypt(x)
    assert (np.shape(c), np.ndim(c), c.size) == (x.shape, x.ndim, x.size)
    for function in np.sum, np.cumsum, np.ravel, np.transpose, lambda a: a.reshape(1, x.size).T:
        check(function(c), function(x))
    for axis in range(-x.ndim, x.ndim):
        check(c.sum(axis), x.sum(axis))
        check(c.sum(axis, keepdims=True), x.sum(axis, keepdims=True))
        check(c.cumsum(axis), x.cumsum(axis))
        check(paillier.concatenate([c, -c, c], axis), np.concatenate([x, -x, x], axis))
    for axis in range(-x.ndim - 1, x.ndim + 1):
        check(np.stack([c, -c], axis), np.stack([x, -x], axis))
    if x.ndim > 1:
        check(c.sum((0, -1)), x.sum((0, -1)))


def test_iteration_and_joining(public, check):
    first, second = public.encrypt([[1, 2], [3, 4]])
    check(np.concatenate([second, public.encrypt([0.5]), first]), [3, 4, 0.5, 1, 2])


@pytest.mark.parametrize("inner", [0, 1, 4])
@pytest.mark.parametrize("left", [(), (0,), (3,)], ids=str)
@pytest.mark.parametrize("right", [(), (0,), (2,)], ids=str)
def test_matrix_products(public, check, rng, left, inner, right):
    x = rng.integers(-99, 99, (*left, inner))
    y = rng.integers(-99, 99, (inner, *right)) / 8
    check(x @ public.encrypt(y), x @ y)
    check(np.dot(x, public.encrypt(y)), x @ y)
    check(public.encrypt(x) @ Plain(y, exponent=-1), x @ y)


def test_histograms(public, check, rng):
    x = rng.integers(-99, 99, (9, 2))
    bins = rng.integers(0, 4, (9, 3), np.uint8)
    c = public.encrypt(x)
    want = np.array([[x[bins[:, feature] == b].sum(0) for b in range(6)] for feature in range(3)])
    check(c.bincount(bins, 6), want)
    check(c[:, 0].bincount(bins, minlength=6), want[..., 0])
    check(c[:, 1].bincount(bins[:, 2].tolist()), want[2, :4, 1])
    check(c[:3].bincount(np.ma.masked_less([1, -1, 1], 0)), [[0, 0], x[0] + x[2]])
    check(c[:0, 0].bincount([], 2), [0, 0])
    check(c[:0, 0].bincount([]), np.zeros(0, int))


def test_packed_arrays(public, check):
    x = np.array([[0.5, -1], [2, 0.25], [-3, 1]])
    c = public.encrypt(x, exponent=-4, bits=2, pack=True)
    assert (c.shape, c.encoding.slots) == ((3,), 2)
    check(c + c[::-1], x + x[::-1])
    check(c.bincount([1, 0, 1]), [x[1], x[0] + x[2]])
    check(c * np.int8([1, -2, 3]), x * [[1], [-2], [3]])
    check(np.int8([1, 2]) - c, [1, 2] - x)
    check(c + np.int8(1), x + 1)
    with pytest.raises(OverflowError, match="headroom"):
        c * 2**40


@pytest.mark.parametrize(
    "use",
    [
        lambda p: p[..., 0],
        lambda p: p.sum(axis=-1),
        lambda p: p.cumsum(-1),
        lambda p: p[0].sum(),
        lambda p: p.T,
        lambda p: p * np.int8([[1], [2]]),
        lambda p: p[0] * np.int8([1, 2]),
        lambda p: p @ np.int8([1, 2]),
        lambda p: paillier.concatenate([p, p], -1),
        lambda p: paillier.stack([p, p], -1),
    ],
)
def test_the_rows_of_a_packed_array_never_pass_for_its_slots(public, use):
    with pytest.raises(ValueError, match="ambiguous for a packed array"):
        use(public.encrypt([[1, 10], [2, 20]], bits=8, pack=True))


def test_failed_items_are_named_by_their_axes(public, private):
    with pytest.raises(ValueError, match=r"item \(0, 1\): .*NaN") as caught:
        public.encrypt([[1, np.nan], [np.inf, 2]])
    assert list(caught.value.items) == [(0, 1), (1, 0)]
    with pytest.raises(OverflowError, match=r"^item 1: "):
        public.encrypt([1, 2**100_000])
    with pytest.raises(OverflowError, match=r"^item 1: .*int64") as caught:
        private.decrypt(public.encrypt([5, 2**62]) * 4)
    assert caught.value.results.tolist() == [20, 0]


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda c: c * c, TypeError, "two encrypted"),
        (lambda c: c @ c, TypeError, "two encrypted"),
        (lambda c: c[3], IndexError, "out of bounds"),
        (lambda c: c.sum(1), ValueError, "axis 1"),
        (lambda c: c.reshape(2), ValueError, "reshape"),
        (lambda c: len(c[0]), TypeError, "unsized"),
        (lambda c: np.ones((2, 2)) @ c, ValueError, "axis of 2"),
        (lambda c: c + np.ma.masked_equal([1, 2, 3], 2), ValueError, "masked"),
        (lambda c: c * Plain(1.0, exponent=2**64), OverflowError, "64 bits"),
        (lambda c: c.bincount([0, -2, 1]), ValueError, "is -2"),
        (lambda c: c.bincount([0.5, 1, 1]), ValueError, "whole numbers"),
        (lambda c: c.bincount([0, 1]), ValueError, "each item"),
        (lambda c: c.bincount([0, 1, 10**12]), montgpu.Error, "groups"),
        (lambda c: paillier.concatenate([c, [1]]), TypeError, "only encrypted"),
        (lambda c: paillier.concatenate([]), ValueError, "at least one"),
        (lambda c: np.mean([c, c], axis=0), TypeError, "stack"),
        (lambda c: np.ones((3, 3)).view(np.matrix) * c, TypeError, "matrix @ c"),
        (lambda c: c * np.ones((3, 3)).view(np.matrix), TypeError, "matrix @ c"),
        (bool, TypeError, "compared"),
        (lambda c: c[c == 0], TypeError, "compared"),
        (lambda c: c[c != 0], TypeError, "compared"),
        (lambda c: c / [1, 0, 2], ZeroDivisionError, "by zero"),
        (np.median, TypeError, "no implementation"),
    ],
)
def test_misuse_is_refused(public, misuse, error, message):
    with pytest.raises(error, match=message):
        misuse(public.encrypt([1, 2, 3]))
