"""A model's files, held so that they outlive their folder, and written out again."""

import glob
import json
import os
import re
import shutil
import weakref
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from tamis import _core
from tamis._errors import Error, InputError


class OpenFile:
    """A large file, which stays readable when it is deleted or renamed over."""

    _PIECE = 8 << 20

    def __init__(self, path: Path) -> None:
        self._path = path
        self._descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor).atexit = False
        self._stamp = _stamp(os.fstat(self._descriptor))

    def pieces(self) -> Iterator[bytes]:
        offset = 0
        while piece := os.pread(self._descriptor, self._PIECE, offset):
            offset += len(piece)
            yield piece
        if _stamp(os.fstat(self._descriptor)) != self._stamp:
            raise Error(f"{self._path}: has changed since it was loaded, so it cannot be saved")

    def __bytes__(self) -> bytes:
        return b"".join(self.pieces())


Files = Mapping[str, bytes | OpenFile]

LABEL_TYPES = "tamis-python.json"
REPORT = "report.html"
SETTINGS = "tamis.json"
MEMBERS = ("tamis-small", "tamis-large")  # a cascade's two folders
MODULE_LIST = "modules.json"  # of sentence-transformers
_SENTENCE_FILES = (
    *(MODULE_LIST, "sentence_*_config.json", "config_sentence_transformers.json"),
    *("model_head.pkl", "config_setfit.json"),
)
_MODULE_FILES = ("config.json", "model.safetensors", "pytorch_model.bin")
_OURS = (SETTINGS, LABEL_TYPES)
_STATE = "tamis-state.safetensors"
_SHARD_INDEX = "model.safetensors.index.json"
_WEIGHTS = ("model.safetensors", _SHARD_INDEX, "tamis-int8.safetensors")
_FOREIGN_WEIGHTS = ("*.pt", "*.pth", "*.th", "*.bin", "*.index", "*.data-*", "checkpoint")
_VOCABULARIES = ("tokenizer.json", "vocab.txt", "vocab.json", "sentencepiece.bpe.model", "spm.model")
_ADAPTER = ("adapter_config.json", "adapter_model.safetensors", "adapter_model.bin")
_OTHERS = (
    *_ADAPTER,
    *_OURS,
    *_VOCABULARIES,
    "tamis-known.safetensors",
    "model_args.json",
    *("config.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "merges.txt"),
)
_DESCRIPTIONS = (REPORT, "README.md", "log.jsonl")
_SEAL = re.compile(rb'(.*)([0-9a-f]{8})(?: -->|"})\n', re.DOTALL)
_OWN_CHECKSUM = re.compile(rb'(\n  "checksums": "[^"]*)[0-9a-f]{8}"')


def _stamp(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns


def settings_text(settings: dict[str, object]) -> bytes:
    """With the checksum of the text itself, if it has checksums."""
    blank = _OWN_CHECKSUM.sub(rb'\g<1>00000000"', json.dumps(settings, indent=2).encode())
    return _OWN_CHECKSUM.sub(rb'\g<1>%08x"' % zlib.crc32(blank), blank)


def _find(folder: Path, patterns: tuple[str, ...]) -> list[Path]:
    return [path for pattern in patterns for path in folder.glob(pattern) if path.is_file()]


def _sealed_descriptions(folder: Path) -> list[Path]:
    """Those that are as the engine wrote them, with a checksum at the end. Any other is the user's."""
    found = ((path, _SEAL.fullmatch(path.read_bytes())) for path in _find(folder, _DESCRIPTIONS))
    return [path for path, seal in found if seal and zlib.crc32(seal[1]) == int(seal[2], 16)]


def _shards(folder: Path) -> list[Path]:
    try:
        names = set(json.loads((folder / _SHARD_INDEX).read_bytes())["weight_map"].values())
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return []
    return [path for path in folder.iterdir() if path.name in names and path.is_file()]


def _module_files(folder: Path) -> list[Path]:
    try:
        paths = [module["path"] for module in json.loads((folder / MODULE_LIST).read_bytes())]
    except (OSError, ValueError, LookupError, TypeError):
        paths = []
    # A head of Tamis's own lists its modules there too.
    inner = [
        path for entry in folder.iterdir() if entry.name in paths for path in _find(entry, _MODULE_FILES)
    ]
    return inner + _find(folder, _SENTENCE_FILES) if (folder / MODULE_LIST).exists() else []


def _model_files(folder: Path) -> list[Path]:
    whole = _find(folder, _WEIGHTS + _OTHERS) + _shards(folder) + _module_files(folder)
    return whole + _sealed_descriptions(folder)


def named_checkpoint(model: str | os.PathLike[str]) -> Path | None:
    """The file of torch.save or TensorFlow's index, if `model` names one and not a folder."""
    name = os.fsdecode(model)
    files = [] if os.path.isdir(name) else [name, f"{name}.index"]
    return next((Path(file).absolute() for file in files if os.path.isfile(file)), None)


def stamps_of(source: Path) -> dict[str, tuple[int, int, int]]:
    """They change when the model in a folder or a checkpoint does."""
    if source.is_dir():
        files = _find(source, _WEIGHTS + _FOREIGN_WEIGHTS + _OTHERS)
    else:
        files = _find(
            source.parent, (glob.escape(source.name), f"{glob.escape(source.stem)}.data-*", *_OTHERS)
        )
    return {file.name: _stamp(file.stat()) for file in files}


def _hold(path: Path) -> bytes | OpenFile:
    return OpenFile(path) if path.suffix == ".safetensors" else path.read_bytes()


def hold_files(folder: Path) -> Files:
    """Empty unless it is a folder in transformers' layout, with safetensors and no adapter."""
    if _find(folder, _ADAPTER) or not all(
        _find(folder, names) for names in (_WEIGHTS, _VOCABULARIES, ("config.json",))
    ):
        return {}
    return {str(path.relative_to(folder)): _hold(path) for path in sorted(_model_files(folder))}


def hold_cascade(folder: Path) -> Files:
    """Its models' files go by their paths within it. Empty unless both can be held."""
    members = {member: hold_files(folder / member) for member in MEMBERS}
    if not all(members.values()):
        return {}
    inner = {f"{member}/{name}": held for member, files in members.items() for name, held in files.items()}
    return {path.name: _hold(path) for path in _find(folder, ("config.json", LABEL_TYPES))} | inner


def write_files(files: Files, folder: Path, *, durable: bool = False) -> None:
    for name, content in files.items():
        parent = Path(name).parent
        inside = folder if parent.is_absolute() or ".." in parent.parts else folder / parent
        inside.mkdir(parents=True, exist_ok=True)
        with open(inside / Path(name).name, "wb") as file:
            file.writelines(content.pieces() if isinstance(content, OpenFile) else [content])
            if durable:
                file.flush()
                os.fsync(file.fileno())


def _is_cascade(folder: Path) -> bool:
    try:
        return bool(json.loads((folder / "config.json").read_bytes())["model_type"] == "tamis-cascade")
    except (OSError, ValueError, LookupError, TypeError):
        return False


def _check_target(target: Path, files: Files) -> None:
    if not target.is_dir():
        raise InputError(f"{target}: is a file; a model is saved as a folder")
    if target.samefile(os.curdir):
        raise InputError("a model cannot be saved as the current folder; name one inside it")
    if (target / _STATE).exists():
        raise InputError(f"{target}: holds an unfinished run; save to another folder")
    if _is_cascade(target):
        return
    if any(target.iterdir()) and not _find(target, _OURS):
        raise InputError(f"{target}: is not empty and Tamis did not make it; give a new or empty folder")
    for member in MEMBERS:
        if f"{member}/config.json" in files and os.path.lexists(target / member):
            raise InputError(f"{target / member}: is in the way of the cascade; save to another folder")


def save_files(files: Files, path: str | os.PathLike[str]) -> None:
    """The folder appears whole. It replaces a saved model, whose folder keeps any other files."""
    target = Path(path).resolve()

    def write(new: Path) -> None:
        if target.exists():
            _check_target(target, files)
            stale = {file.relative_to(target).parts[0] for file in _model_files(target)}
            stale.update(MEMBERS if _is_cascade(target) else ())
            shutil.copytree(
                target,
                new,
                symlinks=True,
                copy_function=os.link,
                ignore=lambda folder, _: stale if Path(folder) == target else (),
                dirs_exist_ok=True,
            )
        write_files(
            {name: files[name] for name in files if not os.path.lexists(new / name)}, new, durable=True
        )

    target.parent.mkdir(parents=True, exist_ok=True)
    _core.replace_folder(target, write)
