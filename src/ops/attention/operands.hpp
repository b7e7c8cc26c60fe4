// Seeded tensors for one launch of attention.
#pragma once

#include <cstdint>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "codegen/attention/tensors.hpp"
#include "src/check/reference.hpp"

namespace ck_jit::check {

struct AttentionTrialOptions {
  std::int64_t q_len = unset, kv_len = unset;  // unset: the problem's
  std::int64_t offset = 0;                     // elements by which each tensor is misaligned
  /// Each tensor gets its own padding, and every other one has its heads within its tokens.
  bool scattered = false;
  bool transposed_v = false;
  /// The sequences differ in length, and unused slots of k and v hold NaN.
  bool ragged = false;
  bool sinks = false;  // and in a backward pass, a gradient of lse
  double scale = 0;
  std::uint64_t seed = 1;
};

class AttentionOperands : public Operands {
 public:
  struct Sequence {
    std::int64_t index, q_first, q_len, kv_first, kv_room, kv_len;
  };

  static constexpr double kCacheScale = 0.75;

  AttentionOperands(const codegen::Problem& problem, const AttentionTrialOptions& options);

  const codegen::attention::Description& problem() const { return description_; }
  const codegen::attention::Signature& signature() const { return signature_; }
  const AttentionTrialOptions& options() const { return options_; }
  const std::vector<Sequence>& sequences() const { return sequences_; }
  bool packs_queries() const { return description_.packed != 0; }
  bool packs_keys() const { return packs_queries() && signature_.page_size == 0; }

  /// By its name in the launch struct. Null if the launch has none.
  const Tensor* find(const std::string& name) const;
  /// A row of a tensor that has one for each query.
  std::vector<double> query_row(const Tensor& tensor, const Sequence& sequence, std::int64_t head,
                                std::int64_t query) const;
  /// A row of k or v, scaled.
  void key_row(const Tensor& tensor, const Sequence& sequence, std::int64_t kv_head,
               std::int64_t key, std::vector<double>& row) const;
  double operand(std::size_t index, const Sequence& sequence, std::int64_t head, std::int64_t query,
                 std::int64_t key) const;

  const void* upload(DeviceCopy& copy) const override;
  std::vector<Output> outputs() const override;
  void bound(const Sample& sample, const Expect& expect) const override;
  std::vector<std::int64_t> sizes() const override;
  std::string remark() const override;

 private:
  void draw_sequences();
  Geometry geometry_of(const codegen::attention::TensorRole& role) const;
  void add_tensor(const codegen::attention::TensorRole& role);
  std::vector<double> with_unused_slots(const Geometry& geometry);
  void add_operand(const codegen::ExpressionOperand& operand);
  /// Where a key lies: its matrix, and its row in that.
  std::pair<Place, std::int64_t> slot_of(const Sequence& sequence, std::int64_t kv_head,
                                         std::int64_t key) const;
  double normal() { return std::normal_distribution<double>()(random_); }

  codegen::ProblemPtr owner_;
  codegen::attention::Description description_;
  codegen::attention::Signature signature_;
  AttentionTrialOptions options_;
  std::mt19937_64 random_;
  std::vector<Sequence> sequences_;
  std::vector<std::int32_t> page_table_;
  std::map<std::string, Tensor> tensors_, operands_;
};

}  // namespace ck_jit::check
