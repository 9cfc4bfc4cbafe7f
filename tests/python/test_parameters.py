"""The estimators' parameters follow from the table of options, and messages call options by them."""

import inspect
import re
from typing import Literal

import pytest

from tamis import Classifier, InputError, Regressor

RENAMED = {"learning_rate": "lr", "random_state": "seed", "class_weight": "class_weights"}


def test_each_parameter_is_a_flag_of_train(program):
    flags = re.findall(r"^--(?:no-)?([\w-]+)", program("--complete", "train", "--").stdout, re.MULTILINE)
    options = {RENAMED.get(name, name) for name in Classifier().get_params()}
    assert options - {flag.replace("-", "_") for flag in flags} == {"verbose"}
    assert Classifier().get_params().keys() - Regressor().get_params() >= {"class_weight", "calibrate"}


@pytest.mark.parametrize("estimator", [Classifier, Regressor])
def test_only_the_model_is_positional_and_the_others_have_types(estimator):
    model, *others = inspect.signature(estimator).parameters.values()
    assert (model.name, model.kind) == ("model", model.POSITIONAL_OR_KEYWORD)
    assert {one.kind for one in others} == {model.KEYWORD_ONLY}
    declared = {one.name: (one.annotation, one.default) for one in others}
    assert declared["epochs"] == (int | None, None)
    assert declared["learning_rate"] == (float | None, None)
    assert declared["clip"] == (float, 1.0)
    assert declared["shuffle"] == (bool, True)
    assert declared["schedule"] == (Literal["linear", "constant"], "linear")


def test_the_users_own_text_is_not_reworded(tmp_path):
    folder = tmp_path / "a --lr @lr"
    folder.mkdir()
    with pytest.raises(InputError, match="a --lr @lr"):
        Classifier(folder, verbose=False).fit(["good", "bad"] * 2, [1, 0] * 2)
