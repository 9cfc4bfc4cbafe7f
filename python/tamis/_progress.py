"""Shows the engine's events: notes and progress bars on standard error, and warnings through `warnings`."""

import sys
import warnings
from typing import Any

from tqdm import tqdm

from tamis._exiting import Call, stop_if_exiting

_MEGABYTE = 1_000_000


class Listener(Call):
    """A context manager for one call."""

    def __init__(self, verbose: bool) -> None:
        self.history: list[dict[str, float]] = []
        self._verbose = verbose
        self._bars: dict[str, Any] = {}
        # Redrawing suits a terminal or a notebook; in a log, every redraw stays.
        live = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self._interval = 0.2 if live else 30

    def __exit__(self, *_: object) -> None:
        try:
            while self._bars:
                self._bars.popitem()[1].close()
        finally:
            super().__exit__()

    def note(self, message: str) -> None:
        if self._verbose:
            tqdm.write(message, file=sys.stderr)

    def warning(self, message: str) -> None:
        frame, level = sys._getframe(), 1
        while frame.f_back and frame.f_globals.get("__package__") == "tamis":
            frame, level = frame.f_back, level + 1
        warnings.warn(message, stacklevel=level)

    def downloaded(self, file: str, size: int, total: int, finished: bool) -> None:
        stop_if_exiting()
        if max(size, total) >= _MEGABYTE:
            self._show(file, size, size if finished else total, unit="B", unit_scale=True)

    def stepped(self, step: int, steps: int, loss: float, speed: float) -> None:
        stop_if_exiting()
        self._show("training", step, steps, f"loss {loss:.4f}, {speed:,.0f} tokens/s", unit="step")

    def scored(self, rows: int, total: int) -> None:
        stop_if_exiting()
        # A notebook cannot draw two bars at once.
        if "training" not in self._bars:
            self._show("scoring", rows, total, unit="row", delay=2, leave=False)

    def validated(self, step: int, epoch: float, scores: dict[str, float], best: bool) -> None:
        self.history.append({"step": step, "epoch": epoch, **scores})
        figures = "  ".join(f"{name} {value:.4f}" for name, value in list(scores.items())[:4])
        self.note(f"validation at step {step}, epoch {epoch:.2f}: {figures}{'  (best)' if best else ''}")

    def _show(self, what: str, done: int, total: int, detail: str = "", **style: Any) -> None:
        if not self._verbose:
            return
        if what not in self._bars:
            if done == total:
                return
            self._bars[what] = tqdm(
                desc=what,
                total=total or None,
                initial=done,
                mininterval=self._interval,
                maxinterval=60,
                miniters=1,
                **style,
            )
        bar = self._bars[what]
        bar.set_postfix_str(detail, refresh=False)
        bar.update(done - bar.n)
        if done == total:
            self._bars.pop(what).close()
