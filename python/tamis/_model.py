"""A loaded model, and conversion."""

import json
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from tamis import _core
from tamis._columns import (
    Column,
    Table,
    cell_of,
    column_key,
    column_listing,
    read_labels,
    read_one_column,
    read_texts,
)
from tamis._errors import Error, InputError
from tamis._exiting import Call
from tamis._files import (
    MEMBERS,
    MODULE_LIST,
    SETTINGS,
    Files,
    hold_cascade,
    hold_files,
    named_checkpoint,
    save_files,
    settings_text,
    stamps_of,
    write_files,
)
from tamis._forking import holding, new_turn
from tamis._progress import Listener
from tamis._results import (
    AbstentionInfo,
    Attention,
    CascadeInfo,
    Comparison,
    Conversion,
    Entities,
    Entity,
    Evaluation,
    Explanation,
    Explanations,
    ModelInfo,
)
from tamis._tagged_rows import read_sentences, tagged_table, word_ends

Location = str | os.PathLike[str]
LongText = Literal["head", "head-tail", "windows"]
TaskName = Literal["single-label", "multi-label", "regression", "tags"]
Pool = Literal["auto", "mean", "cls"]
Precision = Literal["auto", "f32", "bf16", "int8", "int16"]
Device = Literal["auto", "cpu", "cuda", "reference"]
_Result = TypeVar("_Result")
Answers = dict[str, NDArray[Any]]

PICKLE_FORMAT = 1
# A release that reads only the first would put both models' files in one folder, and load one of them.
_CASCADE_PICKLE_FORMAT = 2
# Several full batches, and still soon over, so that Ctrl-C is heard.
_CHARACTERS_A_CALL = 24_000


def check_format(state: dict[str, Any]) -> None:
    if state["format"] > _CASCADE_PICKLE_FORMAT:
        raise InputError(
            f"the pickle has format {state['format']}, which is newer than this Tamis; upgrade it"
        )


def _plain(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value.item() if isinstance(value, np.generic) else value for name, value in options.items()}


def class_names(classes: Iterable[object]) -> list[str]:
    names = [cell_of(one) for one in read_one_column(classes, "classes").values]
    if not names:
        raise InputError("classes is empty; name some, or leave it as None")
    return names


def engine_options(options: dict[str, Any]) -> dict[str, Any]:
    plain = _plain(options)
    # joblib and Spark set it in each worker, so that together they use each core once.
    limit = os.environ.get("OMP_NUM_THREADS", "")
    if plain.get("threads") is None and limit.isdecimal():
        plain["threads"] = int(limit)
    return plain


def _pieces(columns: list[list[str]]) -> Iterator[slice]:
    begin = size = 0
    for end, row in enumerate(zip(*columns, strict=True), 1):
        size += 8 + min(sum(map(len, row)), 2000)
        if size >= _CHARACTERS_A_CALL and end < len(columns[0]):
            yield slice(begin, end)
            begin, size = end, 0
    yield slice(begin, len(columns[0]))


