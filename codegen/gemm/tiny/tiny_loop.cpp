#include "codegen/gemm/tiny/tiny_loop.hpp"

#include <algorithm>
#include <cmath>

#include "codegen/common/dtype.hpp"
#include "codegen/common/errors.hpp"
#include "codegen/gemm/costs.hpp"
#include "codegen/gemm/emit.hpp"
#include "codegen/gemm/problem.hpp"
#include "codegen/gemm/unsplit_loop.hpp"

namespace ck_jit::codegen {
namespace {

// A Tile is one thread's share here.
constexpr int kThreads = 256;
// So that a thread's number within a grid, and within a member, add up to 32 bits at most.
constexpr std::int64_t kMostThreads = std::int64_t{1} << 30;
// Of k, and of m or n. Past it, matrix instructions win even when they are half empty.
constexpr std::int64_t kLargest = 32;

// The least power of two that covers a size, up to `most`.
int covering(std::int64_t size, int most) {
  int length = 1;
  while (length < most && (size == kDynamic || length < size)) length *= 2;
  return length;
}

std::int64_t member_threads(const Tile& tile, std::int64_t m, std::int64_t n) {
  return ceil_div(m, tile.m) * ceil_div(n, tile.n);
}

// What a wave does to one matrix, for one block of each thread.
struct Accesses {
  double instructions, cache_cycles;
};

// A block is `lines` runs of `run` neighbours, in lines of `length`. The vector cache takes a cycle
// for each line of its own that an instruction touches, and the wave's lanes span `span` bytes.
Accesses accesses(DType type, int lines, int run, std::int64_t length, double span, int lanes) {
  const bool vectors = length % run == 0;
  const double loads = lines * (vectors ? std::ceil(run * bits_of(type) / 128.0) : run);
  const double converted = bits_of(type) >= 32 ? 0 : lines * run * (is_fp8(type) ? 6 : 1);
  return {3 * loads + converted, loads * std::clamp(span / 128, lanes / 16.0, real(lanes))};
}

double seconds(const GemmKernel& kernel, const Sizes& sizes, std::int64_t members, int units) {
  constexpr double kOuterInstructions = 150, kResidentWaves = 8;
  const Signature& s = kernel.signature;
  const Tile& t = kernel.tile;
  const Hardware& hardware = kernel.target.hardware;
  const CardCosts card(kernel, units);
  const int lanes = hardware.wave_size;
  const double threads = std::max(real(member_threads(t, sizes.m, sizes.n)), 1.0);
  const double a_bytes = real(bytes_of(s.a.dtype, sizes.m * sizes.k));
  const double b_bytes = real(bytes_of(s.b.dtype, sizes.k * sizes.n));
  const double d_bytes = real(bytes_of(s.d.dtype, sizes.m * sizes.n));

  const auto block = [&](const MatrixType& matrix, int rows, int columns, std::int64_t height,
                         std::int64_t width, double span) {
    return matrix.layout == Layout::row_major
               ? accesses(matrix.dtype, rows, columns, width, span, lanes)
               : accesses(matrix.dtype, columns, rows, height, span, lanes);
  };
  const double share = lanes / threads;  // the members that a wave covers
  const double b_share = std::max(share, std::min(real(lanes) * t.n / real(sizes.n + 1), 1.0));
  const Accesses a = block(s.a, t.m, t.k, sizes.m, sizes.k, a_bytes * share);
  const Accesses b = block(s.b, t.k, t.n, sizes.k, sizes.n, b_bytes * b_share);
  const Accesses d = block(s.d, t.m, t.n, sizes.m, sizes.n, d_bytes * share);

  const double steps = real(ceil_div(sizes.k, t.k));
  const double instructions = kOuterInstructions + 4 * d.instructions +
                              steps * (t.m * t.n * t.k + a.instructions + b.instructions);
  const double wave_cycles = instructions * (lanes == 64 ? 4 : 1);
  const double blocks = std::ceil(threads * real(members) / kThreads);
  const double waves = std::ceil(blocks / units) * kThreads / lanes;  // of the busiest unit
  const double cycles =
      waves * std::max(wave_cycles / hardware.simds(),
                       steps * (a.cache_cycles + b.cache_cycles) + d.cache_cycles);
  const double memory = real(members) * (a_bytes + b_bytes + d_bytes) / card.bytes_per_second;
  const double waiting = std::ceil(waves / (kResidentWaves * hardware.simds())) *
                         (card.memory_latency + std::max(steps - 1, 0.0) * card.l2_latency);
  const double unit = std::max(cycles / card.hertz, waiting);
  // The two never overlap wholly.
  return card.launch + std::max(unit, memory) + 0.25 * std::min(unit, memory);
}

class TinyLoop final : public UnsplitLoop {
 public:
  std::string_view name() const override { return "tiny"; }

