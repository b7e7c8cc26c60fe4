"""Runs the examples of one page of the manual, taken from the page itself, and checks its links.

c, cpp, diff   compiled with the names of scene.h around them, and run on the mock HIP
sh             run in a folder of small stand-ins for the files that they name
csv, json, log read by ck-jit-warm
text           output, which is not run
"""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
TOP = HERE.parent.parent
SKIPPED = 77

# The commands that cannot run here. Their syntax, their paths and ck_jit's flags are checked.
NOT_RUN = {
    "what CI itself runs": r"^tools/|^cmake |^build/bin/\w+_tests|^CK_JIT_TEST_DEVICE=",
    "installs into the system": r"(^|&& )(sudo|apt|spack|ebuild|emerge|pip|python3? -m pip) ",
    "a measurement on a GPU": r"benchmarks/|ck-jit-benchmark|ck-jit-host-cost",
    "the whole suite, which tools/test --all runs": r"^ck-jit verify >",
}


class Block(NamedTuple):
    language: str
    heading: str
    line: int
    text: str


def read_page(page):
    """The blocks of code, the headings, and the text outside the blocks."""
    blocks, headings, prose, start = [], [""], [], None
    lines = page.read_text().splitlines()
    for number, line in enumerate(lines):
        if line.startswith("```") and start is None:
            start = number + 1
        elif line.startswith("```"):
            text = "\n".join(lines[start:number]) + "\n"
            blocks.append(Block(lines[start - 1][3:], headings[-1], start + 1, text))
            start = None
        elif start is None:
            prose.append(line)
            if line.startswith("#"):
                headings.append(line.lstrip("# "))
    return blocks, headings, "\n".join(prose)


def check_links(page, prose):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), f"{page}: the link {link} leads nowhere"
        if anchor:
            anchors = [re.sub(r"[^\w -]", "", h).lower() for h in read_page(target)[1]]
            assert anchor in [a.replace(" ", "-") for a in anchors], f"{page}: {link} is no heading"


def is_run_elsewhere(page, block):
    """tests/package takes its blocks by page and heading."""
    scripts = "".join(path.read_text() for path in (TOP / "tests/package").glob("*.sh"))
    taker = rf"(example {page.stem}|write_project \S+) \"?{re.escape(block.heading)}\b"
    return block.language == "python" or page.stem == "python" or re.search(taker, scripts)


def side(diff, sign):
    return "".join(line[1:] for line in diff.splitlines(True) if line[0] in " " + sign)


