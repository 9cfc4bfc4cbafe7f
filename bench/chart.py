"""Draws the ratios that the benchmarks kept, as an SVG for light and dark pages: chart.py > docs/speed.svg"""

import json
from html import escape

from harness import WORK

SHOWN = ("exact training", "train --fast", "float, short", "float, long", "int8,", "int8 student, short")
NAMES = {"start": "start to first answer", "float,": "float prediction,", "int8,": "int8 prediction,"}
LEFT, WIDTH, STEP, TOP = 290, 330, 26, 34
STYLE = """
text{font:14px system-ui,sans-serif;fill:#1f2328}.peer{fill:#59636e}rect{fill:#0f766e}line{stroke:#59636e}
@media(prefers-color-scheme:dark){
text{fill:#f0f6fc}.peer{fill:#9198a1}rect{fill:#2dd4bf}line{stroke:#9198a1}}"""


def draw(ratios: dict[str, tuple[float, str]]) -> str:
    bars = [(name, *value) for start in SHOWN for name, value in ratios.items() if name.startswith(start)]
    unit, height = WIDTH / max(ratio for _, ratio, _ in bars), TOP + STEP * len(bars) + 6
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 840 {height}" width="840" role="img">',
        "<title>Tamis's speed, as a multiple of the fastest peer's</title>",
        f"<style>{STYLE}</style>",
        f'<text class="peer" x="{LEFT + unit - 4:.0f}" y="18">the fastest peer</text>',
    ]
    for number, (name, ratio, peer) in enumerate(bars):
        y = TOP + STEP * number
        for short, whole in NAMES.items():
            name = name.replace(short, whole)
        lines += [
            f'<text x="{LEFT - 10}" y="{y + 14}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{LEFT}" y="{y}" width="{unit * ratio:.1f}" height="18" rx="2"/>',
            f'<text x="{LEFT + unit * max(ratio, 1) + 8:.0f}" y="{y + 14}">{ratio:.1f}×',
            f'<tspan class="peer">{escape(peer)}</tspan></text>',
        ]
    lines.append(
        f'<line x1="{LEFT + unit:.1f}" x2="{LEFT + unit:.1f}" y1="24" y2="{height}" stroke-dasharray="3"/>'
    )
    return "\n".join([*lines, "</svg>"])


if __name__ == "__main__":
    print(draw(json.loads((WORK / "ratios.json").read_text())))
