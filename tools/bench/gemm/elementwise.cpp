#include "tools/bench/gemm/elementwise.hpp"

#include <fmt/format.h>

#include "codegen/common/dtype.hpp"
#include "codegen/gemm/problem.hpp"
#include "src/compiler/compiler.hpp"

namespace ck_jit::tools {
namespace {

constexpr unsigned kThreads = 256;

struct Arguments {
  const void *x, *y;
  void* out;
  unsigned ld, columns, count;  // in vectors
};

constexpr std::string_view kNvidia = R"(
#define KERNEL extern "C" __global__
using Whole = uint4;
__device__ unsigned thread_in_grid() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ float widen(unsigned short bits) {
  float x;
  asm("cvt.f32." TYPE " %0, %1;" : "=f"(x) : "h"(bits));
  return x;
}
__device__ unsigned short narrow(float x) {
  unsigned short bits;
  asm("cvt.rn." TYPE ".f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
})";

// With no header and no math library. erf is formula 7.1.26 of Abramowitz and Stegun.
constexpr std::string_view kAmd = R"(
#define KERNEL extern "C" __attribute__((global))
#define DEVICE __attribute__((device, always_inline)) inline
using Whole = unsigned __attribute__((ext_vector_type(4)));
DEVICE unsigned thread_in_grid() {
  return __builtin_amdgcn_workgroup_id_x() * THREADS + __builtin_amdgcn_workitem_id_x();
}
DEVICE float widen(unsigned short bits) {
  if (TYPE[0] == 'f') return __builtin_bit_cast(_Float16, bits);
  return __builtin_bit_cast(float, unsigned{bits} << 16);
}
DEVICE unsigned short narrow(float x) {
  if (TYPE[0] == 'f') return __builtin_bit_cast(unsigned short, static_cast<_Float16>(x));
  const unsigned bits = __builtin_bit_cast(unsigned, x);
  return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}
DEVICE float __expf(float x) { return __builtin_exp2f(x * 1.44269504f); }
DEVICE float __fdividef(float x, float y) { return x * __builtin_amdgcn_rcpf(y); }
DEVICE float erff(float x) {
  const float t = __builtin_amdgcn_rcpf(1 + 0.3275911f * __builtin_fabsf(x));
  const float series =
      0.254829592f + t * (-0.284496736f + t * (1.421413741f + t * (-1.453152027f + t * 1.061405429f)));
  return __builtin_copysignf(1 - t * series * __expf(-x * x), x);
})";

constexpr std::string_view kKernel = R"(
struct Arguments { const Whole *x, *y; Whole* out; unsigned ld, columns, count; };
union Vector { Whole whole; unsigned short parts[8]; };

KERNEL void elementwise(Arguments p) {
  const unsigned index = thread_in_grid();
  if (index >= p.count) return;
  const unsigned long long at = 1ull * (index / p.columns) * p.ld + index % p.columns;
  Vector xs = {p.x[at]}, ys = {p.y[at]};
  for (int i = 0; i < 8; ++i) {
    const float x = widen(xs.parts[i]), y = widen(ys.parts[i]);
    xs.parts[i] = narrow(FORMULA);
  }
  p.out[index] = xs.whole;
})";

}  // namespace

codegen::Source elementwise_source(const codegen::Target& target, DType type,
                                   std::string_view formula) {
  return {fmt::format("#define TYPE \"{}\"\n#define THREADS {}\n#define FORMULA {}{}{}",
                      codegen::name_of(type), kThreads, formula,
                      target.is_nvidia() ? kNvidia : kAmd, kKernel),
          {},
          {"elementwise"}};
}

Elementwise::Elementwise(runtime::Platform& platform, DType type, std::string_view formula) {
  const codegen::Target target =
      codegen::parse_target(platform.describe(platform.current_device()).target);
  runtime::Binary binary =
      runtime::Compiler().compile(target, elementwise_source(target, type, formula));
  module_ = platform.load(std::move(binary.code), binary.entries);
}

void Elementwise::launch(const void* x, const void* y, std::int64_t ld, void* out,
                         std::int64_t rows, std::int64_t columns, runtime::Stream stream) const {
  const auto vectors = [](std::int64_t elements) { return static_cast<unsigned>(elements / 8); };
  const Arguments arguments = {x, y, out, vectors(ld), vectors(columns), vectors(rows * columns)};
  codegen::Grid grid;
  grid.blocks[0] = codegen::ceil_div(arguments.count, kThreads);
  grid.threads = kThreads;
  module_->launch(0, grid, &arguments, sizeof arguments, stream);
}

}  // namespace ck_jit::tools
