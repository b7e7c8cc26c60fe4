#include "tools/bench/elementwise.hpp"

#include <fmt/core.h>

#include "codegen/dtype.hpp"
#include "codegen/problem.hpp"
#include "src/compiler/compiler.hpp"

namespace ck_jit::tools {
namespace {

constexpr unsigned kThreads = 256;

struct Arguments {
  const void *x, *y;
  void* out;
  unsigned ld, columns, count;  // in vectors
};

constexpr std::string_view kSource = R"(
struct Arguments {{ const uint4 *x, *y; uint4* out; unsigned ld, columns, count; }};
union Vector {{ uint4 whole; unsigned short parts[8]; }};

extern "C" __global__ void elementwise(Arguments p) {{
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  if (index >= p.count) return;
  const size_t at = size_t{{index / p.columns}} * p.ld + index % p.columns;
  Vector xs = {{p.x[at]}}, ys = {{p.y[at]}};
  for (int i = 0; i < 8; ++i) {{
    float x, y;
    asm("cvt.f32.{0} %0, %1;" : "=f"(x) : "h"(xs.parts[i]));
    asm("cvt.f32.{0} %0, %1;" : "=f"(y) : "h"(ys.parts[i]));
    asm("cvt.rn.{0}.f32 %0, %1;" : "=h"(xs.parts[i]) : "f"({1}));
  }}
  p.out[index] = xs.whole;
}})";

}  // namespace

Elementwise::Elementwise(runtime::Platform& platform, DType type, std::string_view formula) {
  const codegen::Source source = {
      fmt::format(kSource, codegen::name_of(type), formula), {}, {"elementwise"}};
  const std::string target = platform.describe(platform.current_device()).target;
  runtime::Binary binary = runtime::Compiler().compile(codegen::parse_target(target), source);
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
