"""A script written against release 0.1's programs: their flags, variables, JSON and exit statuses."""

import csv
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROGRAMS = Path(sys.argv[1]).resolve()
ENVIRONMENT = {k: v for k, v in os.environ.items() if not k.startswith("CK_JIT_")}
ENVIRONMENT |= {"CK_JIT_CACHE": "own.db", "CK_JIT_DEVICE": "sim:gfx942"}

PROBLEM = "-m 4 -n 32 -k 128 --dtype f16 --layout rcr"
COLUMNS = "label m n k dtype layout details "
DEVICE = "model target compute_units"


def run(command, status=0, **variables):
    program, *arguments = command.split() if isinstance(command, str) else command
    result = subprocess.run(
        [PROGRAMS / program, *arguments],
        env=ENVIRONMENT | variables,
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == status, f"{command}: {result.returncode}\n{result.stderr}"
    return result.stdout


def has(record, keys):
    assert not set(keys.split()) - record.keys(), f"{record} lacks some of: {keys}"
    return record


def ask(command, keys, status=0, **variables):
    return has(json.loads(run(f"{command} --json", status, **variables)), keys)


def info():
    found = ask("ck-jit info --device sim:gfx90a", "ck_jit rocm compilers devices caches")
    has(found["ck_jit"], "version generator")
    has(found["rocm"], "found origin hip hiprtc comgr searched")
    has(found["caches"], "writable system")
    has(has(found["devices"], "platform count list")["list"][0], DEVICE)
    assert found["ck_jit"]["version"] in run("ck-jit --version") and run("ck-jit-warm --version")
    compilers = has(found["compilers"], "hip cuda sim helper")
    if not compilers["hip"] or not compilers["sim"]:
        print("skipped: this needs ROCm's compiler and clang")
        sys.exit(77)


def variables():
    values = {
        "CK_JIT_CACHE": ["off", "folder/"],
        "CK_JIT_SYSTEM_CACHE": ["off", "a.db:b.db"],
        "CK_JIT_CACHE_SIZE": ["4096", "500M", "1.5GiB"],
        "CK_JIT_DEVICE": ["hip", "cuda", "sim:gfx942/80"],
        "CK_JIT_ON_MISS": ["compile", "background", "generic", "fail"],
        "CK_JIT_RECORD": ["seen.jsonl"],
        "CK_JIT_LOG": ["off", "warning", "info", "debug", "0", "1"],
        "CK_JIT_HELPER": ["helper"],
        "CK_JIT_LOCK_TIMEOUT": ["0.5"],
        "CK_JIT_COMPILE_TIMEOUT": ["60"],
        "CK_JIT_MAX_KERNELS": ["100"],
        "ROCM_PATH": ["/nowhere"],
    }
    for name, choices in values.items():
        for value in choices:
            assert ask("ck-jit info", "environment", **{name: value})["environment"][name] == value
    run("ck-jit info", 2, CK_JIT_ON_MISS="perhaps")


def lists():
    """Each field means the same as a column, a key of JSON and a flag."""

    def problems(*arguments):
        warm = ["ck-jit-warm", "--arch=gfx942", "--dry-run", "--json", *arguments]
        return {row["problem"] for row in json.loads(run(warm))["list"]}

    table = csv.DictReader((HERE / "list.csv").read_text().splitlines())
    rows = [{k: v for k, v in row.items() if v} for row in table]
    Path("list.json").write_text(json.dumps({"problems": rows}))
    expected = set((HERE / "problems.txt").read_text().splitlines())
    assert problems(HERE / "list.csv") == problems("list.json") == expected
    assert problems(HERE / "record.jsonl") == {"m=4; n=32; k=128; dtype=f16; layout=rcr"}
    for dash in "-", "_":
        for row in rows:
            fields = [(k.replace("_", dash), v) for k, v in row.items() if k != "label"]
            flags = [f"-{k}{v}" if len(k) == 1 else f"--{k}={v}" for k, v in fields]
            assert problems(*flags) <= expected
    model = HERE.parents[2] / "examples/llama3-8b"
    assert problems("--tokens=1..8", "--tp=2", "--training", model)
    assert problems("--dynamic", *PROBLEM.split())


def warm():
    keys = "problems kernels compiled cached failed missing skipped cache seconds list"
    command = f"ck-jit-warm --arch gfx942,gfx1100 --cache k.db --generic {PROBLEM}"
    has(ask(f"{command} --check", keys, 1)["list"][0], "state arch kernel problem")
    assert ask(f"{command} --shard 0/2 -j 1", keys)["compiled"] == 1
    assert ask(f"{command} --jobs 2", keys)["cached"] == 1
    run(f"{command} --check")
    run(f"{command} --arch gfx", 2)


def cache():
    entry = "arch kind state bytes used name device problem generator options compiler"
    has(ask("ck-jit cache ls k.db --arch gfx942", "entries")["entries"][0], entry)
    totals = (
        "path format bytes code_bytes problems entries compiled warmed tuned stale damaged archs"
    )
    assert ask("ck-jit cache stats --cache k.db", totals)["warmed"] == 2
    assert ask("ck-jit cache check k.db --repair", "path ok entries stale damaged faults repaired")
    moved = "path copied present damaged bytes"
    assert ask("ck-jit cache export k.db --arch gfx942 --output a.db", moved)["copied"] == 1
    assert ask("ck-jit cache export k.db -o b.db", moved)["copied"] == 2
    for flag in "--cache", "--output", "-o":
        ask(f"ck-jit cache merge {flag} all.db a.db b.db", moved)
    pruned = "path removed entries bytes"
    ask("ck-jit cache prune all.db --dry-run --max-size 500M --unused-days 30", pruned)
    assert ask("ck-jit cache prune all.db --all --arch gfx942", pruned)["removed"] == 1


def commands():
    figures = "arch tile kernel vgprs agprs sgprs lds_bytes scratch_bytes spills code_bytes "
    figures += "compile_seconds instruction splits fill partial_traffic loop_matrix loop_other "
    figures += "other_per_mflop bank_conflicts line_use"
    inspect = f"ck-jit inspect --arch gfx942 {PROBLEM}"
    has(ask(f"{inspect} --traffic --output k.co", "kernels")["kernels"][0], COLUMNS + figures)
    assert "v_mfma" in run(f"{inspect} --generic --source --disassembly --asm -o k.co")

    verify = f"ck-jit verify --device sim:gfx942 --seed 3 --quick {PROBLEM}"
    verified = ask(verify, "version device problems failed results")
    has(verified["device"], DEVICE)
    has(verified["results"][0], COLUMNS + "ok launches checked worst fault")

    tune = f"ck-jit tune --device sim:gfx942 --cache own.db --budget 0.01 {PROBLEM}"
    tuned = ask(tune, "device speedup failed results")["results"][0]
    has(tuned, COLUMNS + "timed_at tried untuned_us tuned_us speedup tile stored candidates")
    has(tuned["candidates"][0], "tile us")

    bench = f"ck-jit bench --device sim:gfx942 {PROBLEM} --peer rocblas --peer-choices 0 --rounds 1"
    timed = ask(f"{bench} --candidates 1 --tflops 1 --bandwidth 1 --tuned", "device peer results")
    has(timed["device"], DEVICE)
    shares = "of_floor speedup over_best_peer of_best_candidate "
    has(timed["results"][0], COLUMNS + shares + "us tflops peer_us tile right remark")
    has(timed["labels"][0], shares + "label problems compared lowest_speedup")


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    for step in info, variables, lists, warm, cache, commands:
        step()
