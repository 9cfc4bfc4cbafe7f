"""The exceptions, and the engine's messages in Python's terms."""

import re

_RENAMED = {
    "class-weights": "class_weight",
    "data": "X",
    "group": "groups",
    "lr": "learning_rate",
    "no-calibrate": "calibrate=False",
    "no-shuffle": "shuffle=False",
    "seed": "random_state",
    "text": "X",
}
# Advice about flags that Python decides by itself.
_NEEDLESS = re.compile(r"; --\w+ chooses another$| \(if the file is sorted by label, .*\)$")
# A fit's folder is temporary.
_REPORT = re.compile(r"^the report is in .*/report\.html")
# Users' text stands in double quotes, and stays as it is.
_QUOTED_OR_FLAG = re.compile(r'"(?:\\.|[^"\\])*"|(?<![^ (])--([a-z]+(?:-[a-z]+)*)')


class Error(RuntimeError):
    """A failure that is not the caller's doing: a full disk, a lost connection, a run that diverged."""

    __module__ = "tamis"


class InputError(Error, ValueError):
    """The caller's texts, labels, model or option are at fault."""

    __module__ = "tamis"


def reworded(message: str) -> str:
    """Calls each of the command line's flags by its parameter's name."""

    def parameter(found: re.Match[str]) -> str:
        return _RENAMED.get(found[1], found[1].replace("-", "_")) if found[1] else found[0]

    message = _REPORT.sub("the report is kept with the model", _NEEDLESS.sub("", message))
    return _QUOTED_OR_FLAG.sub(parameter, message)


def error_of(message: str, input_at_fault: bool) -> Error:
    return (InputError if input_at_fault else Error)(reworded(message))
