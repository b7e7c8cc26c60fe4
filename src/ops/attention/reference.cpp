#include "src/ops/attention/reference.hpp"

#include <algorithm>
#include <set>

#include "codegen/attention/problem.hpp"
#include "src/ops/attention/operands.hpp"

namespace ck_jit::check {
namespace {

using std::int64_t;

// clang-format off
constexpr SuiteCase kSuite[] = {
    {CK_JIT_ATTENTION, "causal",          "dtype=bf16; batch=2; heads=4; kv_heads=2; q_len=150; kv_len=190; head_dim=128; causal=true"},
    {CK_JIT_ATTENTION, "of odd heads",    "dtype=f32; heads=2; q_len=70; kv_len=77; head_dim=40; v_head_dim=100; window_left=20; window_right=3"},
    {CK_JIT_ATTENTION, "MLA decoding",    "dtype=bf16; batch=2; heads=16; kv_heads=1; q_len=1; kv_len=700; head_dim=576; v_head_dim=512; page_size=64"},
    {CK_JIT_ATTENTION, "of an fp8 cache", "dtype=f16; kv_dtype=f8e4m3; batch=3; heads=5; kv_heads=1; q_len=20; kv_len=300; head_dim=64; causal=true; packed=true; page_size=16; split_cache=true"},
    {CK_JIT_ATTENTION, "with expressions", "dtype=f16; heads=2; q_len=200; kv_len=200; head_dim=64; page_size=3; score=30 * tanh(s / 30) - abs(slope[h] * (i - j)) / 16; mask=doc[i] == doc[j] || j < 4; operand_types=slope:f32 doc:i32"},
    {CK_JIT_ATTENTION_BACKWARD, "causal",      "dtype=bf16; batch=2; heads=4; kv_heads=2; q_len=100; kv_len=140; head_dim=128; causal=true"},
    {CK_JIT_ATTENTION_BACKWARD, "with a bias", "dtype=f16; batch=2; heads=2; q_len=70; kv_len=90; head_dim=72; dropout=0.25; score=s + bias[h,i,j]; mask=keep[b,i,j]; operand_types=keep:i8; gradient_of=bias"},
    {CK_JIT_ATTENTION_MERGE, "of two results", "dtype=bf16; batch=2; heads=3; q_len=11; head_dim=128"},
};
// clang-format on

// Its usual q_len, and one in each bucket of its range.
std::set<int64_t> lengths_to_try(const codegen::attention::Description& p) {
  std::set<int64_t> lengths = {p.q_len};
  if (p.q_len_range.sizing != CK_JIT_SIZE_DYNAMIC) return lengths;
  const int64_t group = p.heads / codegen::attention::kv_heads_of(p);
  for (const int64_t rows : {1, 17, 65, 300}) {
    const int64_t queries = codegen::ceil_div(rows, group) * (p.packed != 0 ? p.batch : 1);
    lengths.insert(std::clamp(queries, p.q_len_range.min, p.q_len_range.max));
  }
  return lengths;
}

class AttentionReference : public Reference {
 public:
  explicit AttentionReference(ck_jit_attention_op op) : op_(op) {}

  OperandsPtr usual(const codegen::Problem& problem) const override {
    return std::make_shared<AttentionOperands>(problem, AttentionTrialOptions());
  }

  std::vector<OperandsPtr> launches(const codegen::Problem& problem, std::uint64_t seed,
                                    bool quick) const override {
    const auto& p = codegen::attention::description_of(problem);
    std::vector<OperandsPtr> list;
    const auto add = [&](AttentionTrialOptions options) {
      options.seed = seed + list.size();
      list.push_back(std::make_shared<AttentionOperands>(problem, options));
    };
    // An open range's usual size is 1, at which every weight is 1 too.
    const bool is_open =
        p.kv_len_range.sizing == CK_JIT_SIZE_DYNAMIC && p.kv_len_range.max == max_size;
    const int64_t keys = is_open ? std::max<int64_t>(p.kv_len, 1000) : p.kv_len;
    for (const int64_t queries : lengths_to_try(p)) add({queries, keys});
    if (quick) return list;
    add({p.q_len, keys, 0, true, false, true, true});
    add({p.q_len, keys, 1, true, true, true, false, -0.25});
    return list;
  }

  std::vector<SuiteEntry> suite() const override {
    return suite_of(kSuite, op_, codegen::attention::operation_of(op_).name);
  }

 private:
  ck_jit_attention_op op_;
};

}  // namespace

const Reference& attention_reference(ck_jit_attention_op op) {
  // Never destroyed, as the list of operations is not.
  static const auto* all = new std::vector<AttentionReference>{
      AttentionReference(CK_JIT_ATTENTION), AttentionReference(CK_JIT_ATTENTION_BACKWARD),
      AttentionReference(CK_JIT_ATTENTION_MERGE)};
  return all->at(op - 1);
}

}  // namespace ck_jit::check
