#include "codegen/gemm/hopper/operands.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "codegen/common/dtype.hpp"

namespace ck_jit::codegen::hopper {
namespace {

using device::MatrixRef;
using device::hopper::RepackJob;
using std::int64_t;

constexpr int64_t kMaxStrideBytes = int64_t{1} << 40;

bool is_aligned(const MatrixRef& ref, DType type, const GemmParams& call, int64_t bytes) {
  const int64_t steps =
      ref.ld | (call.batch > 1 ? ref.stride : 0) | (call.outer_batch > 1 ? ref.outer_stride : 0);
  return ref.address % bytes == 0 && steps * bits_of(type) % (8 * bytes) == 0;
}

MatrixRef moved(MatrixRef ref, MatrixType type, int64_t rows, int64_t columns) {
  const bool by_rows = type.layout == Layout::row_major;
  ref.address += bytes_of(type.dtype, by_rows ? rows * ref.ld + columns : columns * ref.ld + rows);
  return ref;
}

/// The length of the fewest equal parts of `length` whose share of `bytes` is within the budget.
/// It is a multiple of 128 too, which keeps each part as aligned as the whole.
int64_t part_length(int64_t length, int64_t patch, int64_t bytes, int64_t budget) {
  if (bytes <= budget) return length;
  const int64_t multiple = std::lcm<int64_t>(patch, 128);
  const int64_t most = budget / ceil_div(bytes, length) / multiple * multiple;
  return most == 0 ? 0 : round_up(ceil_div(length, ceil_div(length, most)), multiple);
}

}  // namespace

Stored::Stored(MatrixType type, const MatrixRef& ref, Shape shape, const GemmParams& call)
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

bool Stored::mappable() const {
  return (address | pitch | stride | outer_stride) % 16 == 0 &&
         (pitch | stride | outer_stride) < kMaxStrideBytes;
}

// Members may overlap, and so be far more than any memory holds.
int64_t Stored::repacked_bytes() const {
  if (mappable()) return 0;
  const int64_t each = round_up(line_bytes, kPitchMultiple);
  return std::min(all_lines(), (int64_t{1} << 60) / each) * each;
}

RepackJob Stored::move_to(std::uint64_t to) {
  RepackJob job{};
  job.from = std::exchange(address, to), job.to = to;
  job.from_pitch = std::exchange(pitch, round_up(line_bytes, kPitchMultiple));
  job.from_stride = std::exchange(stride, pitch * lines);
  job.from_outer_stride = std::exchange(outer_stride, stride * members);
  job.line_bytes = line_bytes, job.to_pitch = pitch;
  job.lines = lines, job.batch = members, job.outer_batch = outer_members;
  return job;
}

TensorView Stored::view(int box_bytes, int box_lines, bool swizzled) const {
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

Stored stored_a(const GemmKernel& kernel, const GemmParams& call, const Window& window) {
  const MatrixType type = kernel.signature.a;
  return {type, moved(call.a, type, window.first_row, 0), {window.rows, call.k}, call};
}

Stored stored_b(const GemmKernel& kernel, const GemmParams& call, const Window& window) {
  const Signature& s = kernel.signature;
  Stored b(s.b, moved(call.b, s.b, 0, window.first_column),
           {call.k, window.columns * s.b_columns_per_output()}, call);
  // Groups take the place of a batch.
  if (s.groups.count > 0) {
    b.members = s.groups.count;
    b.stride = bytes_of(s.b.dtype, call.b_group_stride);
  }
  // The gate and the up half take the place of an outer batch.
  if (s.embedding.interleaves) {
    b.outer_members = 2, b.outer_stride = b.pitch;
    b.pitch *= 2, b.lines /= 2;
  }
  // One column of each class makes a line, and such lines are equally aligned.
  if (kernel.tile.shifts) {
    const auto shift = static_cast<int64_t>(b.address % 16);
    b.address -= shift;
    b.line_bytes += shift + (kAlignmentClasses - 1) * b.pitch;
    b.pitch *= kAlignmentClasses, b.lines /= kAlignmentClasses;
  }
  return b;
}

int64_t repacked_bytes(const GemmKernel& kernel, const GemmParams& call, const Window& window) {
  return stored_a(kernel, call, window).repacked_bytes() +
         stored_b(kernel, call, window).repacked_bytes();
}

Window first_window(const GemmKernel& kernel, const GemmParams& call) {
  const Signature& s = kernel.signature;
  const Tile& t = kernel.tile;
  const Window whole = {0, 0, call.m, call.n};
  const int64_t a = stored_a(kernel, call, whole).repacked_bytes();
  const int64_t b = stored_b(kernel, call, whole).repacked_bytes();
  if (a + b <= kMaxRepackBytes) return whole;
  if (t.splits || s.groups.count > 0 || s.epilogue.gated) return {};

  const auto budget_beside = [](int64_t other) {
    return std::max(kMaxRepackBytes / 2, kMaxRepackBytes - other);
  };
  const Window window = {0, 0, part_length(call.m, int64_t{t.m} * t.cluster_m, a, budget_beside(b)),
                         part_length(call.n, int64_t{t.n} * t.cluster_n, b, budget_beside(a))};
  return window.rows > 0 && window.columns > 0 ? window : Window();
}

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
    if (operand.indexing == Indexing::by_column && !s.embedding.interleaves &&
        (!paired(ref->matrix, operand.dtype) || ref->group_stride % 2 != 0)) {
      return false;
    }
    ++ref;
  }
  return true;
}

}  // namespace ck_jit::codegen::hopper
