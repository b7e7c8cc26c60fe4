"""Times convolutions beside PyTorch's, which are cuDNN's after its own search, on one GPU.

    python conv.py build/lib/libck_jit.so conv.csv --output times.csv

Each row is timed in both layouts and all three passes, unless it has a `channels_last` or an `op`
other than conv. PyTorch's time includes any change of layout that it makes. Depthwise layers with
channels first go to its own kernel, as they do for its users.
"""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable
from functools import partial

import torch
from harness import DTYPES, Fields, Ours, Row, Tensors, copies_of, difference, microseconds, run

# Each pass's names for x, w and y, and which of those it writes.
PASSES = {
    "conv": (("x", "w", "y"), 2),
    "conv_input_grad": (("dx", "w", "dy"), 0),
    "conv_weight_grad": (("x", "dw", "dy"), 1),
}


class Case:
    def __init__(self, row: Fields) -> None:
        self.row = row
        self.names, self.written = PASSES[row["op"]]
        self.size, self.kernel, self.stride, self.padding, self.dilation = (
            [int(x) for x in row[name].split("x")]
            for name in ("size", "kernel", "stride", "padding", "dilation")
        )
        self.batch, inputs, outputs, self.groups = (
            int(row[name]) for name in ("batch", "in_channels", "out_channels", "groups")
        )
        axes = zip(self.size, self.kernel, self.stride, self.padding, self.dilation, strict=True)
        y = [(n + 2 * p - d * (k - 1) - 1) // s + 1 for n, k, s, p, d in axes]
        self.shapes = (
            (self.batch, inputs, *self.size),
            (outputs, inputs // self.groups, *self.kernel),
            (self.batch, outputs, *y),
        )

    def random(self, shape: tuple[int, ...]) -> torch.Tensor:
        x = torch.randn(shape, dtype=DTYPES[self.row["dtype"]], device="cuda")
        is_last = self.row["channels_last"] == "true"
        return x.movedim(1, -1).contiguous().movedim(-1, 1) if is_last else x

    def tensors(self) -> Tensors:
        return {name: self.random(x) for name, x in zip(self.names, self.shapes, strict=True)}

    def flop(self) -> int:
        return 2 * math.prod(self.shapes[2]) * math.prod(self.shapes[1][1:])

    def peer(self, t: Tensors) -> torch.Tensor:
        # PyTorch has channels last only from 2-D on, so one row stands for 1-D.
        lifted = len(self.size) == 1
        x, w, y = (t[name].unsqueeze(2) if lifted else t[name] for name in self.names)
        settings = ((1, self.stride), (0, self.padding), (1, self.dilation))
        geometry = (*([one] * lifted + own for one, own in settings), False, [0] * (x.ndim - 2))
        aten = torch.ops.aten
        if self.written == 2:
            result = aten.convolution(x, w, None, *geometry, self.groups)
        else:
            mask = [i == self.written for i in range(3)]
            results = aten.convolution_backward(y, x, w, None, *geometry, self.groups, mask)
            result = results[self.written]
        return result.squeeze(2) if lifted else result


def expand(row: Fields) -> list[Fields]:
    layouts = [row["channels_last"]] if "channels_last" in row else ["true", "false"]
    passes = list(PASSES) if row["op"] == "conv" and "channels_last" not in row else [row["op"]]
    return [row | {"op": op, "channels_last": x} for op in passes for x in layouts]


def prepare(library: str, row: Fields) -> Callable[[], Row]:
    case = Case(row)
    ours = Ours(library, {k: v for k, v in row.items() if k not in ("label", "model")})
    ours(case.tensors())
    torch.cuda.empty_cache()

    def measure() -> Row:
        torch.backends.cudnn.benchmark = True  # its search needs the GPU to itself
        t = case.tensors()
        ours(t)
        error = difference(t[case.names[case.written]], case.peer(t))
        copies = copies_of(t, 1)
        contenders: dict[str, Callable[[Tensors], object]] = {"ck_jit": ours, "pytorch": case.peer}
        times = microseconds(
            {name: [partial(f, x) for x in copies] for name, f in contenders.items()}, 3
        )
        rates = {"tflops": case.flop() / 1e6, "gb_per_s": sum(x.nbytes for x in t.values()) / 1e3}
        rates = {name: round(x / times["ck_jit"]) for name, x in rates.items()}
        return {**row, "difference": error, **rates, **times}

    return measure


def summarise(results: list[Row]) -> None:
    ratios: dict[tuple[str, str], list[float]] = defaultdict(list)
    for row in results:
        layout = "channels last" if row["channels_last"] == "true" else "channels first"
        kind = "depthwise" if row["label"] == "depthwise" else layout
        ratios[row["op"], kind].append(row["pytorch"] / row["ck_jit"])
    print("PyTorch's time over ours: rows, geometric mean, lowest")
    for (op, kind), own in sorted(ratios.items()):
        print(
            f"{op:16} {kind:14} {len(own):3} {statistics.geometric_mean(own):6.3f} {min(own):6.3f}"
        )


if __name__ == "__main__":
    summarise(run(__doc__, prepare, expand))
