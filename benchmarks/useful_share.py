#!/usr/bin/env python3
"""Shows how well the kernels that a list's launches get fill a card. It needs no GPU.

`useful` is the share of the launched tiles' slots that holds results, and `over best` is the
estimate of the chosen kernel over that of the best on the whole menu.
"""

import argparse
import csv
import sys

import numpy as np
from estimates import Estimates, add_module_option


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "list",
        nargs="?",
        type=argparse.FileType(encoding="utf-8-sig"),
        default=sys.stdin,
        help="as draw_list.py prints it",
    )
    parser.add_argument("--arch", default="gfx942")
    parser.add_argument("--compute-units", type=int, default=0, help="default: the usual card's")
    add_module_option(parser)
    options = parser.parse_args()

    estimates = Estimates(options.module)
    labels = []
    for row in csv.DictReader(options.list):
        labels.append(row.pop("label", ""))
        problem = "; ".join(f"{name}={value}" for name, value in row.items() if value)
        estimates.add(options.arch, options.compute_units, problem)
    useful, chosen = estimates.figure("useful"), estimates.seconds()
    estimates.choose_best()
    over_best = chosen / estimates.seconds()

    print(
        f"{'label':10}{'rows':>6}{'useful':>9}{'1st decile':>12}{'over best':>12}{'9th decile':>12}"
    )
    for label in (*dict.fromkeys(labels), "all"):
        own = (np.array(labels) == label) | (label == "all")
        shares = useful[own & np.isfinite(useful)]
        mean, low = (shares.mean(), np.quantile(shares, 0.1)) if len(shares) else (np.nan, np.nan)
        print(
            f"{label:10}{own.sum():6}{mean:9.3f}{low:12.3f}"
            f"{over_best[own].mean():12.3f}{np.quantile(over_best[own], 0.9):12.3f}"
        )


if __name__ == "__main__":
    main()
