#!/usr/bin/env bash
# The library exports what the releases' lists hold, all that the headers declare, and nothing else.
set -euo pipefail
cd "$(dirname "$0")"

exported=$(nm --dynamic --defined-only --format=just-symbols "$1" | sort)
diff <(sort ./*/symbols.txt) - <<<"$exported"
cat ../../include/ck_jit/*.h | tr '\n' ' ' | grep -oP 'CK_JIT_API [\w *]+?\Kck_jit_\w+(?=\()' | sort |
  diff - <(echo "$exported")
