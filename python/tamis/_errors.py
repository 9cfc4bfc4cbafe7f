"""The exceptions."""


class Error(RuntimeError):
    """A failure that is not the caller's doing: a full disk, a lost connection, a run that diverged."""

    __module__ = "tamis"


class InputError(Error, ValueError):
    """The caller's texts, labels, model or option are at fault."""

    __module__ = "tamis"
