#include "src/ops/rows/reference.hpp"

#include <algorithm>
#include <set>

#include "codegen/rows/menu.hpp"
#include "codegen/rows/problem.hpp"
#include "src/ops/rows/operands.hpp"

namespace ck_jit::check {
namespace {

using std::int64_t;

// clang-format off
constexpr SuiteCase kSuite[] = {
    {CK_JIT_RMS_NORM,   "with a residual",  "m=37; n=4096; dtype=bf16; weight=bf16; residual=bf16"},
    {CK_JIT_RMS_NORM,   "to fp8 by groups", "m=9; n=7168; dtype=bf16; y_dtype=f8e4m3; quantize=128; epilogue=y * (1 + w[n])"},
    {CK_JIT_RMS_NORM,   "backward",         "m=301; n=1152; dtype=f16; weight=f32; backward=true"},
    {CK_JIT_LAYER_NORM, "of short rows",    "m=1001; n=60; dtype=f32; weight=f32; bias=f32"},
    {CK_JIT_LAYER_NORM, "of long rows",     "m=2; n=100003; dtype=f16; y_dtype=i8; quantize=row; epilogue=silu(y)"},
    {CK_JIT_LAYER_NORM, "backward",         "m=130; n=768; dtype=bf16; weight=bf16; bias=bf16; backward=true"},
    {CK_JIT_SOFTMAX,    "of any length",    "m=50; n=197 in 129..512; dtype=f16"},
    {CK_JIT_SOFTMAX,    "of a vocabulary",  "m=3; n=128256; dtype=bf16; y_dtype=f32; log=true"},
    {CK_JIT_SOFTMAX,    "backward",         "m=33; n=1000; dtype=f64; backward=true"},
    {CK_JIT_QUANTIZE,   "by rows",          "m=17; n=5120; dtype=f16; y_dtype=f8e4m3fnuz"},
    {CK_JIT_QUANTIZE,   "by groups",        "m=17; n=1000; dtype=f32; y_dtype=f8e5m2; quantize=32"},
    {CK_JIT_QUANTIZE,   "a gate to MXFP4",  "m=17; n=2880; dtype=bf16; y_dtype=f4e2m1; quantize=32; scale_dtype=f8e8m0; epilogue=silu(y) * up[m,n]"},
    {CK_JIT_GROUP_NORM, "with SiLU",        "m=2; n=4096; channels=80; groups=8; dtype=f16; weight=f16; bias=f16; epilogue=silu(y)"},
    {CK_JIT_GROUP_NORM, "channels last",    "m=2; n=1001; channels=320; groups=32; channels_last=true; dtype=bf16; weight=f32; bias=f32"},
    {CK_JIT_GROUP_NORM, "backward",         "m=5; n=49; channels=96; groups=32; dtype=f32; weight=f32; bias=f32; backward=true"},
};
// clang-format on

// Its usual n, and the longest and an odd one of each bucket in its range.
std::set<int64_t> lengths_to_try(const ck_jit_rows_problem& p) {
  std::set<int64_t> lengths = {p.n};
  if (p.n_range.sizing != CK_JIT_SIZE_DYNAMIC) return lengths;
  for (int bucket = 0; bucket < codegen::rows::kBuckets; ++bucket) {
    for (const int64_t n :
         {(int64_t{4} << bucket) + (p.y_dtype == CK_JIT_F4E2M1 ? 2 : 1), int64_t{8} << bucket}) {
      lengths.insert(std::clamp(n, p.n_range.min, p.n_range.max));
    }
  }
  return lengths;
}

class RowReference : public Reference {
 public:
  explicit RowReference(ck_jit_rows_op op) : op_(op) {}

  OperandsPtr usual(const codegen::Problem& problem) const override {
    return std::make_shared<RowOperands>(problem, RowTrialOptions());
  }

  std::vector<OperandsPtr> launches(const codegen::Problem& problem, std::uint64_t seed,
                                    bool quick) const override {
    const ck_jit_rows_problem& p = codegen::rows::description_of(problem);
    const SizeRange rows = codegen::range_of(p.m_range);
    std::vector<OperandsPtr> list;
    const auto add = [&](RowTrialOptions options) {
      options.seed = seed + list.size();
      list.push_back(std::make_shared<RowOperands>(problem, options));
    };
    // No kernel depends on m, so a few rows do for all but the usual length.
    for (const int64_t n : lengths_to_try(p)) {
      add({n == p.n ? p.m : std::clamp<int64_t>(3, rows.min, rows.max), n});
    }
    if (quick) return list;
    add({p.m, p.n, 1, 3, 0, false});
    add({p.m, p.n, 0, 16, p.dtype == CK_JIT_BF16 ? 100.0 : 1000.0});
    return list;
  }

  std::vector<SuiteEntry> suite() const override {
    return suite_of(kSuite, op_, codegen::rows::traits_of(op_).name);
  }

 private:
  ck_jit_rows_op op_;
};

}  // namespace

const Reference& rows_reference(ck_jit_rows_op op) {
  // Never destroyed, as the list of operations is not.
  static const auto* all = new std::vector<RowReference>{
      RowReference(CK_JIT_RMS_NORM), RowReference(CK_JIT_LAYER_NORM), RowReference(CK_JIT_SOFTMAX),
      RowReference(CK_JIT_QUANTIZE), RowReference(CK_JIT_GROUP_NORM)};
  return all->at(op - 1);
}

}  // namespace ck_jit::check
