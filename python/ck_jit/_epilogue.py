"""The little that tensors' shapes need of an epilogue. The library parses it, and finds faults."""

import re
from functools import lru_cache
from typing import NamedTuple

_NAME = re.compile(
    r"(?<![\w.])(?P<save>save\s*\(\s*)?(?P<name>[A-Za-z_]\w*)\s*(?:(?P<call>\()|\[(?P<axes>[^]]*)])?"
)
_GATED = {"gate", "up", "swiglu", "geglu"}


class Epilogue(NamedTuple):
    axes: dict[str, str]  # each operand's: "", "m", "n" or "mn"
    saved: set[str]
    gated: bool


@lru_cache(maxsize=256)
def scan(text: str) -> Epilogue:
    uses = [use for use in _NAME.finditer(text) if not use["call"]]
    return Epilogue(
        axes={
            use["name"]: "".join(axis for axis in "mn" if axis in (use["axes"] or ""))
            for use in uses
            if use["name"] not in {"acc", *_GATED}
        },
        saved={use["name"] for use in uses if use["save"]},
        gated=any(use["name"] in _GATED for use in uses),
    )
