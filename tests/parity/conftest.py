"""Tiny random models of each family, saved by transformers."""

import pytest
from foreign_models import save_tiny_roberta
from tiny_models import save_tiny_model


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """A function from a family and config settings to a folder."""
    made = {}

    def make(family, **settings):
        key = (family, repr(settings))
        if key not in made:
            made[key] = save_tiny_model(tmp_path_factory.mktemp(family), family, **settings)
        return made[key]

    return make


@pytest.fixture(scope="session")
def roberta(tmp_path_factory):
    return save_tiny_roberta(tmp_path_factory.mktemp("roberta") / "model")


@pytest.fixture(scope="session")
def stand_in(tamis):
    """The program with stand-ins for the bf16 instruction and for AMX's tiles."""
    path = tamis.path.parents[1] / "tests/tamis-stand-in"
    if not path.is_file():
        pytest.skip("the program with the stand-in is not built: run `make test`")
    return type(tamis)(path)
