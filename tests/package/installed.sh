#!/usr/bin/env bash
# An installed tree that was moved serves C99 and C++17, through find_package and pkg-config.
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"
use_compiler "$1"
need_compiler_of sim
need pkg-config readelf
install_and_move

library=$(find prefix -name libck_jit.so)
[[ $(readelf -d "$library") == *"soname: [libck_jit.so.${VERSION%%.*}]"* ]]
[[ $(prefix/bin/ck-jit info) == *"$work/prefix/"*/ck-jit-helper* ]]
[[ -z $(grep -rlIF -e "$SOURCE/" -e "$BUILD/" -e "$work/first" "${library%/*}" || true) ]]

grep -qF -e '\-\-tokens' prefix/share/man/man1/ck-jit-warm.1
(
  # shellcheck source=tools/completions/ck-jit.bash
  source prefix/share/bash-completion/completions/ck-jit
  COMP_WORDS=(ck-jit cache exp) COMP_CWORD=2
  _ck_jit prefix/bin/ck-jit
  [[ ${COMPREPLY[*]} == export ]]
)

for language in c c++; do
  write_project "$language" find_package "$language"
  # The package must raise a project's older standard to the one that its headers need.
  cmake -S "$language" -B "$language/build" -DCMAKE_CXX_STANDARD=11 --no-warn-unused-cli
  cmake --build "$language/build"
  "$language/build/app"
done

sed -i 's/ck_jit 0\.1/ck_jit 99/' c/CMakeLists.txt
fails_with 'compatible with requested version "99"' cmake c/build

export PKG_CONFIG_PATH=$work/${library%/*}/pkgconfig LD_LIBRARY_PATH=$work/${library%/*}
[[ $(pkg-config --modversion ck_jit) == "$VERSION" ]]
mkdir bin
ln -s "$(command -v "$CC")" bin/cc
ln -s "$(command -v "$CXX")" bin/c++
cp c/main.* .
PATH=$work/bin:$PATH run_example install pkg-config
./c_app
./app
