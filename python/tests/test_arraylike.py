"""Numbers as people hold them: in tables, tensors, masked arrays and nested lists."""

import array
import collections
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import montgpu
from montgpu import _arraylike, paillier

pd = pytest.importorskip("pandas")
pa = pytest.importorskip("pyarrow")

HUGE = 2**63 + 5


class Tensor:
    """Behaves as a tensor of PyTorch's that has a gradient."""

    def __init__(self, values, has_gradient=True):
        self.values = np.asarray(values)
        self.has_gradient = has_gradient

    def __array__(self, dtype=None, copy=None):
        assert not self.has_gradient
        return self.values

    def __index__(self):
        return self.values.item()

    def detach(self):
        return Tensor(self.values, has_gradient=False)

    def cpu(self):
        return self


MIXED_COLUMNS = {"a": np.uint64([HUGE, 9]), "b": np.int64([-1, 2])}
MIXED = np.array([[HUGE, -1], [9, 2]], object)

NUMBERS = {
    "frame of two integer types": (pd.DataFrame(MIXED_COLUMNS), MIXED),
    "Arrow table": (pa.table(MIXED_COLUMNS), MIXED),
    "records": (np.rec.fromarrays(list(MIXED_COLUMNS.values())), MIXED),
    "rows of two integer types": (list(MIXED_COLUMNS.values()), MIXED.T),
    "scalars of two integer types": ([np.uint64(1), np.int8(-1)], np.array([1, -1], object)),
    "nullable frame": (pd.DataFrame({"a": [2**60 + 1], "b": [True]}).convert_dtypes(), np.int64([[2**60 + 1, 1]])),
    "integers beside floats": (pd.DataFrame({"a": [3], "b": [0.5]}), np.float64([[3, 0.5]])),
    "repeated labels": (pd.DataFrame([[1, 2]], columns=["a", "a"]), np.int64([[1, 2]])),
    "categories": (pd.Series([7, 5], dtype="category"), np.int64([7, 5])),
    "column of lists": (pd.Series([[1, 2], [3, 4]]), np.int64([[1, 2], [3, 4]])),
    "Arrow lists": (pa.array([[1, 2], [3, 4]]), np.int64([[1, 2], [3, 4]])),
    "Arrow tensors": (pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones((2, 1, 3))), np.ones((2, 1, 3))),
    "tensor": (Tensor(np.float32([[1, 2]])), np.float32([[1, 2]])),
    "list of tensors": ([Tensor(1), Tensor(2)], np.int64([1, 2])),
    "decimals": ([Decimal("19.50"), Fraction(1, 4), 2], np.float64([19.5, 0.25, 2])),
    "unmasked rows": ([np.ma.masked_array([1, 2], False)], np.int64([[1, 2]])),
    "matrix": (np.array([[1, 2]]).view(np.matrix), np.int64([[1, 2]])),
    "buffer": (array.array("h", [1, 2]), np.int16([1, 2])),
    "deque of ranges": (collections.deque([range(2), range(2, 4)]), np.int64([[0, 1], [2, 3]])),
    "empty rows": ([[], []], np.zeros((2, 0))),
}


@pytest.mark.parametrize(("given", "want"), NUMBERS.values(), ids=NUMBERS)
def test_numbers_keep_their_values(given, want):
    got = _arraylike.to_numbers(given, "x")
    assert type(got) is np.ndarray
    assert_array_equal(got, want, strict=True)


MISSING = {
    "masked rows": [np.ma.masked_equal([4, -999], -999), np.ma.masked_equal([1, 2], -999)],
    "deeper masked rows": [[np.ma.masked_equal([4, -999], -999)]],
    "masked item": [4, np.ma.masked],
    "masked objects": np.ma.masked_array([2**70, 5], [False, True]),
    "None": [[1, None]],
    "NA": pd.Series([1, pd.NA], dtype=object),
    "nullable": pd.Series([1, None], dtype="Int64"),
    "nullable frame": pd.DataFrame({"a": [1, 2], "b": [True, None]}).convert_dtypes(),
    "Arrow": pa.array([1, None]),
}


