"""Release 0.2's Python names keep their parameters. A later one may only add some with defaults."""

import inspect
import pkgutil
from pathlib import Path

for line in Path(__file__).with_name("python.txt").read_text().splitlines():
    name, *pinned = line.split()
    found = pkgutil.resolve_name(name)
    if not pinned:
        continue
    signature = inspect.signature(found)
    positional = pinned[: pinned.index("*")] if "*" in pinned else pinned
    names = [x.removesuffix("=") for x in positional]
    assert list(signature.parameters)[: len(names)] == names, name
    signature.bind(*positional, **{x.removesuffix("="): 0 for x in pinned[len(names) + 1 :]})
    signature.bind(**{x: 0 for x in pinned if x != "*" and not x.endswith("=")})