class Model:
    """An encoder or a classifier, from a folder or by its Hub name.

    It never changes, and threads may share it. It holds its safetensors, so it can be saved or pickled
    whatever becomes of the folder. Weights in another format are read again for that, once.

    With `classes`, a sentence encoder or an NLI model chooses among them with no training. `template` is a
    sentence with {} where a class goes, and `multi_label` scores each class by itself.

    `task` says what the logits mean, for a folder that does not say or says wrongly.
    """

    __module__ = "tamis"

    def __init__(
        self,
        model: Location,
        *,
        revision: str | None = None,
        max_length: int | None = None,
        long_text: LongText | None = None,
        precision: Precision = "auto",
        device: Device = "auto",
        threads: int | None = None,
        verbose: bool = True,
        classes: Iterable[object] | None = None,
        template: str | None = None,
        multi_label: bool = False,
        max_windows: int | None = None,
        task: TaskName | None = None,
    ) -> None:
        options: dict[str, Any] = {
            "max_length": max_length,
            "long_text": long_text,
            "max_windows": max_windows,
            "task": task,
            "precision": precision,
            "device": device,
            "threads": threads,
            "verbose": verbose,
        }
        if classes is not None:
            options |= {"classes": class_names(classes), "template": template, "multi_label": multi_label}
        elif template or multi_label:
            raise InputError("template and multi_label need the names of the classes; give classes")
        if not self._open(model, revision, options) and classes is not None:
            self._listener().warning(
                f"{self._name} is neither a sentence encoder nor an NLI model, so its answers will be poor"
            )

    def _open(self, model: Location, revision: str | None, options: dict[str, Any]) -> bool:
        """Returns whether the model is one for zero-shot answers."""
        self._name = os.fsencode(model).decode(errors="replace")
        self._options = options
        before = stamps_of(Path(os.fsdecode(model))) if os.path.isdir(model) else None
        with self._listener() as listener:
            self._core = _core.load(
                engine_options(options | {"model": model, "revision": revision}), listener
            )
        facts = self._core.info()
        folder: Path = facts.pop("folder")
        # The folder of a checkpoint may hold another model too.
        self._source = named_checkpoint(model) or folder.absolute()
        self._held = hold_cascade(self._source) if facts["cascade"] else hold_files(self._source)
        self._stamps = stamps_of(self._source)
        if before not in (None, self._stamps):
            raise Error(f"{self._name}: changed while it was being loaded; load it again")
        self._turn = new_turn()
        cascade, abstention, zero_shot, nli = map(facts.pop, ("cascade", "abstention", "zero_shot", "nli"))
        self._has_modules: bool = facts.pop("has_modules")
        if zero_shot and not nli and self._held and MODULE_LIST not in self._held:
            # It is known by its name alone, which a copy lacks.
            self._held = {SETTINGS: b'{"format_version": 1, "sentence_encoder": true}', **self._held}
        self.info = ModelInfo(
            **facts,
            cascade=cascade and CascadeInfo(**cascade),
            abstention=abstention and AbstentionInfo(**abstention),
        )
        return bool(zero_shot)

    def __repr__(self) -> str:
        return f"<tamis.Model {self._name}: {self.info.family}, {self.info.task or 'encoder'}>"

    def scores(self, X: Any) -> NDArray[np.float32]:
        """[texts, info.labels]: probabilities, or regression's values."""
        return self._predict(X)["scores"]

    def logits(self, X: Any) -> NDArray[np.float32]:
        """[texts, info.labels], as the head gives them."""
        return self._predict(X)["logits"]

    def entities(self, X: Any) -> Entities:
        """A tagger's, with a page that shows them. X is texts, lists of words, or one string."""
        texts, words = read_sentences([X] if isinstance(X, str) else X, self.info.text_columns)
        rows = self._entities(texts, words)
        return Entities(rows, html=_core.entity_page(texts, rows, self._name))

    def top_k(self, X: Any, k: int) -> tuple[NDArray[Any], NDArray[np.float32]]:
        """Each text's `k` best labels, the best first, and their scores: both [texts, k]."""
        ids, scores = self._ranked(X, k)
        return np.array(self.info.labels, dtype=object)[ids], scores

    def abstains(self, X: Any) -> NDArray[np.bool_]:
        """For each text, whether the model gives no answer."""
        return self._predict(X)["abstained"].astype(bool)

    def novelty(self, X: Any) -> NDArray[np.float32]:
        """Each text's distance from those that a calibrated model knows, from 0 to 2."""
        if not self.info.abstention or not self.info.abstention.known_rows:
            raise InputError(f"{self._name}: knows no texts to measure from; calibrate gives it some")
        return self._predict(X)["novelty"]

    def select(self, X: Any, rows: int, *, labelled: Any = None) -> NDArray[np.int64]:
        """The positions in X of the `rows` texts that are most worth labelling next, the best first.

        The texts of `labelled` are passed over.
        """
        texts, others = self._texts(X), [[]] if labelled is None else self._texts(labelled)
        with self._turn, self._listener() as listener:
            return self._core.select(texts, others, _plain({"rows": rows}), listener)

    def calibrate(
        self, X: Any, y: Any, *, accuracy: float, data: Any = None, unfamiliar: float = 0.05
    ) -> "Model":
        """A copy that abstains, so that its answers have `accuracy`. It must not have been trained on X.

        `data` is the texts that it was trained on. `unfamiliar` is the share of usual texts that may be
        turned away as too unlike those and X.
        """
        table = self._table("valid", X, y)
        options = table.options() | {"valid": table.name, "accuracy": accuracy, "unfamiliar": unfamiliar}
        if data is not None:
            options |= table.with_texts(self._texts(data))
        with tempfile.TemporaryDirectory(prefix="tamis-", ignore_cleanup_errors=True) as folder:
            source, out = Path(folder, "source"), Path(folder, "model")
            self.save(source)
            with self._listener() as listener:
                places = {"MODEL": source, "out": out}
                _core.calibrate(engine_options(self._options | options | places), listener)
            calibrated = Model(out, **self._options)
        calibrated._name = self._name
        return calibrated

    def handed_on(self, X: Any) -> NDArray[np.bool_]:
        """For each text, whether a cascade's large model answers it. Their mean is the share handed on."""
        if not self.info.cascade:
            raise InputError(f"{self._name}: is one model, and only a cascade hands texts on")
        return self._predict(X)["handed_on"].astype(bool)

    def embed(
        self, X: Any, *, pool: Pool = "auto", prompt_name: str | None = None, prompt: str | None = None
    ) -> NDArray[np.float32]:
        """[texts, info.embedding_size]: sentence-transformers' vectors for its folders, and else the mean.

        A `pool` of "mean" or "cls" takes the last hidden states as they are: [texts, info.hidden_size].
        `prompt`, or the one of info.prompts that is named, goes before each text in place of the default one.
        """
        options = {"pool": pool, "prompt_name": prompt_name, "prompt": prompt}
        parts = self._in_pieces(X, lambda texts: self._core.embed(texts, options))
        return np.concatenate(parts).reshape(-1, self._embedding_size(pool))

    def evaluate(self, X: Any, y: Any, *, by: Any = None) -> Evaluation:
        """Metrics and a report. `by` is a column such as the language; each of its values is also scored."""
        table = self._table("the data", X, y)
        groups = None if by is None else table.add(read_one_column(by, "by"), "group", "by")
        with self._turn, self._listener() as listener:
            return Evaluation._of(self._core.report(table.options() | {"by": groups}, listener))

    def compare(self, other: "Model", X: Any, y: Any) -> Comparison:
        """Its scores less `other`'s on the same rows, with intervals, and the rows where they differ."""
        table = self._table("the data", X, y)
        with holding(self._turn, other._turn), self._listener() as listener:
            found = self._core.compare(other._core, table.options(), listener)
        found |= {side: Evaluation._of(found[side]) for side in ("model", "other")}
        return Comparison(**found)

    def explain(
        self, X: Any, *, label: object = None, steps: int | None = None, logits: bool = False
    ) -> Explanations:
        """Which words drove the score of `label`, or of each text's likeliest label. X may be one string."""
        texts = self._texts([X] if isinstance(X, str) else X)
        name = None if label is None else cell_of(label)
        options = engine_options({"label": name, "steps": steps, "logits": logits})
        with self._turn, self._listener() as listener:
            items, html = self._core.explain(texts, self._name, options, listener)
        return Explanations([Explanation(**item) for item in items], html=html)

    def attention(self, text: str, pair: str | None = None) -> Attention:
        """The attention weights of one text, or of a pair."""
        columns = read_texts([(text,) if pair is None else (text, pair)])
        with self._turn, Call():
            return Attention(**self._core.attention([column.values for column in columns], self._name))

    def save(self, path: Location) -> None:
        """Writes the model's files to a folder that is new or empty, or that holds a saved model."""
        save_files(self._files_to_save(), path)

    def __getstate__(self) -> dict[str, Any]:
        files = {name: bytes(content) for name, content in self._files().items()}
        version = _CASCADE_PICKLE_FORMAT if self.info.cascade else PICKLE_FORMAT
        return {"format": version, "name": self._name, "options": self._options, "files": files}

    def __setstate__(self, state: dict[str, Any]) -> None:
        check_format(state)
        with tempfile.TemporaryDirectory(prefix="tamis-", ignore_cleanup_errors=True) as folder:
            write_files(state["files"], Path(folder))
            self._open(folder, None, state["options"])
        self._name = state["name"]

    def __deepcopy__(self, _: object) -> "Model":
        return self

    def _files(self) -> Files:
        if not self._held:
            if stamps_of(self._source) != self._stamps:
                raise InputError(
                    f"{self._name}: has changed or gone since it was loaded, so it cannot be saved"
                )
            with tempfile.TemporaryDirectory(prefix="tamis-", ignore_cleanup_errors=True) as folder:
                target = Path(folder, "model")
                convert(self._source, target, to="hf", threads=self._options["threads"], verbose=False)
                self._held = hold_files(target)
        return self._held

    def _files_to_save(self) -> Files:
        """They always have the settings, which mark a saved model and say how this one was loaded."""
        if "classes" in self._options:
            raise InputError(
                "a zero-shot model has no folder of its own; pickle it, or fit Classifier(classes=...)"
            )
        files = dict(self._files())
        keys = {name: name for name in ("max_length", "long_text", "max_windows")} | {"task": "read_as"}
        cutting = {key: self._options[name] for name, key in keys.items() if self._options.get(name)}
        for file in [f"{member}/{SETTINGS}" for member in MEMBERS] if self.info.cascade else [SETTINGS]:
            stored = json.loads(bytes(files.get(file, b"{}")))
            settings = {"format_version": 1} | stored | _plain(cutting)
            if settings.get("long_text") != stored.get("long_text") and "max_windows" not in cutting:
                settings.pop("max_windows", None)
            if settings != stored:
                files[file] = settings_text(settings)
        return files

    def _embedding_size(self, pool: Pool | None) -> int:
        return self.info.embedding_size if pool in ("auto", None) else self.info.hidden_size

    def _listener(self) -> Listener:
        return Listener(self._options["verbose"])

    def _texts(self, X: Any) -> list[list[str]]:
        return [column.values for column in self._text_columns(X)]

    def _text_columns(self, X: Any) -> list[Column]:
        own = self.info.text_columns
        columns = read_texts(X, own)
        names = [column.name for column in columns]
        # A column that was passed by itself was chosen on purpose, and one known by number has no name.
        named = own and all(names) and not any(name.isdigit() for name in own)
        if column_listing(X) and named and list(map(column_key, names)) != list(map(column_key, own)):
            self._listener().warning(
                f"X has the columns {names}, but the model was trained on {list(own)}; "
                "if they are the texts, rename them or pass their values"
            )
        return columns

    def _labels(self, y: Any) -> list[Column]:
        # A model that was trained on one column of lists has no column for each label.
        lists = self.info.probabilities and not self.info.exclusive and len(self.info.label_columns) <= 1
        return read_labels(y, self.info.labels if lists else self.info.label_columns)

    def _table(self, name: str, X: Any, y: Any) -> Table:
        if self.info.per_word:
            return tagged_table(name, X, y, self.info.text_columns)
        labels = self._labels(y)
        if len(labels) == len(self.info.labels) > 1 and not any(column.name for column in labels):
            for column, label in zip(labels, self.info.labels, strict=True):
                column.name = label
        return Table(name, self._text_columns(X), labels)

    def _in_pieces(self, X: Any, call: Callable[[list[list[str]]], _Result]) -> list[_Result]:
        columns = self._texts(X)
        results = []
        with self._listener() as listener:
            for rows in _pieces(columns):
                with self._turn:
                    results.append(call([column[rows] for column in columns]))
                listener.scored(rows.stop, len(columns[0]))
        return results

    def _entities(self, texts: list[str], words: list[list[str]] | None) -> list[list[Entity]]:
        if not self.info.per_word:
            raise InputError(f"{self._name}: is no tagger, so it finds no entities; see Tagger")
        ends = map(word_ends, words or ())
        parts = self._in_pieces(
            texts, lambda part: self._core.entities(part, list(islice(ends, len(part[0]))))
        )
        return [row for part in parts for row in part]

    def _predict(self, X: Any) -> Answers:
        if self.info.per_word:
            raise InputError(f"{self._name}: is a tagger, and has no scores of whole texts; call entities")
        parts = self._in_pieces(X, self._core.predict)
        whole = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
        return by_row(whole, len(self.info.labels))

    def _ranked(self, X: Any, k: int) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
        if k < 1:
            raise InputError(f"k must be 1 or more, not {k}")
        scores = self.scores(X)
        if not self.info.probabilities:
            raise InputError(f"{self._name}: predicts values, which have no ranks")
        ids = np.argsort(-scores, axis=1, kind="stable")[:, :k]
        return ids, np.take_along_axis(scores, ids, axis=1)


def by_row(answers: Answers, labels: int) -> Answers:
    """The engine's arrays, with a row for each text where they have a value for each label."""
    return answers | {key: answers[key].reshape(-1, labels) for key in ("scores", "logits", "chosen")}


def convert(
    source: Location,
    target: Location,
    *,
    to: Literal["hf", "torch", "tf", "onnx"],
    revision: str | None = None,
    head: str | None = None,
    encoder_only: bool = False,
    check: bool = False,
    threads: int | None = None,
    verbose: bool = True,
) -> Conversion:
    """Writes a model in another format, and checks that its answers stay the same.

    `target` is a new folder for "hf" and "tf", and a new file for the others. With `check`, nothing is
    written: the source is compared with a target that exists.
    """
    options = {"source": source, "target": target, "to": to, "revision": revision, "head": head}
    others = {"encoder_only": encoder_only, "check": check, "threads": threads}
    with Listener(verbose) as listener:
        return Conversion(**_core.convert(engine_options(options | others), listener))