  std::vector<Tile> tiles(const Target& /*target*/, const Signature& s, Menu menu) const override {
    std::vector<Tile> tiles;
    static_assert(kDynamic < 0);
    if (s.sizes.k > kLargest || s.a.dtype != s.b.dtype || s.scale_size() != 0 ||
        bits_of(s.a.dtype) < 8 || s.depth_groups > 0 || s.groups.count > 0 || s.epilogue.gated) {
      return tiles;
    }
    // A thread fetches the epilogue's operands for all of its rows at once.
    const int most_rows = s.epilogue.operands.size() > 2 ? 1 : 4;
    const int vector = bits_of(s.a.dtype) <= 16 && menu == Menu::full ? 8 : 4;
    Tile tile;
    tile.loop = this;
    tile.k = covering(s.sizes.k, vector);
    for (tile.m = covering(s.sizes.m, most_rows); tile.m >= 1; tile.m /= 2) {
      for (tile.n = covering(s.sizes.n, 4); tile.n >= 1; tile.n /= 4) {
        tiles.push_back(tile);
        if (s.sizes.n != kDynamic) break;
      }
      if (menu == Menu::short_list) break;
    }
    return tiles;
  }

  Schedule schedule(const GemmKernel& kernel, const Sizes& sizes, std::int64_t members,
                    int compute_units) const override {
    const bool tiny = sizes.k <= kLargest && std::min(sizes.m, sizes.n) <= kLargest;
    return {tiny ? seconds(kernel, sizes, members, compute_units) : HUGE_VAL, compute_units};
  }

  Source source(const GemmKernel& kernel) const override {
    const Tile& t = kernel.tile;
    SourceWriter writer = begin_source(kernel);
    writer.include("gemm/tiny/gemm.hpp");
    writer.declare(config_source(
        kernel.signature,
        fmt::format(
            "  static constexpr u32 kRows = {}, kColumns = {}, kDepth = {}, kThreads = {};\n", t.m,
            t.n, t.k, kThreads)));
    writer.add_entry(kernel.name(), kThreads, 1, "GemmParams", "tiny_gemm<Config>");
    return writer.finish();
  }

  std::vector<Figure> figures(const GemmKernel& /*kernel*/, const Sizes& /*sizes*/,
                              std::int64_t /*members*/, int /*compute_units*/) const override {
    return {{"instruction", std::string("fma")}, {"splits", std::int64_t{1}}};
  }

  bool accepts(const GemmKernel& kernel, const GemmParams& call) const override {
    return member_threads(kernel.tile, call.m, call.n) <= 2 * kMostThreads;
  }

  void launch(const GemmKernel& kernel, GemmParams& call, const Schedule& /*schedule*/,
              Launcher& launcher) const override {
    const std::int64_t each = member_threads(kernel.tile, call.m, call.n);
    const std::int64_t threads = each * batch_of(call);
    for (std::int64_t first = 0; first < threads; first += kMostThreads) {
      call.first_member = first / each;
      call.first_tile = first % each;
      const std::int64_t blocks = ceil_div(std::min(threads - first, kMostThreads), kThreads);
      launcher.launch(0, {{static_cast<std::uint32_t>(blocks), 1, 1}, kThreads}, &call,
                      sizeof(call));
    }
  }
};

}  // namespace

const MainLoop& tiny_loop() {
  static const auto* loop = new TinyLoop;  // a compile may still run when the process exits
  return *loop;
}

}  // namespace ck_jit::codegen
