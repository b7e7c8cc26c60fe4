// Checks one launch, and turns it into the kernels' argument. Nothing here allocates unless it
// fails.
#pragma once

#include <vector>

#include "codegen/rows/tensors.hpp"
#include "templates/rows/params.hpp"

namespace ck_jit::codegen::rows {

using device::rows::Params;

/// What Call::params() holds.
struct Bound {
  Params params;
  /// The most elements, up to 16, that a packet may have if all packets must be aligned.
  int aligned_width;
  /// The same where packets start as the addresses of x have it, not at the start of each row.
  int ragged_width;
};

/// False if the launch has no work.
bool bind_arguments(const Signature& signature, const std::vector<TensorSpec>& tensors,
                    const ck_jit_rows_problem& problem, const ck_jit_rows_args& args, Bound& bound);

/// An output may be an input that lies exactly as it does, but must not overlap anything else.
void check_overlap(const Signature& signature, const std::vector<TensorSpec>& tensors,
                   const Params& params);

}  // namespace ck_jit::codegen::rows
