#include "src/ops/conv/reference.hpp"

#include "codegen/conv/problem.hpp"
#include "src/ops/conv/operands.hpp"

namespace ck_jit::check {
namespace {

// clang-format off
constexpr SuiteCase kSuite[] = {
    {CK_JIT_CONV, "3 x 3, fused",   "dtype=bf16; batch=2; in_channels=40; out_channels=72; size=13x18; kernel=3; padding=1; epilogue=relu(acc + bias[n]) + skip[m,n]"},
    {CK_JIT_CONV, "channels last",  "dtype=f16; batch=2; in_channels=64; out_channels=48; size=4x9x11; kernel=3; stride=1x2x2; padding=2x1x1; padding_after=0x1x1; channels_last=true"},
    {CK_JIT_CONV, "transposed",     "dtype=f32; batch=2; in_channels=40; out_channels=24; groups=2; size=50; kernel=8; stride=4; padding=2; output_padding=1; transposed=true"},
    {CK_JIT_CONV, "in i8",          "dtype=i8; in_channels=32; out_channels=32; size=12x12; kernel=3; dilation=2; channels_last=true; out_dtype=f16; epilogue=acc * scale[n] / 1000"},
    {CK_JIT_CONV, "1 x 1",          "dtype=bf16; batch=3; in_channels=72; out_channels=40; size=8x9; kernel=1"},
    {CK_JIT_CONV, "depthwise",      "dtype=f16; batch=2; in_channels=24; out_channels=24; groups=24; size=15x17; kernel=3; padding=1; channels_last=true"},
    {CK_JIT_CONV_INPUT_GRAD,  "with a stride", "dtype=bf16; batch=2; in_channels=64; out_channels=64; size=14x15; kernel=3; stride=2; padding=1; channels_last=true"},
    {CK_JIT_CONV_INPUT_GRAD,  "depthwise",     "dtype=f32; batch=2; in_channels=6; out_channels=12; groups=6; size=14x15; kernel=5; stride=2; padding=2"},
    {CK_JIT_CONV_WEIGHT_GRAD, "3 x 3",         "dtype=bf16; batch=3; in_channels=24; out_channels=40; size=20x22; kernel=3; padding=1"},
    {CK_JIT_CONV_WEIGHT_GRAD, "depthwise",     "dtype=f16; batch=3; in_channels=16; out_channels=16; groups=16; size=30x30; kernel=3; padding=1; channels_last=true"},
};
// clang-format on

class ConvReference : public Reference {
 public:
  explicit ConvReference(ck_jit_conv_op op) : op_(op) {}

  OperandsPtr usual(const codegen::Problem& problem) const override {
    return std::make_shared<ConvOperands>(problem, ConvTrialOptions());
  }

  std::vector<OperandsPtr> launches(const codegen::Problem& problem, std::uint64_t seed,
                                    bool quick) const override {
    const auto& p = codegen::conv::description_of(problem);
    std::vector<OperandsPtr> list;
    const auto add = [&](ConvTrialOptions options) {
      options.seed = seed + list.size();
      list.push_back(std::make_shared<ConvOperands>(problem, options));
    };
    add({});
    if (quick) return list;
    std::vector<std::int64_t> longer(p.size, p.size + p.dims);
    longer.back() += 3;
    add({p.batch, longer, 0, 16});
    add({p.batch, {}, 1, 3});
    return list;
  }

  std::vector<SuiteEntry> suite() const override {
    return suite_of(kSuite, op_, codegen::conv::operation_of(op_).name);
  }

 private:
  ck_jit_conv_op op_;
};

}  // namespace

const Reference& conv_reference(ck_jit_conv_op op) {
  // Never destroyed, as the list of operations is not.
  static const auto* all = new std::vector<ConvReference>{ConvReference(CK_JIT_CONV),
                                                          ConvReference(CK_JIT_CONV_INPUT_GRAD),
                                                          ConvReference(CK_JIT_CONV_WEIGHT_GRAD)};
  return all->at(op - 1);
}

}  // namespace ck_jit::check
