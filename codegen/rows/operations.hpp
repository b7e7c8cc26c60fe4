// The row operations, and what sets each apart from the others.
#pragma once

#include <ck_jit/rows.h>

#include <string_view>
#include <vector>

#include "codegen/common/expression.hpp"
#include "codegen/common/operation.hpp"
#include "codegen/rows/blueprint.hpp"

namespace ck_jit::codegen::rows {

/// The fields that only some operations have.
enum Feature : unsigned {
  kWeight = 1U << 0,
  kBias = 1U << 1,
  kResidual = 1U << 2,
  kBackward = 1U << 3,
  kLog = 1U << 4,
  kQuantize = 1U << 5,
  kChannels = 1U << 6,
};

struct Signature;

/// The kernels for any n up to `longest`, the default first. There may be no ragged ones.
using Menu = std::vector<Blueprint> (*)(const Signature& signature, const Target& target,
                                        std::int64_t longest, Packets kind);

struct Traits {
  ck_jit_rows_op op;
  std::string_view name;
  unsigned features;
  int statistics;  // that the forward pass saves: none, rstd, or mean and rstd
  std::string_view column_axis;
  /// The template of its arithmetic, and the types there that serve each pass.
  std::string_view header, forward, backward;
  Menu menu;

  bool has(Feature feature) const { return (features & feature) != 0; }
};

/// Both refuse a number that this release does not know.
const Traits& traits_of(ck_jit_rows_op op);
const Operation& operation_of(ck_jit_rows_op op);

bool is_row_operation(const Operation& operation);

}  // namespace ck_jit::codegen::rows
