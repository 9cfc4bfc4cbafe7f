"""What the calls return. A result with a page shows it in a notebook."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from html import escape
from os import PathLike
from pathlib import Path
from typing import Any, Generic, Self, TypedDict, TypeVar

import numpy as np
from numpy.typing import NDArray

from tamis._errors import InputError

_Row = TypeVar("_Row")


@dataclass(frozen=True, eq=False, kw_only=True)
class Page:
    html: str = field(default="", repr=False)
    """One document that needs no network."""

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the page as an HTML file."""
        if not self.html:
            raise InputError("this result has no page; evaluate() gives one that has")
        Path(path).write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str | None:
        if not self.html:
            return None
        # With no allow-same-origin, the page can reach neither the notebook nor its server.
        return (
            '<div style="height:640px;resize:vertical;overflow:hidden">'
            '<iframe title="Tamis" sandbox="allow-scripts" style="width:100%;height:100%;border:0" '
            f'srcdoc="{escape(self.html)}"></iframe></div>'
        )


@dataclass(frozen=True, kw_only=True)
class CascadeInfo:
    """When a cascade's small model hands a text on to its large one."""

    margin: float
    """It does so if its logits are closer than this to another answer."""
    metric: str
    budget: float
    """The margin was fitted to lose at most so many points of `metric`."""
    handed_on: float
    """The share of the rows that it was fitted on."""


@dataclass(frozen=True, kw_only=True)
class AbstentionInfo:
    """When a classifier gives no answer."""

    accuracy: float
    """That it was calibrated for; with several labels, each one's precision."""
    least_score: float
    """A class is an answer only with a score above this."""
    most_novelty: float
    """A text whose novelty is above this gets none."""
    known_rows: int
    """The texts that novelty is measured from."""


@dataclass(frozen=True, kw_only=True)
class ModelInfo:
    """A model's shape, and what it was trained for. A cascade has its large model's."""

    family: str
    layers: int
    hidden_size: int
    attention_heads: int
    parameters: int
    max_length: int
    task: str | None
    """"single-label", "multi-label", "regression" or "tags"; None for a plain encoder."""
    probabilities: bool = field(default=False, repr=False)
    """Scores lie from 0 to 1 and choose labels."""
    exclusive: bool = field(default=False, repr=False)
    """Exactly one label is chosen."""
    per_word: bool = field(default=False, repr=False)
    """It is a tagger: those two hold of each word, and its answer is entities."""
    bare_score: bool = field(default=False, repr=False)
    """It has one output and states no task."""
    labels: list[str]
    base_model: str
    text_columns: list[str]
    label_columns: list[str]
    cascade: CascadeInfo | None = None
    abstention: AbstentionInfo | None = None
    embedding_size: int = field(default=0, repr=False)
    """Of the vectors that `embed` gives by default."""
    prompts: dict[str, str] = field(default_factory=dict, repr=False)


@dataclass(frozen=True, kw_only=True)
class Evaluation(Page):
    """How well a model did on labelled rows. Labels and groups go by their names, which are strings."""

    rows: int
    scores: dict[str, float]
    intervals: dict[str, tuple[float, float]] = field(repr=False)
    """At 95%."""
    classes: dict[str, dict[str, float]] = field(repr=False)
    """Each label's support, precision, recall and f1. A tagger's types add f1_low, f1_high and so on."""
    confusion: list[list[int]] = field(repr=False)
    """[true][predicted], in the order of `classes`."""
    positive: str | None = field(repr=False)
    groups: dict[str, "Evaluation"] = field(default_factory=dict, repr=False)
    truncated_rows: int = field(default=0, repr=False)
    handed_on: float | None = None
    """Of a cascade, the share of the rows that its large model answered."""
    out_of_scope_rows: int = field(default=0, repr=False)
    """Those whose label a model that abstains lacks. They count only in the scores of abstaining."""
    cross_validated: bool = field(default=False, repr=False)
    """Each training row was scored by a head that was fitted on the others, before the encoder was tuned."""

    @classmethod
    def _of(cls, fields: dict[str, Any]) -> Self:
        groups = {value: Evaluation(**group) for value, group in fields.pop("groups").items()}
        return cls(**fields, groups=groups)


@dataclass(frozen=True, eq=False, kw_only=True)
class Comparison:
    """Two models on the same rows."""

    differences: dict[str, float]
    """The model's scores less the other's."""
    intervals: dict[str, tuple[float, float]] = field(repr=False)
    """Of those, at 95%."""
    rows: NDArray[np.int64] = field(repr=False)
    """The positions in X of the rows that get other labels. With values, the furthest apart come first."""
    model: Evaluation = field(repr=False)
    other: Evaluation = field(repr=False)


@dataclass(frozen=True, eq=False, kw_only=True)
class Attention(Page):
    """Where each head of each layer looks."""

    tokens: list[str]
    weights: NDArray[np.float32] = field(repr=False)
    """[layer, head, from, to]; each row sums to 1."""
    truncated: bool


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """How far each word moved one label's score from the baseline's, by integrated gradients."""

    label: str
    score: float
    baseline_score: float
    gap: float
    """The attributions' sum, less (score - baseline_score). More steps narrow it."""
    gap_is_large: bool
    """If so, the attributions are unreliable."""
    steps: int = field(repr=False)
    words: list[tuple[str, float]]
    tokens: list[str] = field(repr=False)
    token_attributions: list[float] = field(repr=False)
    truncated: bool = field(repr=False)


@dataclass(frozen=True)
class _Rows(Page, Generic[_Row]):
    _items: list[_Row]

    def __repr__(self) -> str:
        return repr(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[_Row]:
        return iter(self._items)

    def __getitem__(self, index: int) -> _Row:
        return self._items[index]


class Explanations(_Rows[Explanation]):
    """One Explanation for each text, in order."""


class Entity(TypedDict):
    """text[start:end] is the entity, and `score` the mean of its words' probabilities."""

    label: str
    text: str
    score: float
    start: int
    end: int


class Entities(_Rows[list[Entity]]):
    """A list of Entity for each text, in order."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Audit:
    """Which rows are likely to be mislabelled. Rows go by their position in X, from 0."""

    ranking: NDArray[np.int64]
    """Every row, the most doubtful first."""
    doubt: NDArray[np.float32] = field(repr=False)
    """For each row. With classes, the probability that its label is another."""
    suggested: NDArray[Any] = field(repr=False)
    """What `predict` gives for each row, by a model that saw neither the row nor a duplicate of it."""
    scores: NDArray[np.float32] = field(repr=False)
    """[rows, labels], by those models. Classes are in sorted order."""
    conflicts: list[list[int]] = field(repr=False)
    """Sets of rows with the same text and not all the same label."""
    evaluation: Evaluation
    """Of `suggested`, against the labels as they are."""


@dataclass(frozen=True, kw_only=True)
class Distillation:
    """How each model did on the validation rows."""

    steps: int
    teacher: Evaluation
    student: Evaluation
    cascade: Evaluation | None = None


@dataclass(frozen=True, kw_only=True)
class Conversion:
    """What was converted, and how far the answers moved on sample texts."""

    max_difference: float
    tolerance: float
    converted: list[str] = field(repr=False)
    left_out: dict[str, str] = field(repr=False)
    """Each tensor that was not converted, with the reason."""


for _result in (
    AbstentionInfo,
    CascadeInfo,
    Comparison,
    ModelInfo,
    Evaluation,
    Attention,
    Explanation,
    Explanations,
    Entity,
    Entities,
    Audit,
    Distillation,
    Conversion,
):
    _result.__module__ = "tamis"
