#include "codegen/attention/problem.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include "codegen/attention/family.hpp"
#include "codegen/attention/problem_text.hpp"
#include "codegen/common/dtype.hpp"

namespace ck_jit::codegen::attention {
namespace {

// The numbers and the text that the kernels depend on.

auto key_of(const Description& p) {
  return std::array<std::int64_t, 10>{p.op,
                                      p.dtype,
                                      p.kv_dtype,
                                      p.head_dim,
                                      p.v_head_dim,
                                      p.page_size,
                                      p.split_cache,
                                      p.dropout > 0 ? 1 : 0,
                                      p.batch_invariant,
                                      p.flush_denormals};
}

auto texts_of(const Description& p) {
  return std::array<std::string_view, 3>{p.score, p.mask, p.gradient_of};
}

// The sum over `queries` rows of the keys before `end`, which grows by one with each row.
double keys_before(double end, double queries, double keys) {
  const auto ramp = [](double x) { return x > 0 ? x * (x - 1) / 2 : 0; };
  const auto from = [&](double start) { return ramp(start + queries) - ramp(start); };
  return end >= keys ? queries * keys : from(end) - from(end - keys);
}

}  // namespace

AttentionProblem::AttentionProblem(const Description& description) : description_(description) {
  for (const char** text : {&description_.score, &description_.mask, &description_.gradient_of}) {
    if (*text == nullptr) *text = "";
  }
  OperandTypes(description).check_names();
}

std::shared_ptr<const AttentionProblem> AttentionProblem::owning(const Description& description) {
  const auto problem = std::make_shared<AttentionProblem>(description);
  Description& own = problem->description_;
  problem->text_ = std::make_shared<OwnedText>(own, own.score, own.mask, own.gradient_of);
  return problem;
}

bool AttentionProblem::shares_kernels_with(const AttentionProblem& other) const {
  const Description &x = description_, &y = other.description_;
  return key_of(x) == key_of(y) && texts_of(x) == texts_of(y) && OperandTypes(x) == OperandTypes(y);
}

std::uint64_t AttentionProblem::family_hash() const {
  std::uint64_t hash = 0;
  for (const auto text : texts_of(description_)) {
    hash = mix_hash(hash, std::hash<std::string_view>()(text));
  }
  for (const std::int64_t value : key_of(description_)) hash = mix_hash(hash, value);
  return hash;
}

std::uint64_t AttentionProblem::launch_hash(const void* args) const {
  const auto [first, last] = buckets_of(launched(args));
  return mix_hash(mix_hash(1, first), last);
}

Fields AttentionProblem::fields() const {
  signature_of(description_);
  return write_problem(description_);
}

FamilyPtr AttentionProblem::family(const Target& target, Card card) const {
  return make_family(owning(description_), target, card);
}

// Packed sequences count as equally long, and a mask as hiding nothing.
Work AttentionProblem::work() const {
  const Description& p = description_;
  const Signature s = signature_of(p);
  const auto real = [](std::int64_t x) { return static_cast<double>(x); };
  const double batch = real(p.batch), share = p.packed != 0 ? std::max(batch, 1.0) : 1;
  const double queries = real(p.q_len) / share;
  const double keys = real(p.kv_len) / (s.page_size > 0 ? 1 : share);
  const double rows = batch * real(p.heads) * queries, width = s.head_dim + s.v_head_dim;
  const double of_queries = rows * width * real(bytes_of(s.dtype));
  if (s.is_merge()) return {2 * rows * width, 1.5 * of_queries + 12 * rows};

  const auto [left, right] = window_of(p);
  const double shift = p.top_left != 0 ? 0 : keys - queries, first = shift - real(left);
  const double hidden = first + queries <= 0 ? 0 : keys_before(first, queries, keys);
  const double pairs =
      batch * real(p.heads) * (keys_before(shift + real(right) + 1, queries, keys) - hidden);
  const double read = std::clamp(shift + queries + real(right), 0.0, keys) - std::max(first, 0.0);
  const double of_keys =
      batch * real(kv_heads_of(p)) * std::max(read, 0.0) * width * real(bytes_of(s.kv_dtype));
  if (!s.is_backward()) return {2 * pairs * width, of_queries + of_keys};
  return {2 * pairs * (3 * s.head_dim + 2 * s.v_head_dim), 2 * (of_queries + of_keys)};
}

Description AttentionProblem::launched(const void* args) const {
  const auto& x = *static_cast<const ck_jit_attention_args*>(args);
  Description p = description_;
  if (x.batch != unset) p.batch = x.batch;
  if (x.q_len != unset) p.q_len = x.q_len;
  if (x.kv_len != unset) p.kv_len = x.kv_len;
  return p;
}

ProblemPtr AttentionProblem::as_launched(const void* args) const { return owning(launched(args)); }

ProblemPtr AttentionProblem::at_largest() const {
  Description p = description_;
  p.batch = largest(p.batch, p.batch_range), p.q_len = largest(p.q_len, p.q_len_range);
  p.kv_len = largest(p.kv_len, p.kv_len_range);
  return owning(p);
}

}  // namespace ck_jit::codegen::attention
