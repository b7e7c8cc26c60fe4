#include "codegen/gemm/hopper/hopper_loop.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "codegen/common/dtype.hpp"
#include "codegen/gemm/hopper/division.hpp"
#include "codegen/gemm/hopper/geometry.hpp"
#include "codegen/gemm/problem.hpp"
#include "codegen/gemm/split_k.hpp"
#include "templates/gemm/hopper/arguments.hpp"

namespace ck_jit::codegen {
namespace hopper {
namespace {

using device::MatrixRef;
using device::hopper::RepackJob;
using std::int64_t;

// Misaligned operands larger than this together go to the generic kernel, which needs no room.
constexpr int64_t kMaxRepackBytes = int64_t{512} << 20;
constexpr int64_t kPitchMultiple = 128;
// The kernel counts in 32 bits, and the copy engine's coordinates have a sign.
constexpr int64_t kMaxCount = (int64_t{1} << 31) - 4096;
constexpr int64_t kMaxStrideBytes = int64_t{1} << 40;

bool is_aligned(const MatrixRef& ref, DType type, const GemmParams& call, int64_t bytes) {
  const int64_t steps =
      ref.ld | (call.batch > 1 ? ref.stride : 0) | (call.outer_batch > 1 ? ref.outer_stride : 0);
  return ref.address % bytes == 0 && steps * bits_of(type) % (8 * bytes) == 0;
}

/// A, B or D as it lies in memory: lines of contiguous elements, in two levels of members.
struct Stored {
  Stored(MatrixType type, const MatrixRef& ref, Shape shape, const GemmParams& call)
      : bits(bits_of(type.dtype)),
        address(ref.address),
        line_bytes(
            bytes_of(type.dtype, type.layout == Layout::row_major ? shape.columns : shape.rows)),
        lines(type.layout == Layout::row_major ? shape.rows : shape.columns),
        members(ref.stride != 0 ? call.batch : 1),
        outer_members(ref.outer_stride != 0 ? call.outer_batch : 1),
        pitch(bytes_of(type.dtype, ref.ld)),
        stride(bytes_of(type.dtype, members > 1 ? ref.stride : 0)),
        outer_stride(bytes_of(type.dtype, outer_members > 1 ? ref.outer_stride : 0)) {}

  bool mappable() const {
    return (address | pitch | stride | outer_stride) % 16 == 0 &&
           (pitch | stride | outer_stride) < kMaxStrideBytes;
  }
  int64_t all_lines() const { return lines * members * outer_members; }
  int64_t repacked_bytes() const {
    if (mappable()) return 0;
    return std::min(all_lines(), kMaxRepackBytes) * round_up(line_bytes, kPitchMultiple);
  }

  /// Describes the copy to `to`, and from then on stands for it.
  RepackJob move_to(std::uint64_t to) {
    RepackJob job{};
    job.from = std::exchange(address, to), job.to = to;
    job.from_pitch = std::exchange(pitch, round_up(line_bytes, kPitchMultiple));
    job.from_stride = std::exchange(stride, pitch * lines);
    job.from_outer_stride = std::exchange(outer_stride, stride * members);
    job.line_bytes = line_bytes, job.to_pitch = pitch;
    job.lines = lines, job.batch = members, job.outer_batch = outer_members;
    return job;
  }

  device::hopper::Loading loading(bool is_streamed) const {
    return {members > 1 ? ~0U : 0, outer_members > 1 ? ~0U : 0, is_streamed};
  }

  TensorView view(int box_bytes, int box_lines, bool swizzled) const {
    TensorView view;
    view.address = address;
    view.element_bytes = std::max(bits / 8, 1);
    view.rank = 4;
    const auto count = [](int64_t x) { return static_cast<std::uint64_t>(x); };
    view.sizes = {count(line_bytes / view.element_bytes), count(lines), count(members),
                  count(outer_members)};
    view.byte_strides = {0, count(pitch), count(members > 1 ? stride : pitch),
                         count(outer_members > 1 ? outer_stride : pitch)};
    view.box = {static_cast<std::uint32_t>(box_bytes / view.element_bytes),
                static_cast<std::uint32_t>(box_lines), 1, 1};
    view.swizzle_bytes = swizzled ? box_bytes : 0;
    return view;
  }

