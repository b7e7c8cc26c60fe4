"""Release 0.2's programs keep their flags, and its problems keep their text."""

import json
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROGRAMS = Path(sys.argv[1]).resolve()


def output(program, *arguments, **settings):
    return subprocess.check_output([PROGRAMS / program, *arguments], text=True, **settings)


for line in (HERE / "flags.txt").read_text().splitlines():
    command, flags = map(str.split, line.split(": "))
    lost = set(flags) - set(output(command[0], "--complete", *command[1:], "-").split())
    assert not lost, f"{command} has lost {lost}"

for problem in (HERE / "problems.txt").read_text().splitlines():
    row = json.dumps(dict(field.split("=", 1) for field in problem.split("; ")))
    found = output("ck-jit-warm", "--arch=gfx942", "--dry-run", "--json", "-", input=row)
    assert {x["problem"] for x in json.loads(found)["list"]} == {problem}, problem
