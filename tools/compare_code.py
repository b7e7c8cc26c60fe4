#!/usr/bin/env python3
"""Checks that two builds of ck-jit give the same machine code, as they must after a refactoring.

Each row of the list is compiled for each target, with and without --generic, and each kernel of
the new build is compared with the old one's of the same name. On NVIDIA targets a row must have
one kernel, so its sizes are fixed or ranges of one value.
"""

import argparse
import difflib
import hashlib
import json
import re
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

SPREAD = Path(__file__).resolve().parent.parent / "benchmarks" / "spread.csv"

Kernels = dict[str, list[str]]  # resources and instructions, by name


def nvidia_code(code: bytes) -> list[str]:
    """The kernels alone: NVRTC also lists the templates' constants, whose names may change."""
    if not code.startswith(b"\x7fELF"):
        entries = re.findall(r"^\.visible \.entry .*?^}", code.decode(), re.DOTALL | re.MULTILINE)
        return "\n".join(entries).splitlines()
    table, size, count, names = struct.unpack_from("<40xQ10xHHH", code)
    sections = [struct.unpack_from("<I20xQQ", code, table + i * size) for i in range(count)]
    lines = []
    for name_at, start, length in sections:
        name = code[sections[names][1] + name_at :].split(b"\0", 1)[0].decode()
        if name.startswith(".text."):
            lines += [name] + [code[at : at + 16].hex() for at in range(start, start + length, 16)]
    return lines


def machine_code(program: Path, target: str, table: str, generic: bool) -> Kernels:
    with tempfile.TemporaryDirectory() as folder:
        code = Path(folder, "code")
        command = [str(program), "inspect", "--json", "--arch", target]
        command += ["--asm"] if target.startswith("gfx") else ["--output", str(code)]
        command += ["--generic", "-"] if generic else ["-"]
        done = subprocess.run(command, input=table, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            sys.exit(f"{' '.join(command)} failed on\n{table}{done.stderr}")
        saved = nvidia_code(code.read_bytes()) if code.exists() else []
    return {
        kernel["kernel"]: [f"{key} {kernel[key]}" for key in ("vgprs", "sgprs", "lds_bytes")]
        + (saved or kernel["disassembly"].splitlines())
        for kernel in json.loads(done.stdout)["kernels"]
    }


def kept_code(folder: Path, program: Path, target: str, table: str, generic: bool) -> Kernels:
    key = repr((program.resolve(), program.stat().st_mtime_ns, target, table, generic))
    path = folder / hashlib.sha256(key.encode()).hexdigest()
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(machine_code(program, target, table, generic)))
    return dict(json.loads(path.read_text()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", type=Path, help="one build's ck-jit")
    parser.add_argument("new", type=Path, help="the other's")
    parser.add_argument("--arch", nargs="+", default=["gfx942", "gfx1100", "sm_90"])
    parser.add_argument("--list", type=Path, default=SPREAD, help="a CSV list of problems")
    parser.add_argument("--first", type=int, help="take only so many rows")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the old build's results")
    parser.add_argument("--diff", action="store_true", help="print the lines that differ")
    options = parser.parse_args()

    header, *rows = options.list.read_text().splitlines()
    cases = [
        (target, row, generic)
        for target in options.arch
        for row in rows[: options.first]
        for generic in (False, True)
    ]
    compared = differing = 0
    for target, row, generic in cases:
        case = (target, f"{header}\n{row}\n", generic)
        if options.keep:
            old = kept_code(options.keep, options.old, *case)
        else:
            old = machine_code(options.old, *case)
        for name, new in machine_code(options.new, *case).items():
            compared += 1
            if old.get(name) != new:
                differing += 1
                print("differs:" if name in old else "is new:", target, name, flush=True)
                if options.diff and name in old:
                    print(*difflib.unified_diff(old[name], new, lineterm=""), sep="\n")
    print(f"{compared - differing} of {compared} kernels are identical")
    return 1 if differing or not compared else 0


if __name__ == "__main__":
    sys.exit(main())
