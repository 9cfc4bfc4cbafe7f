"""Draws the ratios that the benchmarks kept, as an SVG for light and dark pages.

chart.py PROCESSOR ratios.json [PROCESSOR ratios.json] > docs/speed.svg

It shows every ratio of throughput and latency at equal work, however low. Starting times and runs to an equal
score are other kinds of figure, and stay in docs/performance.md.
"""

import json
import sys
from html import escape
from pathlib import Path

WORKS = {
    **{f"training, {task}": f"training, {task}" for task in ("SST-2", "Jigsaw")},
    **{
        f"{kind}, {texts}": f"{kind} prediction, {texts}"
        for kind in ("float", "int8")
        for texts in ("short texts", "long texts", "one text")
    },
}
LEFT, WIDTH, BAR, GAP, TOP = 220, 400, 15, 12, 56
STYLE = """
text{font:14px system-ui,sans-serif;fill:#1f2328}.small{font-size:12px}line{stroke:#59636e}
.side0{fill:#0f766e}.side1{fill:#c2740a}
@media(prefers-color-scheme:dark){
text{fill:#f0f6fc}line{stroke:#9198a1}.side0{fill:#2dd4bf}.side1{fill:#f0b34a}}"""


def draw(processors: dict[str, dict[str, float]]) -> str:
    step = BAR * len(processors) + GAP
    height = TOP + step * len(WORKS)
    unit = WIDTH / max(ratios[work] for ratios in processors.values() for work in WORKS)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 680 {height}" width="680" role="img">',
        "<title>Tamis's speed, as a multiple of the fastest peer's</title>",
        f"<style>{STYLE}</style>",
        f'<text class="small" x="{LEFT + unit:.0f}" y="44" text-anchor="middle">the fastest peer</text>',
    ]
    for side, name in enumerate(processors):
        x = LEFT + side * WIDTH // 2
        lines += [
            f'<rect class="side{side}" x="{x}" y="7" width="12" height="12" rx="2"/>',
            f'<text x="{x + 18}" y="18">{escape(name)}</text>',
        ]
    for number, (work, name) in enumerate(WORKS.items()):
        top = TOP + step * number
        lines.append(
            f'<text x="{LEFT - 10}" y="{top + (step - GAP) // 2 + 4}" text-anchor="end">{name}</text>'
        )
        for side, ratios in enumerate(processors.values()):
            y, ratio = top + BAR * side, ratios[work]
            width, label_x = unit * ratio, LEFT + unit * max(ratio, 1) + 6
            lines += [
                f'<rect class="side{side}" x="{LEFT}" y="{y}" width="{width:.1f}" height="{BAR - 2}"/>',
                f'<text class="small" x="{label_x:.0f}" y="{y + 11}">{ratio:.2f}×</text>',
            ]
    peer = f"{LEFT + unit:.1f}"
    lines.append(f'<line x1="{peer}" x2="{peer}" y1="{TOP - 7}" y2="{height}" stroke-dasharray="3"/>')
    return "\n".join([*lines, "</svg>"])


def read_ratios(file: str) -> dict[str, float]:
    ratios = {work: ratio for work, (ratio, _) in json.loads(Path(file).read_text()).items()}
    if missing := [work for work in WORKS if work not in ratios]:
        sys.exit(f"{file} lacks {missing[0]!r}: run the benchmarks `train` and `predict`")
    return ratios


if __name__ == "__main__":
    if len(sys.argv) not in (3, 5):
        sys.exit(__doc__)
    print(draw({name: read_ratios(file) for name, file in zip(sys.argv[1::2], sys.argv[2::2], strict=True)}))
