# shellcheck shell=bash
# What tools/quickstart, tools/test and .ci/run share. Sourcing it moves to the top of the project.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit 1

say() { printf '\n== %s\n' "$*"; }

die() {
  printf '%s\n' "$*" >&2
  exit 1
}

# Installs those of these Debian packages that are missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This system has no apt-get, so it must have its own equivalents of: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  say "Installing ${missing[*]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "There is no sudo. As root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  "${as_root[@]}" apt-get update -qq || echo "Going on with the package lists that there are." >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Installs what the library and its tools need, and any further packages.
install_dependencies() {
  install_packages g++ cmake make ninja-build pkg-config libboost-context-dev libcli11-dev \
    libcsv-dev libfmt-dev libsqlite3-dev libxxhash-dev libyaml-dev libzstd-dev nlohmann-json3-dev "$@"
  # sim's compiler. Debian 12 has the newer one only among its security updates.
  local version=22
  apt-cache show clang-22 >/dev/null 2>&1 || version=19
  install_packages "clang-$version"
}

find_conda() { command -v micromamba mamba conda | head -n 1 || true; }

install_rocm() {
  say "No ROCm was found: installing 6.3.3 from conda-forge into .deps/rocm"
  rm -rf .deps/rocm
  "$(find_conda)" create --yes --quiet --prefix "$PWD/.deps/rocm" --override-channels \
    --channel conda-forge hip-runtime-amd=6.3.3 rocm-comgr=6.3.3 >/dev/null
  touch .deps/rocm/.complete
}

has_rocm() { [[ $(build/bin/ck-jit info --json) == *'"found": true'* ]]; }

rocm_advice() {
  echo "No ROCm was found. Install ROCm 5.7 or newer and set ROCM_PATH, or install micromamba, mamba or
conda, with which this script fetches ROCm's compiler from conda-forge."
}

# Makes .deps/python, with which the module is built, tested and linted.
install_python() {
  local conda requirements=tests/python/requirements.txt
  ! cmp -s $requirements .deps/python/requirements.txt || return 0
  say "Installing Python's test packages into .deps/python"
  rm -rf .deps/python
  conda=$(find_conda)
  if [[ -n $conda ]]; then
    # PyPI's PyTorch comes with gigabytes of CUDA, and this one does not.
    "$conda" create --yes --quiet --prefix "$PWD/.deps/python" --override-channels \
      --channel conda-forge python=3.12 pip "py$(grep ^torch== $requirements)=cpu_generic*" >/dev/null
  else
    install_packages python3-dev python3-venv
    python3 -m venv .deps/python
  fi
  PIP_ROOT_USER_ACTION=ignore .deps/python/bin/python -m pip install --quiet -r $requirements
  cp $requirements .deps/python
}

# The ROCm that was named or fetched becomes the build's default, so its programs need no variable.
configure_and_build() {
  local rocm=()
  [[ ! -e .deps/rocm/.complete ]] || rocm=("-DCK_JIT_DEFAULT_ROCM=$PWD/.deps/rocm")
  [[ -z ${ROCM_PATH:-} ]] || rocm=("-DCK_JIT_DEFAULT_ROCM=$ROCM_PATH")
  CMAKE_GENERATOR=Ninja cmake -B build --log-level=WARNING "${rocm[@]}" "$@"
  cmake --build build --parallel "$(nproc)"
}

# Builds into build/ with these CMake options. If the product then finds no ROCm, conda fetches one.
build() {
  say "Building"
  configure_and_build "$@"
  ! has_rocm || return 0
  [[ -z ${ROCM_PATH:-} ]] || die "ROCM_PATH is $ROCM_PATH, which has no hipRTC. Mend it or unset it."
  [[ -n $(find_conda) ]] || return 0
  install_rocm
  configure_and_build "$@"
}
