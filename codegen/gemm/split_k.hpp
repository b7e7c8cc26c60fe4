// The host's side of templates/gemm/split_k.hpp.
#pragma once

#include <cstddef>
#include <cstdint>

#include "codegen/gemm/kernel.hpp"

namespace ck_jit::codegen {

inline constexpr std::size_t kWorkspaceAlignment = 16;

/// The workspace of `matrices` partial products: members times slices.
std::size_t partial_sum_bytes(const Signature& signature, std::int64_t m, std::int64_t n,
                              std::int64_t matrices);

/// Moves the workspace to an address that vectors can use; its size leaves room for that.
void align_workspace(GemmParams& call);

/// The grid of the kernel that calls add_partial_sums().
Grid adding_grid(const GemmParams& call);

}  // namespace ck_jit::codegen