class Scene:
    """The folder that a page's examples run in."""

    def __init__(self, folder, options):
        self.folder, self.options, self.page = folder, options, options.page
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith("CK_JIT_")} | {
            "PATH": f"{options.build}/bin:{os.environ['PATH']}",
            "CK_JIT_CACHE": str(folder / "own.db"),
            "OMPI_ALLOW_RUN_AS_ROOT": "1",
            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
            "OMPI_MCA_rmaps_base_oversubscribe": "1",
        }
        shutil.copytree(HERE / "files", folder, dirs_exist_ok=True)
        (folder / "build").symlink_to(options.build)
        self.flags = [f"-I{TOP}/include", f"-I{HERE}", "-Wall", "-Werror", "-Wno-unused"]
        self.has_hipblas = Path(options.hipblas).is_dir()
        if self.has_hipblas:
            self.flags += ["-DHAS_HIPBLAS", "-idirafter", options.hipblas]

    def run(self, *command):
        print("+", *command, flush=True)
        return subprocess.run(
            command, cwd=self.folder, env=self.environment, check=True, stdout=subprocess.PIPE
        ).stdout.decode()

    def compile(self, source, program):
        is_c = source.suffix == ".c"
        compiler = [self.options.cc, "-std=c99"] if is_c else [self.options.cxx, "-std=c++17"]
        mock, library = Path(self.options.mock_hip), f"{self.options.build}/lib"
        link = [f"-L{library}", "-lck_jit", "-Wl,--no-as-needed", mock]
        link += [f"-Wl,-rpath,{library}:{mock.parent}", "-o", program]
        self.run(*compiler, *self.flags, source, *(link if program else ["-fsyntax-only"]))

    def write_program(self, blocks, suffix):
        source = self.folder / f"examples.{suffix}"
        examples = [
            f'BEGIN_EXAMPLE\n#line {block.line} "{self.page}"\n'
            + re.sub(r"#include <ck_jit/ck_jit\.h(pp)?>", "", block.text)
            + "END_EXAMPLE\n"
            for block in blocks
        ]
        source.write_text('#include "scene.h"\nint main(void) {\n' + "".join(examples) + "}\n")
        return source

    def run_code(self, blocks):
        diffs = [block for block in blocks if block.language == "diff"]
        if diffs and self.has_hipblas:
            before = [block._replace(text=side(block.text, "-")) for block in diffs]
            self.compile(self.write_program(before, "c"), None)
        after = [block._replace(text=side(block.text, "+")) for block in diffs]
        for suffix, more in ("c", after), ("cpp", []):
            if chosen := [block for block in blocks if block.language == suffix] + more:
                self.compile(self.write_program(chosen, suffix), "program")
                self.run("./program")

    def check_command(self, command):
        self.run("bash", "-nc", command)
        for stage in command.split("|"):
            words = shlex.split(stage, comments=True)
            for word in words:
                if re.match(r"(tools|benchmarks|packaging|examples)/", word):
                    assert (TOP / word).exists(), f"{self.page}: there is no {word}"
            if words and Path(words[0]).name in ("ck-jit", "ck-jit-warm"):
                usage = self.run(*words[: 1 + words[0].endswith("ck-jit")], "--help")
                for flag in (word for word in words if word.startswith("--")):
                    assert re.search(rf"{flag}(?![\w-])", usage), f"{self.page}: no flag {flag}"

    def run_commands(self, block):
        for command in block.text.replace("\\\n", "").splitlines():
            if any(re.search(pattern, command) for pattern in NOT_RUN.values()):
                self.check_command(command)
                continue
            if re.search(r"\./(app|your-application)", command):
                self.compile(HERE / "app.c", re.search(r"\./([\w-]+)", command)[1])
            if "old.db" in command:
                self.run("ck-jit-warm", "--arch=gfx942", "--generic", "--cache=old.db", "list.csv")
            if command.startswith("mpirun") and not shutil.which("mpirun"):
                skip("there is no mpirun")
            # The mock HIP computes nothing, so what checks or times a product runs on sim.
            device = "sim:gfx942" if command.startswith("ck-jit ") else ""
            self.run("env", f"CK_JIT_DEVICE={device}", "bash", "-euo", "pipefail", "-c", command)

    def read_list(self, block):
        (self.folder / "list").write_text(block.text)
        result = json.loads(self.run("ck-jit-warm", "--arch=gfx942", "--dry-run", "--json", "list"))
        assert result["problems"] > 0 and result["skipped"] == 0, f"{self.page}:{block.line}"

    def run_all(self, blocks):
        compilers = json.loads(self.run("ck-jit", "info", "--json"))["compilers"]
        if not compilers["hip"] or not compilers["sim"]:
            skip("the examples need ROCm's compiler and clang")
        self.run_code(blocks)
        for block in blocks:
            if block.language == "sh":
                self.run_commands(block)
            elif block.language in ("csv", "json", "log"):
                self.read_list(block)
            else:
                known = block.language in ("c", "cpp", "diff", "text")
                assert known, f"{self.page}:{block.line}: nothing runs '{block.language}' blocks"


def skip(reason):
    print("skipped:", reason)
    sys.exit(SKIPPED)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=Path)
    for name in "--build", "--cc", "--cxx", "--mock-hip", "--hipblas":
        parser.add_argument(name, required=True)
    options = parser.parse_args()

    blocks, _, prose = read_page(options.page)
    if blocks := [block for block in blocks if not is_run_elsewhere(options.page, block)]:
        with tempfile.TemporaryDirectory() as folder:
            Scene(Path(folder), options).run_all(blocks)
    check_links(options.page, prose)


if __name__ == "__main__":
    main()