@pytest.mark.parametrize("given", MISSING.values(), ids=MISSING)
def test_what_is_missing_is_never_used(public, given):
    for use in public.encrypt, montgpu.is_prime, lambda x: public.encrypt(1) * x, lambda x: public.encrypt(1) + x:
        with pytest.raises(ValueError, match="NaN"):
            use(given)


@pytest.mark.parametrize(
    "given",
    [
        [2**53 + 1, 0.5],
        pd.DataFrame({"id": [2**60 + 1], "x": [0.5]}),
        [np.int64([2**60 + 1]), [0.5]],
        [Decimal(HUGE)],
        [Fraction(HUGE)],
    ],
    ids=repr,
)
def test_no_integer_is_rounded(public, given):
    with pytest.raises(ValueError, match="item 0 of the values is an integer that a float would round"):
        public.encrypt(given)


def test_a_column_of_times_is_no_numbers(public):
    with pytest.raises(TypeError, match="datetime64"):
        public.encrypt(pd.DataFrame({"x": [1], "when": pd.to_datetime(["2020-01-01"])}))


def test_batches_take_columns_and_tensors_but_never_labels():
    for x in Tensor([5, 9]), pd.Series([5, 9], index=[4, 7], dtype="UInt8"), pa.array([5, 9]), [Decimal(5), Decimal(9)]:
        assert montgpu.is_prime(x) == [True, False]
    with pytest.raises(ValueError, match="2 dimensions"):
        montgpu.is_prime(pd.DataFrame([101, 103]))
    with pytest.raises(TypeError, match="n is dict"):
        montgpu.is_prime({2: 4})
    for no_integer in Decimal("2.5"), Decimal("1E+999999999"):
        with pytest.raises(TypeError, match="Decimal"):
            montgpu.is_prime([no_integer])


BINS = {
    "-1": [1, -1, 0],
    "None": [1, None, 0],
    "NaN": np.float32([1, np.nan, 0]),
    "masked uint8": np.ma.masked_equal(np.uint8([1, 255, 0]), 255),
    "masked uint64": np.ma.masked_equal(np.uint64([1, HUGE, 0]), HUGE),
    "nullable": pd.Series([1, None, 0], dtype="UInt8"),
    "boolean": pd.Series([True, None, False], dtype="boolean"),
    "categorical": pd.Categorical([1, None, 0]),
    "Arrow": pa.array([1, None, 0]),
}


@pytest.mark.parametrize("bins", BINS.values(), ids=BINS)
def test_a_missing_bin_leaves_its_row_out(public, private, bins):
    assert private.decrypt(public.encrypt([1, 20, 300]).bincount(bins)).tolist() == [300, 1]


def test_a_frame_of_bins(public, private):
    bins = pd.DataFrame({"a": np.uint64([0, 1]), "b": pd.array([None, 0], "Int8"), "c": [None, None], "d": [1, -1]})
    assert private.decrypt(public.encrypt([1, 20]).bincount(bins)).tolist() == [[1, 20], [20, 0], [0, 0], [0, 1]]
    with pytest.raises(TypeError, match="codes"):
        public.encrypt([1, 20]).bincount(pd.cut([1, 7], [0, 5, 10]))


def test_a_frame_as_an_operand(public, private):
    frame = pd.DataFrame({"a": [1, 2], "b": [True, False]})
    c = public.encrypt([10, 1])
    assert private.decrypt(c @ frame).tolist() == [12, 10]
    assert private.decrypt(paillier.Plain(frame) @ c).tolist() == [11, 20]
    assert private.decrypt(frame * c).tolist() == [[10, 1], [20, 0]]
    with pytest.raises(TypeError, match=r"to_numpy\(\) @ c"):
        frame @ c
