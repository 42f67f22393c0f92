"""What release 0.1 stored, which every later one opens."""

import pickle
from pathlib import Path

import pytest

STORED = Path(__file__).with_name("stored")


def test_pickles_open(private, public):
    stored = pickle.loads((STORED / "objects-0.1.pickle").read_bytes())
    assert (stored["private"], stored["public"]) == (private, public)
    assert stored["private"].decrypt(stored["floats"]).tolist() == [[3], [-4]]
    assert stored["private"].to_jwk() == private.to_jwk()
    assert stored["encoding"] == stored["pairs"].encoding
    more = public.encrypt([[1.0, 1.0]], bits=0, pack=True)
    assert private.decrypt((stored["pairs"] + more) * stored["plain"]).tolist() == [[0.75, 0], [5, 8]]


def test_encrypted_columns_open(private, public):
    parquet = pytest.importorskip("pyarrow.parquet")
    from montgpu import _arrow

    table = parquet.read_table(STORED / "columns-0.1.parquet")
    for name, want in {"pairs": [[0.5, -1], [0.25, 1]], "counts": [[1, 2], [3, -4]]}.items():
        assert private.decrypt(_arrow.get_encrypted(table, name, public)).tolist() == want

    # New rows can join them.
    new = _arrow.put_encrypted(table, "pairs", public.encrypt([[0.0, 0.0]] * 2, bits=0, pack=True))
    assert new["pairs_encoding"].to_pylist() == table["pairs_encoding"].to_pylist()
