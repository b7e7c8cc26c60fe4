#!/usr/bin/env bash
# The public headers stand alone, and give no warning in any dialect. With `hip`, beside HIP's own.
# shellcheck source=tests/package/common.sh
source "$(dirname "$0")/common.sh"
use_compiler "$1"
headers=$SOURCE/include
strict=(-fsyntax-only -I"$headers" -Werror -Wall -Wextra -Wpedantic -Wshadow -Wconversion
  -Wsign-conversion -Wcast-qual -Wundef)

if [[ ${2:-} == hip ]]; then
  [[ -d ${HIP_HEADERS:-} ]] || skip "HIP's headers are not installed"
  # Only this folder, as the one around it may hold another system's C library.
  ln -s "$HIP_HEADERS/hip" hip
  hip=(-D__HIP_PLATFORM_AMD__ -isystem .)
  printf '#include <hip/hip_runtime_api.h>\n#include <ck_jit/ck_jit.h>\n' >beside.c
  "$CC" -std=c99 "${strict[@]}" "${hip[@]}" beside.c
  cat >beside.cpp <<'END'
#include <hip/hip_runtime.h>
#include <ck_jit/ck_jit.hpp>
void run(const ck_jit::GemmProblem& p, hipStream_t stream) { ck_jit::gemm(p, {}, stream); }
END
  "$CXX" -std=c++17 "${strict[@]}" "${hip[@]}" beside.cpp
  "$CXX" -std=c++17 "${strict[@]}" "${hip[@]}" -x hip --offload-arch=gfx942 -nogpulib -nogpuinc beside.cpp
  exit
fi

# Standard headers have no dot in C++, and C needs only two.
outside=$(grep -rhE '^ *# *include' "$headers" | grep -vE '<(ck_jit/.*|[a-z_]+|stddef\.h|stdint\.h)>' || true)
[[ -z $outside ]] || { echo "A public header has $outside" && false; }

for header in "$headers"/ck_jit/*.h; do
  echo "#include <ck_jit/${header##*/}>" >only.c
  for standard in c99 c17; do "$CC" -std=$standard "${strict[@]}" -Wstrict-prototypes only.c; done
  "$CXX" -std=c++11 "${strict[@]}" -x c++ only.c
done
for header in "$headers"/ck_jit/*.hpp; do
  echo "#include <ck_jit/${header##*/}>" >only.cpp
  "$CXX" -std=c++17 "${strict[@]}" -Wold-style-cast only.cpp
done

cat >designated.cpp <<'END'
#include <ck_jit/ck_jit.hpp>
void run(const void* x, void* y) {
  ck_jit_gemm_args args [[maybe_unused]] = CK_JIT_GEMM_ARGS_INIT;
  ck_jit::gemm({.m = 1, .n = 2, .k = 3, .a = {.dtype = ck_jit::DType::f16}}, {.a = x, .b = x, .d = y});
}
END
"$CXX" -std=c++20 "${strict[@]}" designated.cpp
