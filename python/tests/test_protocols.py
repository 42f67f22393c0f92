"""The steps of boosting, regression and averaging."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import montgpu
from montgpu import paillier
from montgpu.paillier import Plain


def sent(array):
    return array.public_key.from_bytes(array.to_bytes())


def test_the_key_holder_encrypts(private, public, calls):
    x = np.array([[0.5, -1], [0.25, 1]])
    c = private.encrypt(x, exponent=-2, bits=0, pack=True)
    assert "private_encrypt" in [name for name, _ in calls]
    theirs = public.encrypt(x, exponent=-2, bits=0, pack=True)
    assert (c.encoding, c.public_key) == (theirs.encoding, public)
    assert_array_equal(private.decrypt(c + theirs), 2 * x)


def test_a_key_names_its_gpu(private, public):
    for key in private, public:
        with pytest.raises(montgpu.DeviceError):
            key.on(4096)
    if public.device is None:
        pytest.skip("needs a GPU")
    there = private.on(public.device)
    assert (there, there.public_key.device, public.on(public.device).device) == (private, public.device, public.device)
    assert there.decrypt(there.encrypt(2) + public.on(public.device).encrypt(3) + public.encrypt(4)) == 9


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.uint64])
def test_the_histograms_of_a_level(public, private, rng, calls, dtype, order):
    x = rng.integers(-99, 99, (12, 2))
    bins = rng.integers(0, 4, (12, 3)).astype(dtype, order)
    nodes = rng.integers(-1, 2, 12)
    got = private.decrypt(public.encrypt(x).bincount(bins, 5, groups=nodes, group_count=3))
    want = [[[x[(nodes == node) & (column == b)].sum(0) for b in range(5)] for column in bins.T] for node in range(3)]
    assert_array_equal(got, np.array(want), strict=True)
    (given,) = (arguments[1] for name, arguments in calls if name == "array_histogram")
    assert given.labels.data == bins.ctypes.data, "the bins should cross with no copy"


def test_bad_groups_are_refused(public):
    c = public.encrypt([1, 2])
    assert c.bincount([0, 1], groups=[None, 2]).shape == (3, 2)
    for arguments, message in [
        ({"groups": [0, 2], "group_count": 2}, "there is a group 2"),
        ({"groups": [0, -2]}, "-2"),
        ({"groups": [0]}, "a group for each row"),
        ({"group_count": 2}, "needs groups"),
    ]:
        with pytest.raises(ValueError, match=message):
            c.bincount([0, 1], **arguments)


@pytest.mark.parametrize("pack", [False, True])
def test_compressed_sums_are_small_and_keep_their_shape(public, private, rng, pack):
    x = rng.integers(-(2**8), 2**8, (20, 2)) / 2**8
    sums = public.encrypt(x, exponent=-2, bits=0, pack=pack).bincount(rng.integers(0, 7, (20, 5)), 7)
    compressed = sums.compress()
    assert len(compressed.to_bytes()) < len(sums.to_bytes()) / 10
    for again in sent(compressed), pickle.loads(pickle.dumps(compressed)):
        assert_array_equal(private.decrypt(again), private.decrypt(sums), strict=True)
    with pytest.raises(ValueError, match="compressed"):
        compressed + compressed


def test_a_mask_comes_off_exactly(public, private, rng):
    floats = public.encrypt([[1e-9, -3.5], [0.1, 1e6]], bits=20)
    for c in (
        floats,
        floats[0, 0],
        floats[:0],
        floats.compress(),
        public.encrypt([-(2**63), 7]),
        public.encrypt(rng.normal(size=9), bits=3, pack=True),
    ):
        masked, mask = c.mask()
        opened = private.decrypt(sent(masked))
        assert all(type(x) is int and x > 2**64 for x in opened.flat)
        assert_array_equal(mask.remove(opened.tolist()), private.decrypt(c), strict=True)

    masked, mask = floats.mask()
    assert masked.shape == floats.shape
    opened = private.decrypt(masked)
    with pytest.raises(TypeError, match="not an integer"):
        mask.remove(opened.astype(float))
    with pytest.raises(OverflowError):
        floats.mask()[1].remove(opened)
    with pytest.raises(TypeError, match="pickled"):
        pickle.dumps(mask)


@pytest.mark.parametrize("shape", [(1,), (3,), (21,), (2, 9)], ids=str)
def test_weights_of_any_length_are_averaged(public, private, rng, shape):
    weights = rng.uniform(-2, 2, (3, *shape))
    counts = [600, 50, 1201]
    shares = np.array(counts) / sum(counts)
    updates = [sent(public.encrypt(w, bits=1, pack=True)) for w in weights]
    stacked = paillier.stack(updates)
    for encrypted, want in [
        (sum(updates) / 3, weights.mean(0)),
        (stacked.mean(axis=0), weights.mean(0)),
        (sum(n * c for n, c in zip(counts, updates, strict=True)) / sum(counts), np.average(weights, 0, counts)),
        (shares @ stacked / 0.7, np.average(weights, 0, counts) / 0.7),
        (0.1 * (0.9 * stacked[1]) - weights[0], 0.09 * weights[1] - weights[0]),
    ]:
        assert_allclose(private.decrypt(sent(encrypted)), want, rtol=0, atol=1e-14)
    again = public.from_ciphertexts(stacked.to_ciphertexts(), stacked.encoding)
    assert_array_equal(private.decrypt(again), weights, strict=True)


def test_means_and_quotients(public, private):
    x = np.array([[49, 7, -2], [0, 1, 5]])
    c = public.encrypt(x)
    for axis in None, 0, -1:
        assert_array_equal(private.decrypt(np.mean(c, axis)), x.mean(axis))
    assert private.decrypt(c[0, 0] / 49) == 1
    assert private.decrypt(public.encrypt(3e40) / Plain(1e40, bits=140)) == 3e40 / 1e40
    with pytest.raises(OverflowError, match="declare its bits"):
        c / 1e40
    with pytest.raises(ZeroDivisionError):
        c[:0].mean()


def test_a_plain_term_is_as_fine_as_the_array(public, private):
    assert private.decrypt(public.encrypt(1e-45, exponent=-64) + 1e-45) == 2e-45


@pytest.mark.parametrize("pack", [False, True])
def test_no_header_shows_the_size_of_a_selection(public, pack):
    c = public.encrypt(np.ones((9, 2), np.int8), pack=pack, headroom=128)

    def headers(rows):
        chosen = c[rows]
        results = chosen.sum(0), chosen.mean(0), chosen.cumsum(0)[-1], np.ones(len(rows), np.int8) @ chosen
        return [
            sent(result).encoding for result in (*results, chosen.bincount([0] * len(rows)), sum(c[i] for i in rows))
        ]

    assert headers([4]) == headers([1, 2]) == headers(list(range(9)))


def test_no_header_shows_a_multiplier(public):
    c = public.encrypt(np.uint8([1, 2]))
    for small, large in (0, -(2**62)), (0.0, 1e18), ([0, 0], [-5, 2**40]):
        assert (c * small).encoding == (c * large).encoding


def test_a_transposed_matrix_is_not_copied(public, private, rng, calls):
    x = rng.integers(-9, 9, (4, 3))
    assert_array_equal(private.decrypt(x.T @ public.encrypt([1, 2, 3, 4])), x.T @ [1, 2, 3, 4])
    (given,) = (arguments[1] for name, arguments in calls if name == "array_matmul")
    assert given.values.data == x.ctypes.data
