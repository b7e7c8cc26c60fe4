// One GEMM kernel: what is compiled into it, and what can be done with it.
#pragma once

#include <ck_jit/types.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "codegen/common/expression.hpp"
#include "codegen/common/instruction.hpp"
#include "codegen/common/launch.hpp"
#include "codegen/common/sizes.hpp"
#include "codegen/common/target.hpp"
#include "codegen/gemm/schedule.hpp"
#include "templates/gemm/params.hpp"

namespace ck_jit::codegen {

using device::GemmParams;

struct Sizes {
  std::int64_t m = 0, n = 0, k = 0;
};

inline std::int64_t batch_of(const GemmParams& call) {
  return std::int64_t{call.batch} * call.outer_batch;
}

struct MatrixType {
  DType dtype = DType::unspecified;
  Layout layout = Layout::unspecified;
};

/// How an implicit GEMM gets one of its operands.
struct Loader {
  bool is_bulk = true;     // by asynchronous copies or the copy engine, if the tile has them
  bool is_im2col = false;  // the copy engine's mode
  // For each 16 bytes.
  int loads = 1;
  int registers = 5;  // while they are in flight, with their address
  double reuse = 1;   // the times that an element in memory appears in the operand
};

/// A GEMM whose operands are no matrices in memory. Another operation gives the main loops their
/// loaders.
struct Implicit {
  std::array<Loader, 2> loaders;  // of A and B
  bool scatters = false;          // D is none either
  bool depth_varies = false;      // between the outer members
  bool has_workspace = false;
};

/// Of a GEMM that shares its source and its workspace with other kernels, as an expert's do.
struct Embedding {
  bool is_embedded = false;   // so it has no workspace of its own
  bool gathers_rows = false;  // of A, by GemmParams::row_sources
  bool interleaves = false;   // gate and up alternate in B's columns, and in all vectors along them
};

/// The part of a problem that is compiled in, after a column-major D was transposed. D stays
/// column-major only where B is special: gated, quantised alone, or grouped.
struct Signature {
  Sizes sizes;  // each may be kDynamic
  MatrixType a, b, c, d;
  Math math = Math::standard;
  Scale a_scale, b_scale;
  Groups groups;
  Expression epilogue;
  bool wide_sums = false;  // integer sums are carried into f64 before they can wrap
  std::optional<Implicit> implicit = {};
  std::int64_t depth_groups = 0;  // that divide k; `groups` are only those of rows
  Embedding embedding = {};

  Loader loader(bool is_b) const { return implicit ? implicit->loaders[is_b ? 1 : 0] : Loader(); }
  bool scatters() const { return implicit && implicit->scatters; }

  /// The type of the sums: f32, f64 or i32.
  DType sum_type() const;
  /// The loader multiplies this operand's scale into its elements, which stay exact.
  bool folds(bool is_b) const;
  /// The main loop multiplies each group's sums by this operand's scale.
  bool scales_sums(bool is_b) const;
  /// By either's. Scales that hold for all of k wait for the epilogue.
  bool scales_along_k() const { return scales_sums(false) || scales_sums(true); }
  /// The elements along k that share a scale, or 0 if all do.
  std::int64_t scale_size() const;
  /// It has no scales and no expression.
  bool is_plain() const {
    return a_scale.scaling == Scaling::none && b_scale.scaling == Scaling::none &&
           epilogue.nodes.empty();
  }
  bool saves_amax() const;
  const Instruction& instruction(const Hardware& hardware, Math allowed) const;
  /// The main loop reads scales or zero points of quantised weights.
  bool has_weight_factors() const;
  /// Whether a sum of `k` terms could pass the range of i32.
  bool may_wrap(std::int64_t k) const;
  /// Columns of B for each column of D.
  int b_columns_per_output() const { return epilogue.gated ? 2 : 1; }
};

class MainLoop;

/// How a main loop divides the work. Each loop reads the fields that it has a use for.
struct Tile {
  const MainLoop* loop = nullptr;
  int m = 0, n = 0, k = 0;  // n counts columns of B
  int waves_m = 1, waves_n = 1;
  int stages = 1;
  int cluster_m = 1, cluster_n = 1, cluster_k = 1;
  int residents = 1;     // persistent workgroups on each compute unit
  bool shifts = false;   // takes B's columns at any alignment, and shifts them in registers
  bool swapped = false;  // B is the matrix instruction's first operand
  bool trims = false;    // a launch may take fewer rows than m for each tile, to fill the card
  bool ring = false;     // LDS holds `stages` tiles, which are filled in turn
  bool direct = false;   // A goes from memory to the matrix instruction, not through LDS
  bool splits = false;   // may spread k over the grid, through a workspace
  bool generic = false;  // takes every call, whatever its alignment and strides
};

std::string to_text(const Tile& tile);
/// Throws an Error for text that to_text() did not write.
Tile parse_tile(std::string_view text);

struct GemmKernel {
  Target target;
  Signature signature;
  Tile tile;
  /// Null, but while a main loop's constants are fitted: then they stand in for its struct of them.
  const void* trial_costs = nullptr;

  template <const auto& Fitted>
  const auto& costs_or() const {
    return trial_costs != nullptr ? *static_cast<decltype(&Fitted)>(trial_costs) : Fitted;
  }

  /// Spells the signature and the tile. With the target's id, it is the key in the cache.
  std::string name() const;
  Source source() const;

  // These five run on every launch: they allocate nothing.

  /// False where only the generic kernel can take this call.
  bool accepts(const GemmParams& call) const;
  Schedule schedule(const GemmParams& call, int compute_units) const;
  std::size_t workspace_bytes(const GemmParams& call, const Schedule& schedule) const;
  /// Whether launch() also does without the workspace that it asks for, more slowly.
  bool workspace_is_optional(const GemmParams& call) const;
  /// `call.workspace` holds at least workspace_bytes(), or is 0 if it is optional.
  void launch(GemmParams& call, const Schedule& schedule, Launcher& launcher) const;

  /// At least workspace_bytes() of any call up to these sizes whose operands are packed.
  std::size_t workspace_bound(const Sizes& largest, std::int64_t members, int compute_units) const;
  /// The cost model's estimate, for `members` products of these sizes.
  double seconds(const Sizes& sizes, std::int64_t members, int compute_units) const;
};

/// The rows of tiles in a shared loop's grid, spare ones between groups included.
inline std::int64_t row_slots(const Signature& s, const Tile& tile, std::int64_t m) {
  return s.groups.count > 0 ? device::slots_before(m, s.groups.count, tile.m) : ceil_div(m, tile.m);
}

/// A vector that is moved back to end at k must not leave two groups of scales in one half.
inline bool moves_back_whole_groups(const Signature& s, std::int64_t k) {
  return s.scale_size() != 16 || k % 16 == 0;
}

/// The signature alone, as name() spells it.
std::string to_text(const Signature& signature);

}  // namespace ck_jit::codegen
