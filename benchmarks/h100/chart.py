#!/usr/bin/env python3
"""Draws each problem's speedup, by label: ck-jit bench --json LIST | chart.py > speed.svg"""

import json
import math
import sys
from html import escape

WIDTH, LEFT, RIGHT, TOP, ROW = 720, 80, 30, 44, 44
TICKS = (0.4, 0.6, 0.8, 1, 1.25, 1.5, 2, 3, 4, 6, 12)


def x_of(speedup: float) -> float:
    share = math.log(speedup / TICKS[0]) / math.log(TICKS[-1] / TICKS[0])
    return round(LEFT + share * (WIDTH - LEFT - RIGHT), 1)


def text(x: float, y: float, anchor: str, words: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def line(x: float, top: float, bottom: float, colour: str, width: int = 1) -> str:
    return f'<path d="M{x} {top}V{bottom}" stroke="{colour}" stroke-width="{width}"/>'


def main() -> None:
    report = json.load(sys.stdin)
    bottom = TOP + ROW * len(report["labels"])
    title = f"{report['peer']} time / ck_jit time on {report['device']['model']}"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 28}"'
        ' font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(WIDTH / 2, 22, "middle", f"{title}: shapes and their geometric mean"),
    ]
    for tick in TICKS:
        parts.append(line(x_of(tick), TOP, bottom, "#555" if tick == 1 else "#ddd"))
        parts.append(text(x_of(tick), bottom + 18, "middle", f"{tick}x"))
    for index, label in enumerate(report["labels"]):
        y = TOP + ROW * index + 28
        parts.append(text(LEFT - 10, y + 4, "end", label["label"]))
        parts += [
            f'<circle cx="{x_of(row["speedup"])}" cy="{y}" r="5" fill="#2a6fb0" opacity="0.45"/>'
            for row in report["results"]
            if row["label"] == label["label"]
        ]
        mean = x_of(label["speedup"])
        parts.append(line(mean, y - 10, y + 10, "#c2410c", 3))
        parts.append(text(mean + 4, y - 12, "start", f"{label['speedup']:.2f}x"))
    print("\n".join([*parts, "</svg>"]))


if __name__ == "__main__":
    main()
