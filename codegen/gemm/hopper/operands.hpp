// A, B and D as the copy engine sees them, and the copies that it needs of misaligned ones.
#pragma once

#include <cstdint>

#include "codegen/gemm/hopper/geometry.hpp"
#include "codegen/gemm/problem.hpp"
#include "templates/gemm/hopper/arguments.hpp"

namespace ck_jit::codegen::hopper {

/// Misaligned operands that are larger than this together are copied a window at a time.
inline constexpr std::int64_t kMaxRepackBytes = std::int64_t{512} << 20;
inline constexpr std::int64_t kPitchMultiple = 128;

/// A matrix as it lies in memory: lines of contiguous elements, in two levels of members.
struct Stored {
  Stored(MatrixType type, const device::MatrixRef& ref, Shape shape, const GemmParams& call);

  bool mappable() const;
  std::int64_t all_lines() const { return lines * members * outer_members; }
  std::int64_t repacked_bytes() const;
  /// Describes the copy to `to`, and from then on stands for it.
  device::hopper::RepackJob move_to(std::uint64_t to);
  TensorView view(int box_bytes, int box_lines, bool swizzled) const;

  int bits;
  std::uint64_t address;
  std::int64_t line_bytes, lines, members, outer_members;
  std::int64_t pitch, stride, outer_stride;  // in bytes
};

/// The part of D that one launch computes.
struct Window {
  std::int64_t first_row = 0, first_column = 0;
  std::int64_t rows = 0, columns = 0;
};

Stored stored_a(const GemmKernel& kernel, const GemmParams& call, const Window& window);
Stored stored_b(const GemmKernel& kernel, const GemmParams& call, const Window& window);
std::int64_t repacked_bytes(const GemmKernel& kernel, const GemmParams& call, const Window& window);

/// The first of the call's equal windows, which is mostly all of D. Empty if none fits the limit.
Window first_window(const GemmKernel& kernel, const GemmParams& call);

/// Whether what the epilogue reads and writes beside D can be taken two elements at a time, and
/// its row-major matrices 16 bytes at a time.
bool takes_vectors(const Signature& signature, const GemmParams& call);

}  // namespace ck_jit::codegen::hopper
