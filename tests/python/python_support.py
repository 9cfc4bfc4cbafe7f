"""The command line's made-up reviews as columns, and parameters that learn them in a second."""

from cli_support import TINY, reviews

__all__ = ["LABELS", "LIKED", "NEW", "ONE_STEP", "QUICK", "TEXTS", "TINY", "TOPICS"]

TEXTS, TOPICS, LIKED = map(list, zip(*reviews(), strict=True))
LABELS = ["positive" if liked else "negative" for liked in LIKED]
NEW = ["the soup was wonderful", "the hotel was awful"]

QUICK = {"epochs": 6, "batch_size": 8, "learning_rate": 5e-4, "threads": 1, "verbose": False}
ONE_STEP = {"max_steps": 1, "valid_fraction": 0, "threads": 1, "verbose": False}
