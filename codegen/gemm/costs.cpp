#include "codegen/gemm/costs.hpp"

namespace ck_jit::codegen {

CardCosts::CardCosts(const GemmKernel& kernel, int /*compute_units*/) {
  const Costs c;
  const Hardware& hardware = kernel.target.hardware;
  launch = c.launch_us * 1e-6;
  second_kernel = c.second_kernel_us * 1e-6;
  memory_latency = c.memory_latency_us * 1e-6;
  l2_latency = c.l2_latency_us * 1e-6;
  bytes_per_second = hardware.gigabytes_per_second * 1e9 * c.bandwidth_share;
  l2_bytes = c.l2_bytes;
  hertz = hardware.gigahertz * 1e9;
}

}  // namespace ck_jit::codegen
