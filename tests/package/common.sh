# shellcheck shell=bash
# What these tests share. Sourcing it moves to an empty folder, which is removed at the end.
set -euo pipefail
: "${SOURCE:?}" "${BUILD:?}" "${VERSION:?}"

work=$(realpath "$(mktemp -d)")
trap 'rm -rf "$work"' EXIT
trap 'echo "${BASH_SOURCE[0]}:$LINENO: failed: $BASH_COMMAND" >&2' ERR
set -o errtrace
cd "$work"

unset "${!CK_JIT_@}" DESTDIR
export CK_JIT_CACHE=off
[[ -n ${ROCM_PATH:-} || -z ${DEFAULT_ROCM:-} ]] || export ROCM_PATH=$DEFAULT_ROCM
# ck_jit itself is built unoptimised here, to save time, unless its objects are at hand.
export CMAKE_BUILD_TYPE=None CMAKE_BUILD_PARALLEL_LEVEL=2
! command -v ninja >/dev/null || export CMAKE_GENERATOR=Ninja

skip() {
  echo "skipped: $*"
  exit 77
}

need() {
  local program
  for program in "$@"; do command -v "$program" >/dev/null || skip "there is no $program"; done
}

# The path of a platform's compiler, as ck_jit finds it, or nothing.
compiler_of() { "$BUILD/bin/ck-jit" info | sed -n "/^compilers/,/^devices/s|^  $1 *\(/.*\)|\1|p"; }

need_compiler_of() { [[ -n $(compiler_of "$1") ]] || skip "ck_jit finds no compiler for $1"; }

# Sets CC and CXX for gcc or clang.
use_compiler() {
  CC=gcc CXX=g++
  if [[ $1 == clang ]]; then
    CXX=$(compiler_of sim)
    CC=${CXX/clang++/clang}
  fi
  need "${CC:-clang}" "$CXX"
  export CC CXX
}

# Lets a build in $1/build, of a copy of the source in $1, take the main build's objects from ccache.
reuse_objects() {
  [[ -n ${MAIN_CXX:-} && $CMAKE_CXX_COMPILER_LAUNCHER == ccache ]] || return 0
  CCACHE_DIR=$(ccache --get-config cache_dir) # before a test moves HOME
  export CCACHE_DIR CCACHE_BASEDIR=$1 CMAKE_BUILD_TYPE=Release CXX=$MAIN_CXX
}

# example PAGE HEADING [N] prints the Nth block of code under that heading.
example() {
  awk -v heading="$2" -v wanted="${3:-1}" '
    /^```/ { inside = !inside; count += inside && here; next }
    inside { if (here && count == wanted) { print; found = 1 } next }
    /^#/ { sub(/^#+ /, ""); here = $0 == heading }
    END { if (!found) { print FILENAME " has no example under " heading > "/dev/stderr"; exit 1 } }
  ' "$SOURCE/docs/$1.md"
}

run_example() {
  local script
  script=$(example "$@")
  bash -euxo pipefail -c "$script"
}

# fails_with TEXT COMMAND...
fails_with() {
  local output
  if output=$("${@:2}" 2>&1); then
    echo "This should have failed: ${*:2}" >&2
    return 1
  fi
  # CMake wraps its messages.
  tr -s ' \n' ' ' <<<"$output" | grep -F -- "$1" >/dev/null || { echo "$output" >&2 && return 1; }
}

# Installs the main build, and moves it to $work/prefix.
install_and_move() {
  cmake --install "$BUILD" --prefix "$work/first" >/dev/null
  mv "$work/first" "$work/prefix"
  export CMAKE_PREFIX_PATH=$work/prefix
}

# write_project FOLDER HEADING LANGUAGE: an example project of the install page, in C99 or in C++.
write_project() {
  mkdir -p "$1"
  cp "$SOURCE"/tests/package/consumer/main.* "$1"
  example install "$2" >"$1/CMakeLists.txt"
  [[ $3 == c++ ]] || sed -i 's/ CXX)/ C)\nset(CMAKE_C_STANDARD 99)/; s/main\.cpp/main.c/' "$1/CMakeLists.txt"
}
