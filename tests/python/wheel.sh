#!/usr/bin/env bash
# Builds the wheel where there is no PyTorch, installs it, and uses it from outside the checkout.
set -euxo pipefail
version=$1
top=$(realpath "$(dirname "$0")/../..")
work=$(realpath "$(mktemp -d)")
# As deep as the main build, so that ccache sees the same relative paths.
SKBUILD_BUILD_DIR=$(mktemp -d "$top/build-wheel-XXXXXX")
export SKBUILD_BUILD_DIR
trap 'rm -rf "$work" "$SKBUILD_BUILD_DIR"' EXIT
cd "$work"
unset "${!CK_JIT_@}" PYTHONPATH PYTHON

"$top/tools/wheel" dist
rm -r "$SKBUILD_BUILD_DIR" # the wheel must not need it
python3 -m venv env
PATH=$work/env/bin:$PATH
pip install --quiet numpy dist/*.whl
package=$(python -c 'import ck_jit; print(ck_jit.__path__[0])')
[[ -e $package/py.typed && -e $package/_native.pyi ]]

# All that it loads is in the wheel, but for the C and C++ runtimes.
outside=$(ldd "$package"/{*.so,bin/*,libexec/*/*} | grep -F '=>' | grep -vF "$work/env/")
[[ $(grep -cvE '^\s*lib(c|m|gcc_s|stdc\+\+)\.so' <<<"$outside") == 0 ]]

export CK_JIT_CACHE=$work/kernels.db CK_JIT_DEVICE=sim:gfx942
[[ $(ck-jit --version) == *"$version" && $(ck-jit info) == *"$package/libexec/"* ]]
printf 'm,n,k,dtype,layout\n1..8,3,2,f32,rrr\n' | ck-jit-warm --arch sim:gfx942 -
CK_JIT_ON_MISS=fail python -c '
import ck_jit, numpy
assert (ck_jit.gemm(numpy.ones((4, 2), "f"), numpy.ones((2, 3), "f")) == 2).all()'
# shellcheck disable=SC2016
[[ $(ck-jit run -- sh -c 'cat /proc/$$/maps; ls "$PYTHONPATH"') == *libck_jit_blas.so*ck_jit_autoload.py* ]]
python "$top/tests/compat/0.1/program.py"
