#include "src/ops/gemm/reference.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "codegen/gemm/operation.hpp"
#include "codegen/gemm/problem.hpp"
#include "src/ops/gemm/operands.hpp"

namespace ck_jit::check {
namespace {

using std::int64_t;

/// Each type, layout and feature once, at sizes that leave partial tiles.
std::vector<SuiteEntry> standard_suite() {
  std::vector<SuiteEntry> suite;
  const auto add = [&](const char* label, const std::string& text) {
    suite.push_back({label, text});
  };
  for (const char* type :
       {"f64", "f32", "f16", "bf16", "i8", "f8e4m3", "f8e5m2", "f8e4m3fnuz", "f8e5m2fnuz"}) {
    add("type", fmt::format("m=300; n=272; k=336; dtype={}", type));
  }
  for (const char* layout : {"rrr", "rcr", "crr", "ccr", "rrc", "rcc", "crc", "ccc"}) {
    add("ragged", fmt::format("m=131; n=77; k=203; dtype=f16; layout={}", layout));
  }
  add("decode", "m=1..16; n=512; k=4096; dtype=bf16");
  add("tf32", "m=130; n=136; k=72; dtype=f32; math=tf32");
  add("batch", "m=33; n=72; k=64; dtype=f16; batch=3; outer_batch=2; stride_b=0");
  add("pointers", "m=33; n=72; k=64; dtype=f16; batch=3; pointer_arrays=true");
  const std::string layer = "m=70; n=264; k=256; ";
  add("epilogue", layer + "dtype=bf16; epilogue=gelu(acc + bias[n]) + residual[m,n]");
  add("gated", layer + "dtype=bf16; epilogue=silu(gate) * up");
  add("scales", layer + "dtype=i8; a_scale=channel; b_scale=channel");
  add("scales", layer + "dtype=f8e4m3; a_scale=group:128; b_scale=block:128");
  add("weights", layer + "dtype=f16; b_dtype=u4; b_scale=group:128:f16:zeros");
  add("weights", layer + "dtype=f32; b_dtype=bf16");
  add("MXFP4", layer + "dtype=bf16; b_dtype=f4e2m1; b_scale=group:32:f8e8m0");
  add("MXFP8", layer + "dtype=f8e4m3; a_scale=group:32:f8e8m0; b_scale=group:32:f8e8m0");
  add("NVFP4", layer + "dtype=f16; b_dtype=f4e2m1; b_scale=group:16:f8e4m3");
  add("amax", layer + "dtype=f8e4m3; epilogue=save_amax(amax, acc)");
  add("experts", layer + "dtype=bf16; groups=5");
  add("experts", layer + "dtype=bf16; layout=crr; groups=5; grouping=k");
  return suite;
}

/// A plain launch at each size. Then, at a middle one, alpha and beta, and misaligned pointers.
std::vector<GemmTrialOptions> launches_of(const GemmProblem& p, std::uint64_t seed, bool quick) {
  const std::vector<int64_t> m = sizes_to_try(p.m, p.m_range, 1),
                             n = sizes_to_try(p.n, p.n_range, 1);
  const std::vector<int64_t> k = sizes_to_try(p.k, p.k_range, codegen::unit_of_k(p));
  std::vector<GemmTrialOptions> launches(std::max({m.size(), n.size(), k.size()}));
  for (std::size_t i = 0; i < launches.size(); ++i) {
    launches[i].m = m[i % m.size()], launches[i].n = n[i % n.size()],
    launches[i].k = k[i % k.size()];
    launches[i].seed = seed + i;
  }
  if (quick) return launches;

  GemmTrialOptions other = launches[launches.size() / 2];
  other.seed = seed + launches.size();
  other.alpha = -2, other.beta = codegen::epilogue_of(p).gated ? 0 : 3;
  launches.push_back(other);
  other.offsets = {1, 1, 1, 1, 1, 1};
  launches.push_back(other);
  return launches;
}

class GemmReference final : public Reference {
 public:
  OperandsPtr usual(const codegen::Problem& problem) const override {
    GemmTrialOptions options;
    options.null_c = true;
    return std::make_shared<GemmOperands>(*codegen::as_gemm(problem), options);
  }

  std::vector<OperandsPtr> launches(const codegen::Problem& problem, std::uint64_t seed,
                                    bool quick) const override {
    const GemmProblem& gemm = *codegen::as_gemm(problem);
    std::vector<OperandsPtr> all;
    for (const GemmTrialOptions& options : launches_of(gemm, seed, quick)) {
      all.push_back(std::make_shared<GemmOperands>(gemm, options));
    }
    return all;
  }

  std::vector<SuiteEntry> suite() const override { return standard_suite(); }
};

}  // namespace

const Reference& gemm_reference() {
  static const GemmReference reference;
  return reference;
}

}  // namespace ck_jit::check
