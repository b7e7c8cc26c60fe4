#include "tools/bench/gemm/elementwise.hpp"

#include <fmt/format.h>

#include "codegen/common/dtype.hpp"
#include "codegen/common/sizes.hpp"
#include "codegen/common/source.hpp"
#include "src/compiler/compiler.hpp"

namespace ck_jit::tools {
namespace {

constexpr unsigned kThreads = 256;

struct Arguments {
  const void *x, *y;
  void* out;
  unsigned ld, columns, count;  // in vectors
};

constexpr std::string_view kKernel = R"(
struct Arguments {
  Global x, y, out;
  u32 ld, columns, count;
};

CK_DEVICE void apply(const Arguments& p) {
  using Vector = Packed<kType, 8>;
  const u32 index = block_x() * kThreads + thread_index();
  if (index >= p.count) return;
  const u64 at = u64{index / p.columns} * p.ld + index % p.columns;
  const Vector xs = Vector::load_whole(p.x + 16 * at), ys = Vector::load_whole(p.y + 16 * at);
  float values[8];
#pragma unroll
  for (int i = 0; i < 8; ++i) values[i] = formula(xs.get(i), ys.get(i));
  Vector::of(values).store_whole(p.out + u64{16} * index);
})";

}  // namespace

codegen::Source elementwise_source(const codegen::Target& target, DType type,
                                   std::string_view formula) {
  codegen::SourceWriter writer(target, formula);
  writer.include("tile/activations.hpp");
  writer.include("tile/packed.hpp");
  writer.declare(
      fmt::format("constexpr Type kType = Type::{};\nconstexpr u32 kThreads = {};\n"
                  "CK_DEVICE float formula(float x, float y) {{ return {}; }}\n{}",
                  codegen::name_of(type), kThreads, formula, kKernel));
  writer.add_entry("elementwise", kThreads, 1, "Arguments", "apply");
  return writer.finish();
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
