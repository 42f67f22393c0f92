from pathlib import Path

import numpy as np
import pytest

from montgpu import _library, paillier


@pytest.fixture(scope="session")
def samples():
    return Path(__file__).parents[2] / "testdata" / "paillier"


@pytest.fixture(scope="session")
def private(samples):
    return paillier.PrivateKey.from_jwk((samples / "key.json").read_text())


@pytest.fixture(scope="session")
def public(private):
    return private.public_key


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def calls(monkeypatch):
    """The name and the arguments of each call of the library."""
    made = []
    call = _library.call

    def record(name, *arguments, **options):
        made.append((name, arguments))
        call(name, *arguments, **options)

    monkeypatch.setattr(_library, "call", record)
    return made
