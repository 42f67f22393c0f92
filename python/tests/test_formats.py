"""Keys and arrays on their way to and from other programs."""

import copy
import ctypes
import json
import os
import pickle
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import montgpu
from montgpu import _header, paillier


def textbook_decrypt(private, ciphertext, exponent):
    n = private.public_key.n
    phi = (private.p - 1) * (private.q - 1)
    m = (pow(ciphertext, phi, n * n) - 1) // n * pow(phi, -1, n) % n
    return (m if m < n // 2 else m - n) * 16.0**exponent


def test_keys_come_back_from_every_form(private, public):
    assert private.p * private.q == public.n
    c = public.encrypt([7])
    for key in (
        paillier.PrivateKey(private.q, private.p),
        paillier.PrivateKey.from_jwk(private.to_jwk().encode()),
        copy.deepcopy(private),
    ):
        assert key == private
        assert key.decrypt(c) == 7
    for key in paillier.PublicKey(public.n), paillier.PublicKey.from_jwk(public.to_jwk()), copy.copy(public):
        assert {key} == {public}
        assert private.decrypt(key.encrypt(1) + c) == 8


def test_a_private_key_is_not_pickled(private):
    for holder in private, {"key": private}, private.decrypt:
        for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
            with pytest.raises(TypeError, match="to_jwk"):
                pickle.dumps(holder, protocol)


def test_python_pailliers_plain_json_is_read(public, private):
    n = public.n
    for key in {"n": n}, {"n": str(n), "g": n + 1}, {"public_key": {"n": n}, "values": []}:
        assert paillier.PublicKey.from_jwk(json.dumps(key)) == public
    for key, message in ({"n": n, "g": 2}, '"g" is not n'), ({"n": "0xff"}, '"n" is a string'):
        with pytest.raises(ValueError, match=message):
            paillier.PublicKey.from_jwk(json.dumps(key))

    (ciphertext, exponent), *_ = public.encrypt([2.5]).to_phe()
    written = json.dumps([(str(ciphertext), exponent), {"v": str(ciphertext), "e": exponent}])
    assert private.decrypt(public.from_phe(json.loads(written))).tolist() == [2.5, 2.5]
    with pytest.raises(TypeError, match="in a list"):
        public.from_phe({"v": ciphertext, "e": exponent})


def test_no_repr_has_a_secret(private):
    assert re.findall("[0-9a-fx]{8,}", repr(private)) == [hex(private.public_key.n)[:18]]


def test_another_key_is_refused(public, private):
    other = paillier.PrivateKey.generate(bits=1024)
    assert other.public_key.n.bit_length() == 1024
    c = other.public_key.encrypt([1])
    for mix in lambda: c + public.encrypt(1), lambda: private.decrypt(c), lambda: public.from_bytes(c.to_bytes()):
        with pytest.raises(ValueError, match="another key"):
            mix()


def test_bad_keys_are_refused(private):
    for make in (
        lambda: paillier.PublicKey(15),
        lambda: paillier.PublicKey(-private.public_key.n),
        lambda: paillier.PublicKey.from_jwk("{}"),
        lambda: paillier.PrivateKey(private.p, private.p),
        lambda: paillier.PrivateKey.generate(bits=512),
        lambda: paillier.PrivateKey.from_jwk(""),
    ):
        with pytest.raises(montgpu.InvalidError) as caught:
            make()
        assert caught.value.status == montgpu.Status.BAD_KEY


@pytest.mark.parametrize("shape", [(), (0,), (1,), (2, 3), (2, 0, 3)], ids=str)
def test_arrays_come_back_from_every_form(public, private, rng, shape):
    x = rng.normal(size=shape)
    c = public.encrypt(x)
    for again in (
        public.from_bytes(memoryview(c.to_bytes())),
        public.from_ciphertexts(c.to_ciphertexts(), c.encoding),
        pickle.loads(pickle.dumps(c)),
    ):
        assert_array_equal(private.decrypt(again), x, strict=True)
    assert_array_equal(private.decrypt(public.from_phe(c.to_phe())), x.ravel())


def test_the_byte_form_is_the_go_packages(public, private, samples):
    for name, want in {
        "floats-v1.bin": [[0, 1, -1], [0.5, -2.25, 1e10]],
        "packed-v1.bin": [[-32768, 7], [12345, -1]],
    }.items():
        data = (samples / name).read_bytes()
        assert private.decrypt(public.from_bytes(data)).tolist() == want
        assert public.from_bytes(data).to_bytes() == data
        with pytest.raises(ValueError, match="not the byte form"):
            public.from_bytes(data[:-1])


def test_every_export_of_a_computed_array_has_fresh_randomness(public):
    empty_bin = public.encrypt([5]).bincount([1])[:1].reshape(1, 1)
    for export in pickle.dumps, lambda c: c.to_bytes(), lambda c: c.to_phe(), lambda c: c.to_ciphertexts().tobytes():
        assert export(empty_bin) != export(empty_bin)
    assert int.from_bytes(empty_bin.to_ciphertexts(keep_randomness=True).tobytes()) == 1


def test_python_pailliers_numbers_go_both_ways(public, private):
    n = public.n
    encoded = [(3, 0), (-40, -1), (1, 2), (7, -13)]
    pairs = [((1 + m * n) * pow(2 + i, n, n * n) % (n * n), exponent) for i, (m, exponent) in enumerate(encoded)]
    want = [m * 16.0**exponent for m, exponent in encoded]
    c = public.from_phe(iter(pairs))
    assert private.decrypt(c).tolist() == want
    assert [textbook_decrypt(private, *pair) for pair in c.to_phe()] == want
    assert private.decrypt(public.from_phe(pairs[:1])).dtype == np.int64

    with pytest.raises(ValueError, match="not a ciphertext") as caught:
        public.from_phe([(-1, 0), pairs[0], (n * n, 0), (2**100_000, 0)])
    assert list(caught.value.items) == [0, 2, 3]
    with pytest.raises(ValueError, match="packed"):
        public.encrypt([1, 2], pack=True).to_phe()


@pytest.mark.skipif(not os.environ.get("MONTGPU_VECTORS"), reason="needs MONTGPU_VECTORS")
def test_what_python_paillier_wrote_opens():
    folder = Path(os.environ["MONTGPU_VECTORS"], "python-paillier")
    private = paillier.PrivateKey.from_jwk((folder / "key.json").read_text())
    values = json.loads((folder / "values.json").read_text())
    c = private.public_key.from_phe(values)
    assert private.decrypt(c).tolist() == [float(value["plain"]) for value in values]


def test_the_version_is_the_projects():
    number = (Path(__file__).parents[2] / "internal" / "version" / "VERSION").read_text().strip()
    assert montgpu.__version__ == number
    assert montgpu.version().startswith(f"{number} (commit ")


def test_constants_and_structures_are_those_of_the_header():
    flags = "WITH_EXPONENT", "WITH_BITS", "PACKED", "FULL_WIDTH", "KEEP_RANDOMNESS"
    claims = [f"MONTGPU_{name} == {getattr(_header, name)}" for name in flags]
    prefixes = {
        montgpu.Status: "",
        _header.Backend: "",
        _header.Format: "",
        _header.Kind: "KIND_",
        _header.Operation: "OP_",
    }
    for members, prefix in prefixes.items():
        claims += [f"MONTGPU_{prefix}{member.name} == {member.value}" for member in members]
    for structure in ctypes.Structure.__subclasses__():
        if structure.__module__ == _header.__name__:
            name = f"montgpu_{structure.__name__.lower()}"
            claims.append(f"sizeof({name}) == {ctypes.sizeof(structure)}")
            claims += [f"offsetof({name}, {f}) == {getattr(structure, f).offset}" for f, _ in structure._fields_]
    header = Path(__file__).parents[2] / "cmd" / "libmontgpu" / "montgpu.h"
    source = "".join(f'_Static_assert({claim}, "{claim}");\n' for claim in claims)
    compiler = ["cc", "-fsyntax-only", "-include", header, "-x", "c", "-"]
    assert subprocess.run(compiler, input=source, text=True, capture_output=True).stderr == ""
