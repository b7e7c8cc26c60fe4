#!/usr/bin/env bash
# add_subdirectory serves a project in C99 alone and one in C++, and builds nothing but the library.
all=${CK_JIT_TEST_ALL:-} # before common.sh clears it
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"
[[ $1 == gcc || -n $all ]] || skip "slow; run tools/test --all"
use_compiler "$1"
need_compiler_of sim

mkdir -p project/ck_jit
find "$SOURCE" -mindepth 1 -maxdepth 1 ! -name 'build*' -exec ln -st project/ck_jit {} +
reuse_objects "$work/project/ck_jit"
build=project/ck_jit/build

for language in c c++; do
  write_project project add_subdirectory "$language"
  cmake -S project -B $build -DCMAKE_DISABLE_FIND_PACKAGE_CLI11=ON \
    -DCMAKE_DISABLE_FIND_PACKAGE_nlohmann_json=ON --no-warn-unused-cli
  # The parent may have -Werror. To ccache that is another compile, but it repeats the warnings.
  cmake --build $build 2>&1 | tee output
  [[ $(<output) != *warning:* ]]
  $build/app
done
[[ ! -e $build/ck_jit/bin/ck-jit && ! -e $build/compile_commands.json && ! -e $build/CPackConfig.cmake ]]

echo 'ck_jit_prewarm(kernels LISTS list.csv GPU_TARGETS gfx942)' >>project/CMakeLists.txt
fails_with "set CK_JIT_BUILD_TOOLS to ON" cmake $build
cmake $build -DCK_JIT_BUILD_TOOLS=ON -U 'CMAKE_DISABLE_FIND_PACKAGE_*'
