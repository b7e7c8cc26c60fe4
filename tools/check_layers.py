"""Checks that each folder includes only those below it, and that shared code names no operation."""

import re
import subprocess
import sys
from pathlib import Path

# Each may use those after it. OP is any operation's own folder.
LAYERS = [
    "tools",
    "src/api",
    "src/ops",
    "src/run",
    "src/check",
    "src/service",
    "src/compiler",
    "src/platform",
    "codegen/OP",
    "codegen/common",
    "templates/OP",
    "templates/tile",
    "templates/arch",
]
# The folders of codegen/ and templates/ that are no operation's.
SHARED = {"common", "tile", "arch"}
MAY_USE = {"conv": {"gemm"}, "moe": {"gemm"}}
KNOW_OPERATIONS = {"tools", "src/ops", "codegen/OP", "templates/OP"}


def place_of(path: str) -> tuple[str | None, str | None]:
    """The layer and the operation of a file."""
    top, folder, *rest = [*path.split("/"), ""]
    if top in ("codegen", "templates") and folder not in SHARED:
        return f"{top}/OP", folder
    layer = next((x for x in LAYERS if path.startswith(f"{x}/")), None)
    return layer, rest[0] if layer == "src/ops" and len(rest) > 2 else None


def fault_in(path: str, included: str) -> str | None:
    (layer, operation), (its_layer, its_operation) = place_of(path), place_of(included)
    if layer and its_layer and LAYERS.index(its_layer) < LAYERS.index(layer):
        return "which lies above it"
    if its_operation and layer not in KNOW_OPERATIONS:
        return "but shared code may name no operation"
    if (
        operation
        and its_operation
        and its_operation not in {operation, *MAY_USE.get(operation, ())}
    ):
        return "which is another operation's"
    return None


def main() -> None:
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "--"]
    folders = ["blas", "cache", "codegen", "src", "templates", "tools"]
    files = subprocess.check_output([*listing, *(f"{x}/*.?pp" for x in folders)], text=True)
    faults = [
        f"{path} includes {included}, {fault}"
        for path in files.splitlines()
        for included in re.findall(r'^#include "(.+)"', Path(path).read_text(), re.MULTILINE)
        if (fault := fault_in(path, included))
    ]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
