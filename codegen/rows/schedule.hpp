// How one launch is spread over the card, and the workspace that this takes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "codegen/rows/blueprint.hpp"
#include "codegen/rows/signature.hpp"
#include "templates/rows/params.hpp"

namespace ck_jit::codegen::rows {

struct Launch {
  std::int64_t m = 0, n = 0;
  bool wants_gradients = false;  // of weight or bias
  bool has_workspace = true;
  Card card;
};

struct Schedule {
  std::int64_t blocks = 0;          // of the main kernel
  device::rows::Split split{};      // less the mailbox's address
  std::int64_t parts = 0;           // of each column's sum
  bool sums_columns_apart = false;  // in a kernel of their own
  std::size_t mailbox_bytes = 0, parts_bytes = 0;

  std::size_t workspace_bytes() const;
};

/// A workspace is used from its first multiple of this.
inline constexpr std::size_t kWorkspaceAlignment = 32;

Schedule schedule_of(const Signature& signature, const Blueprint& blueprint, const Launch& launch);
/// At least the workspace of any launch that is no larger.
std::size_t workspace_bound(const Signature& signature, const Blueprint& blueprint,
                            const Launch& largest);

}  // namespace ck_jit::codegen::rows
