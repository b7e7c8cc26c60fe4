#!/usr/bin/env bash
# add_subdirectory serves a project in C99 alone and one in C++, and builds nothing but the library.
all=${CK_JIT_TEST_ALL:-} # before common.sh clears it
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"
[[ $1 == gcc || -n $all ]] || skip "slow; run tools/test --all"
use_compiler "$1"
need_compiler_of sim

for language in c c++; do
  write_project project add_subdirectory "$language"
  ln -sfn "$SOURCE" project/ck_jit
  cmake -S project -B build -DCMAKE_CXX_FLAGS=-Werror -DCMAKE_DISABLE_FIND_PACKAGE_CLI11=ON \
    -DCMAKE_DISABLE_FIND_PACKAGE_nlohmann_json=ON --no-warn-unused-cli
  cmake --build build
  build/app
done
[[ ! -e build/ck_jit/bin/ck-jit && ! -e build/compile_commands.json && ! -e build/CPackConfig.cmake ]]

echo 'ck_jit_prewarm(kernels LISTS list.csv GPU_TARGETS gfx942)' >>project/CMakeLists.txt
fails_with "set CK_JIT_BUILD_TOOLS to ON" cmake build
cmake build -DCK_JIT_BUILD_TOOLS=ON -U 'CMAKE_DISABLE_FIND_PACKAGE_*'
