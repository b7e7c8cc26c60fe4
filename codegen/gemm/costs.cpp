#include "codegen/gemm/costs.hpp"

#include <algorithm>

#include "codegen/common/dtype.hpp"

namespace ck_jit::codegen {
namespace {

// Times of whole kernels cannot tell these from the rest, so they are not fitted.
constexpr double kMemoryLatency = 0.6e-6, kL2Latency = 0.25e-6;

// Its chiplets have about half of an MI300X's units.
bool is_mi308x(Isa isa, Card card) {
  return isa == Isa::cdna3 && card.compute_units <= 20 * card.chiplets;
}

}  // namespace

const Costs& costs_of(const GemmKernel& kernel) {
  if (kernel.target.hardware.isa == Isa::hopper && kernel.signature.a.dtype == DType::f64)
    return kernel.costs_or<kDoubleCosts>();
  return kernel.target.is_nvidia() ? kernel.costs_or<kNvidiaCosts>()
                                   : kernel.costs_or<kFittedCosts>();
}

CardCosts::CardCosts(const GemmKernel& kernel, int compute_units) : fitted(costs_of(kernel)) {
  const Costs& c = fitted;
  const Hardware& hardware = kernel.target.hardware;
  const Card card = kernel.target.card_with(compute_units);
  const DType type = kernel.signature.a.dtype;
  const bool older = hardware.isa == Isa::cdna3;
  double bandwidth = c.bandwidth, clock = c.clock;
  l2_bytes = c.l2_bytes;
  if (older || hardware.isa == Isa::cdna4) {
    bandwidth = older ? c.bandwidth_cdna3 : c.bandwidth_cdna4;
    clock = older ? c.clock_cdna3 : c.clock_cdna4;
    l2_bytes = older ? c.l2_bytes_cdna3 : c.l2_bytes_cdna4;
    if (bits_of(type) == 8) clock *= type == DType::i8 && !older ? c.clock_i8_cdna4 : c.clock_bytes;
  }
  bandwidth *= std::min(c.chiplet_bandwidth * card.chiplets / hardware.chiplets, 1.0);
  const double integers_us = older ? c.integers_us_cdna3 : c.integers_us;
  launch = 1e-6 * (c.launch_us + (bits_of(type) == 8 ? c.bytes_us : 0) +
                   (kernel.signature.scales_along_k() ? c.scales_us : 0) +
                   (type == DType::i8 ? integers_us : 0));
  second_kernel = 1e-6 * c.second_kernel_us;
  memory_latency = kMemoryLatency;
  l2_latency = kL2Latency;
  bytes_per_second = hardware.gigabytes_per_second * 1e9 * bandwidth;
  hertz = hardware.gigahertz * 1e9;
  dense_hertz = hertz * std::min(clock, 1.0);
  if (is_mi308x(hardware.isa, card)) {
    hertz *= c.clock_mi308x;
    dense_hertz = hertz;
    l2_bytes = c.l2_bytes_mi308x;
  }
}

}  // namespace ck_jit::codegen