  int bits;
  std::uint64_t address;
  int64_t line_bytes, lines, members, outer_members;
  int64_t pitch, stride, outer_stride;  // in bytes
};

Stored stored_a(const Signature& s, const GemmParams& call) {
  return {s.a, call.a, {call.m, call.k}, call};
}

// Groups take the place of a batch.
Stored stored_b(const Signature& s, const GemmParams& call) {
  Stored b(s.b, call.b, {call.k, int64_t{call.n} * s.b_columns_per_output()}, call);
  if (s.groups.count > 0) {
    b.members = s.groups.count;
    b.stride = bytes_of(s.b.dtype, call.b_group_stride);
  }
  return b;
}

/// Whether what the epilogue reads and writes beside D can be taken two elements at a time, and
/// its row-major matrices 16 bytes at a time.
bool takes_vectors(const Signature& s, const GemmParams& call) {
  const auto paired = [&](const MatrixRef& ref, DType type) {
    return is_aligned(ref, type, call, bytes_of(type, 2));
  };
  const auto in_rows = [&](const MatrixRef& ref, DType type, Layout layout) {
    return layout != Layout::row_major || is_aligned(ref, type, call, 16);
  };
  if (call.beta != 0 && !in_rows(call.c, s.c.dtype, s.c.layout)) return false;
  const device::ScaleRef& scale = call.b_scale;
  if (s.b_scale.scaling == Scaling::channel &&
      !paired({scale.address, call.n, scale.stride, scale.outer_stride}, s.b_scale.dtype)) {
    return false;
  }
  const device::OperandRef* ref = call.operands;
  for (const ExpressionOperand& operand : s.epilogue.operands) {
    if (operand.indexing == Indexing::matrix &&
        !in_rows(ref->matrix, operand.dtype, operand.layout)) {
      return false;
    }
    if (operand.indexing == Indexing::by_column &&
        (!paired(ref->matrix, operand.dtype) || ref->group_stride % 2 != 0)) {
      return false;
    }
    ++ref;
  }
  return true;
}

int64_t members_of(const GemmParams& call) { return int64_t{call.batch} * call.outer_batch; }

Division divide(const GemmKernel& kernel, const GemmParams& call, int compute_units) {
  return {kernel.signature, kernel.tile, {call.m, call.n, call.k}, members_of(call), compute_units};
}

/// Repacks whichever of the two the copy engine cannot load, and takes its room from the workspace.
void repack(Stored& a, Stored& b, GemmParams& call, Launcher& launcher) {
  device::hopper::RepackArguments arguments{};
  Grid grid = {{0, 0, 1}, device::hopper::kRepackThreads};
  grid.starts_early = true;
  for (Stored* operand : {&a, &b}) {
    const int64_t bytes = operand->repacked_bytes();
    if (bytes == 0) continue;
    const int64_t pieces =
        operand->all_lines() * ceil_div(operand->line_bytes, device::hopper::kRepackPieceBytes);
    grid.blocks[0] = std::max<int64_t>(grid.blocks[0], ceil_div(pieces, grid.threads / 32));
    call.workspace = round_up(static_cast<int64_t>(call.workspace), kPitchMultiple);
    arguments.jobs[grid.blocks[1]++] = operand->move_to(call.workspace);
    call.workspace += bytes;
  }
  if (grid.blocks[1] > 0) launcher.launch(kRepack, grid, &arguments, sizeof arguments);
}

class HopperLoop final : public MainLoop {
 public:
  std::string_view name() const override { return "hopper"; }

  std::vector<Tile> tiles(const Target& target, const Signature& signature,
                          Menu menu) const override {
    if (target.hardware.isa != Isa::hopper) return {};
    return hopper::tiles(signature, menu);
  }

  Schedule schedule(const GemmKernel& kernel, const Sizes& sizes, int64_t members,
                    int compute_units) const override {
    return {hopper::seconds(kernel, sizes, members, compute_units), compute_units};
  }

  Source source(const GemmKernel& kernel) const override { return hopper::source(kernel); }

  bool accepts(const GemmKernel& kernel, const GemmParams& call) const override {
    const Signature& s = kernel.signature;
    const Tile& t = kernel.tile;
    const int64_t members = members_of(call);
    const int64_t columns = int64_t{call.n} * s.b_columns_per_output();
    if (call.k == 0 || call.pointer_arrays != 0 || (s.groups.count > 0 && members > 1) ||
        std::max<int64_t>({call.m, columns, call.k}) > kMaxCount / 2) {
      return false;
    }
    // A box starts at a multiple of 16 bytes, and the up half starts n columns in.
    if (s.epilogue.gated && s.b.layout == Layout::row_major && call.n % 8 != 0) return false;
    const int64_t tiles = (ceil_div(call.m, t.m) + t.cluster_m + s.groups.count) *
                          (ceil_div(columns, t.n) + t.cluster_n) * t.cluster_k;
    if (tiles > kMaxCount / 256 / members) return false;
    // Slices meet in the workspace only where a single wave holds them all.
    if (t.splits && members * call.m * columns > kMaxSplitElements) return false;
    const int64_t a_bytes = stored_a(s, call).repacked_bytes();
    return a_bytes <= kMaxRepackBytes &&
           stored_b(s, call).repacked_bytes() <= kMaxRepackBytes - a_bytes;
  }

  bool workspace_is_optional() const override { return false; }

