#include "codegen/gemm/split_k.hpp"

#include "codegen/common/dtype.hpp"
#include "codegen/gemm/problem.hpp"

namespace ck_jit::codegen {

std::size_t partial_sum_bytes(const Signature& signature, std::int64_t m, std::int64_t n,
                              std::int64_t matrices) {
  const std::int64_t columns =
      round_up(n, device::kPartialPadding) * signature.b_columns_per_output();
  return bytes_of(signature.sum_type(), matrices * m * columns) + kWorkspaceAlignment;
}

void align_workspace(GemmParams& call) {
  call.workspace =
      (call.workspace + kWorkspaceAlignment - 1) / kWorkspaceAlignment * kWorkspaceAlignment;
}

Grid adding_grid(const GemmParams& call) {
  const std::int64_t runs = call.m * ceil_div(call.n, device::kPartialRun);
  const auto blocks = static_cast<std::uint32_t>(ceil_div(runs, device::kPartialThreads));
  return {{blocks, 1, call.batch * call.outer_batch}, device::kPartialThreads};
}

}  // namespace ck_jit::codegen
