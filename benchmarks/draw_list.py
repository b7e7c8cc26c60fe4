#!/usr/bin/env python3
"""Prints a random list of GEMMs, of the sizes and kinds that programs ask for.

Powers of two flatter a library, and so does a list that it was tuned on: report a fresh seed.
"""

import argparse
import csv
import random
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields


@dataclass
class Product:
    m: int | str
    n: int | str
    k: int | str
    dtype: str = "bf16"
    layout: str = "rcr"
    batch: int = 1
    fixed: str = ""


def at_launch(size: int) -> str:
    """A size that is not compiled in."""
    return f"{size} in 0.."


class Dice(random.Random):
    def between(self, low: int, high: int, multiple: int = 1) -> int:
        """Each doubling of the size is as likely as the next."""
        size = low * (high / low) ** self.random()
        return max(1, round(size / multiple)) * multiple

    def weights(self) -> tuple[int, int]:
        """The n and k of a transformer's linear layer."""
        width = self.between(1024, 8192, 128)
        # Keys and values, the output of attention (twice), QKV, and the usual feed-forward sizes.
        ratio = self.choice((0.25, 1, 1, 1.5, 2.7, 3.5, 4, 5.4))
        inner = 64 * round(width * ratio / 64)
        widens = self.random() < 0.6
        return (inner, width) if widens else (width, inner)


def linear(fewest: int, most: int) -> Callable[[Dice], Product]:
    return lambda dice: Product(dice.between(fewest, most), *dice.weights())


def gradient(dice: Dice) -> Product:
    """Of a layer's input, or of its weights, which sums over the tokens."""
    tokens = dice.between(1024, 12288)
    outputs, inputs = dice.weights()
    of_input = Product(tokens, inputs, outputs, layout="rrr")
    of_weights = Product(outputs, inputs, at_launch(tokens), layout="crr", fixed="m")
    return dice.choice((of_input, of_weights))


def batched(dice: Dice) -> Product:
    """Attention's two products, or many small squares."""
    kind = dice.choice(("scores", "values", "squares"))
    if kind == "squares":
        m = n = k = dice.between(8, 96, 8)
    else:
        context, head = dice.between(64, 2048, 8), dice.choice((64, 80, 128))
        m = dice.choice((1, dice.between(8, context, 8), context))
        n, k = (context, head) if kind == "scores" else (head, context)
    members = dice.between(4_000_000, 60_000_000) // (m * k + k * n + m * n)
    return Product(
        at_launch(m),
        at_launch(n),
        at_launch(k),
        layout="rcr" if kind == "scores" else "rrr",
        batch=min(max(members, 4), 16384),
    )


def skinny(dice: Dice) -> Product:
    """The two halves of a low-rank adapter, or a small layer over very many points."""
    width, rank = dice.between(768, 8192, 128), dice.between(8, 256, 8)
    down = Product(dice.between(512, 32768), rank, width)
    up = Product(dice.between(512, 16384), width, rank)
    points = Product(
        dice.between(50_000, 1_000_000), dice.between(16, 128, 8), dice.between(16, 128, 8)
    )
    return dice.choice((down, up, points))


def deep(dice: Dice) -> Product:
    """The gradient of a small layer's weights, over a long batch."""
    m, n = dice.between(64, 1024, 8), dice.between(64, 1024, 8)
    return Product(m, n, at_launch(dice.between(8192, 131072)), layout="crr", fixed="m")


def blas(dice: Dice) -> Product:
    """A call of which nothing is known beforehand."""
    m, n, k = (at_launch(dice.between(32, 8192, 8)) for _ in "mnk")
    return Product(m, n, k, "f16", dice.choice(("rcr", "rrr", "crr")))


def ragged(dice: Dice) -> Product:
    """A layer whose n or k is no multiple of 8."""
    sizes = list(dice.weights())
    sizes[dice.randrange(2)] += dice.between(1, 7)
    return Product(dice.between(8, 4096), sizes[0], sizes[1])


def wide(dtype: str) -> Callable[[Dice], Product]:
    def draw(dice: Dice) -> Product:
        m, n, k = (dice.between(128, 4096, 8) for _ in "mnk")
        return Product(m, n, k, dtype, dice.choice(("rcr", "rrr")))

    return draw


LABELS = {
    "decode": linear(1, 128),
    "mid": linear(129, 2047),
    "large": linear(2048, 12288),
    "training": gradient,
    "batched": batched,
    "skinny": skinny,
    "deep": deep,
    "blas": blas,
    "ragged": ragged,
    "f32": wide("f32"),
    "f64": wide("f64"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed", type=int)
    parser.add_argument("--rows", type=int, default=36, help="of each label (default: 36)")
    parser.add_argument("--labels", nargs="+", choices=LABELS, default=list(LABELS))
    options = parser.parse_args()

    columns = ["label", *(field.name for field in fields(Product))]
    table = csv.DictWriter(sys.stdout, columns, lineterminator="\n")
    table.writeheader()
    for label in options.labels:
        dice = Dice(f"{label} {options.seed}")  # so a label's rows do not depend on the others
        for _ in range(options.rows):
            table.writerow({"label": label, **asdict(LABELS[label](dice))})


if __name__ == "__main__":
    main()