  std::size_t workspace_bytes(const GemmKernel& kernel, const GemmParams& call,
                              const Schedule& schedule) const override {
    const Signature& s = kernel.signature;
    const int64_t repacked =
        stored_a(s, call).repacked_bytes() + stored_b(s, call).repacked_bytes();
    const std::size_t bytes = repacked > 0 ? repacked + kPitchMultiple : 0;
    if (!kernel.tile.splits) return bytes;
    const int64_t matrices = members_of(call) * divide(kernel, call, schedule.compute_units).splits;
    return bytes + partial_sum_bytes(s, call.m, call.n, matrices);
  }

  std::size_t workspace_bound(const GemmKernel& kernel, const Sizes& largest, int64_t members,
                              int compute_units) const override {
    const Signature& s = kernel.signature;
    const int halves = s.b_columns_per_output();
    // Whether a packed operand is misaligned is known only if its contiguous size is compiled in.
    const auto repacked = [&](DType type, int64_t compiled, int64_t length,
                              int64_t lines) -> double {
      if (compiled != kDynamic && length * bits_of(type) % 128 == 0) return 0;
      return static_cast<double>(round_up(bytes_of(type, length), kPitchMultiple)) *
             static_cast<double>(lines) * static_cast<double>(members);
    };
    const double a = s.a.layout == Layout::row_major
                         ? repacked(s.a.dtype, s.sizes.k, largest.k, largest.m)
                         : repacked(s.a.dtype, s.sizes.m, largest.m, largest.k);
    const double b = s.b.layout == Layout::col_major
                         ? repacked(s.b.dtype, s.sizes.k, largest.k, largest.n * halves)
                         : repacked(s.b.dtype, s.sizes.n, largest.n * halves, largest.k);
    const double both = a + b * static_cast<double>(std::max<int64_t>(s.groups.count, 1));
    const std::size_t bytes =
        both > 0 ? static_cast<int64_t>(std::min<double>(both, kMaxRepackBytes)) + kPitchMultiple
                 : 0;
    if (!kernel.tile.splits) return bytes;
    // Padding a row to whole vectors stays within its tile, as does an unsplit call's at this
    // limit.
    const int64_t wave = int64_t{compute_units} * kernel.tile.m * kernel.tile.n;
    const int64_t unsplit = std::min(
        std::min(largest.m * largest.n, kMaxSplitElements) * members * halves, kMaxSplitElements);
    return bytes + partial_sum_bytes(s, 1, std::max(wave, unsplit * device::kPartialPadding), 1);
  }

  void launch(const GemmKernel& kernel, GemmParams& call, const Schedule& schedule,
              Launcher& launcher) const override {
    const Signature& s = kernel.signature;
    const Geometry geometry(s, kernel.tile);
    const Division division = divide(kernel, call, schedule.compute_units);
    Stored a = stored_a(s, call), b = stored_b(s, call);
    repack(a, b, call, launcher);
    align_workspace(call);
    call.splits = division.splits;

    device::hopper::Arguments arguments{};
    const auto encode = [&](device::hopper::TensorMap& to, TensorView view, bool is_factor) {
      view.rounds_to_tf32 = is_factor && s.a.dtype == DType::f32 && s.math == Math::tf32;
      const TensorMap map = launcher.encode(view);
      std::memcpy(&to, &map, sizeof to);
    };
    encode(arguments.a, a.view(geometry.a.box_bytes, geometry.a.box_height, geometry.a.swizzled),
           true);
    encode(arguments.b, b.view(geometry.b.box_bytes, geometry.b.box_height, geometry.b.swizzled),
           true);
    const Stored d(s.d, call.d, {call.m, call.n}, call);
    if (geometry.chunk_bytes > 0 && d.mappable() && takes_vectors(s, call)) {
      encode(arguments.d, d.view(geometry.chunk_bytes, 16, true), false);
      arguments.d_is_mapped = 1;
    }
    arguments.gemm = call;
    arguments.patches_m = division.patches_m;
    arguments.patches_n = division.patches_n;
    arguments.patches = division.patches;
    arguments.band = division.band;
    arguments.steps = division.steps;
    arguments.loading[0] = a.loading(division.patches_n == 1);
    arguments.loading[1] = b.loading(division.patches_m <= division.band);

    Grid grid;
    grid.blocks[0] = division.clusters * division.cluster_blocks;
    grid.threads = geometry.threads;
    grid.dynamic_lds_bytes = geometry.shared_bytes;
    grid.cluster = division.cluster_blocks;
    grid.starts_early = true;
    launcher.launch(kMultiply, grid, &arguments, sizeof arguments);

    if (kernel.tile.splits) {
      grid = adding_grid(call);
      grid.starts_early = true;
      const bool few = call.splits <= device::hopper::kFewSlices;
      launcher.launch(few ? kAddFewSlices : kAddSlices, grid, &call, sizeof call);
    }
  }

 private:
  static constexpr int64_t kMaxSplitElements = int64_t{1} << 20;
};

}  // namespace
}  // namespace hopper

const MainLoop& hopper_loop() {
  static const auto* loop = new hopper::HopperLoop;  // outlives threads at exit
  return *loop;
}

}  // namespace ck_jit::codegen
