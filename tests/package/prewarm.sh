#!/usr/bin/env bash
# ck_jit_prewarm() fills a file for GPU_TARGETS at build time, and again only when it must.
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"
need_compiler_of hip
install_and_move
PATH=$work/prefix/bin:$PATH
unset GPU_TARGETS

project="$work/my project"
write_project "$project" find_package c
example install "Pre-warming at build time" >>"$project/CMakeLists.txt"
printf 'm,n,k,dtype\n4,32,64,f16\n' >"$project/layers.csv"
is_warm() { ck-jit-warm --check --arch "$1" --cache "${2:-build/kernels.db}" "$project/layers.csv"; }

fails_with "Set GPU_TARGETS" cmake -S "$project" -B build
cmake -S "$project" -B build -DGPU_TARGETS='gfx90a:xnack-;gfx1100'
cmake --build build
is_warm gfx90a:xnack-,gfx1100
[[ $(cmake --build build) != *Pre-warming* ]]

cmake build -DGPU_TARGETS=gfx942
cmake --build build
is_warm gfx942
fails_with missing is_warm gfx1100

echo 4,32,64,f17 >>"$project/layers.csv"
fails_with layers.csv:3 cmake --build build
sed -i 's/32,64,f17/48,64,f16/' "$project/layers.csv"
cmake --build build

# Installed beside the library, the file is found with no variable.
cmake --install build --prefix "$work/prefix"
is_warm gfx942 prefix/share/ck_jit/kernels.db
[[ $(ck-jit info) == *"$work/prefix/share/ck_jit/kernels.db"* ]]
