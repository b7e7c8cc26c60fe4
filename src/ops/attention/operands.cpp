#include "src/ops/attention/operands.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "codegen/attention/problem.hpp"
#include "codegen/common/dtype.hpp"
#include "src/ops/attention/bounds.hpp"

namespace ck_jit::check {
namespace {

using codegen::attention::kTensorRoles;
using codegen::attention::TensorRole;
using codegen::attention::Use;
using std::int64_t;

constexpr int64_t kMostSlotsSpelt = 1 << 22;

bool has_axis(const codegen::ExpressionOperand& operand, unsigned axis) {
  return (static_cast<unsigned>(operand.indexing) & axis) != 0;
}

}  // namespace

AttentionOperands::AttentionOperands(const codegen::Problem& problem,
                                     const AttentionTrialOptions& options)
    : owner_(problem.clone()),
      description_(codegen::attention::description_of(*owner_)),
      signature_(codegen::attention::signature_of(description_)),
      options_(options),
      random_(options.seed) {
  if (options.q_len != unset) description_.q_len = options.q_len;
  if (options.kv_len != unset) description_.kv_len = options.kv_len;
  description_.kv_heads = codegen::attention::kv_heads_of(description_);
  draw_sequences();
  for (const TensorRole& role : kTensorRoles) add_tensor(role);
  for (const codegen::ExpressionOperand& operand : signature_.operands) add_operand(operand);
  if (!options.sinks || signature_.is_merge()) return;
  const Geometry heads = Geometry::matrix(1, description_.heads, description_.heads);
  tensors_["sinks"] = Tensor("sinks", DType::f32, heads, [&] { return 2 + normal(); });
  if (signature_.is_backward()) tensors_["dsinks"] = Tensor("dsinks", DType::f32, heads);
}

void AttentionOperands::draw_sequences() {
  const auto& p = description_;
  const auto cuts = [&](int64_t length) {
    std::vector<int64_t> offsets(p.batch + 1, length);
    for (int64_t i = 0; i < p.batch; ++i) {
      offsets[i] = options_.ragged && i > 0 ? static_cast<int64_t>(random_() % (length + 1))
                                            : length * i / p.batch;
    }
    std::sort(offsets.begin(), offsets.end());
    return offsets;
  };
  const std::vector<int64_t> queries = cuts(p.q_len), keys = cuts(p.kv_len);
  for (int64_t i = 0; i < p.batch; ++i) {
    Sequence x = {i, 0, p.q_len, 0, p.kv_len, 0};
    if (packs_queries()) x.q_first = queries[i], x.q_len = queries[i + 1] - queries[i];
    if (packs_keys()) x.kv_first = keys[i], x.kv_room = keys[i + 1] - keys[i];
    const int64_t unused =
        options_.ragged ? static_cast<int64_t>(random_() % (x.kv_room / 2 + 1)) : 0;
    x.kv_len = x.kv_room - unused;
    sequences_.push_back(x);
  }
  if (signature_.page_size == 0) return;
  page_table_.resize(p.batch * codegen::ceil_div(p.kv_len, signature_.page_size));
  std::iota(page_table_.begin(), page_table_.end(), 0);
  std::shuffle(page_table_.begin(), page_table_.end(), random_);
}

Geometry AttentionOperands::geometry_of(const TensorRole& role) const {
  const auto& p = description_;
  const bool of_keys = role.side == TensorRole::keys,
             is_v = of_keys && role.row == TensorRole::v_head;
  const bool is_paged = of_keys && signature_.page_size > 0,
             is_split = of_keys && signature_.split_cache;
  const auto number = static_cast<int64_t>(tensors_.size());
  const int64_t padding = options_.scattered ? 16 * (number + 1) : 0;

  Geometry g;
  g.first = options_.offset;
  g.rows = is_paged ? signature_.page_size : of_keys ? p.kv_len : p.q_len;
  g.columns = role.columns(signature_, p.kv_len);
  g.inner.count = of_keys ? p.kv_heads : p.heads;
  g.outer.count = is_paged ? static_cast<int64_t>(page_table_.size())
                  : (of_keys ? packs_keys() : packs_queries()) ? 1
                                                               : p.batch;
  if (is_v && (is_split || (options_.transposed_v && !role.is_written(signature_)))) {
    g.layout = Layout::col_major;
  } else if (is_split) {
    const int64_t chunk = 128 / codegen::bits_of(signature_.kv_dtype);
    g.group = {g.columns / chunk, g.rows * chunk}, g.columns = chunk;
  }
  g.ld = g.line_length() + (is_split ? 0 : padding);
  g.inner.stride = g.ld * g.line_count() * g.group.count;
  g.outer.stride = g.inner.stride * g.inner.count + padding;
  if (options_.scattered && !is_split && number % 2 == 0) {
    g.inner.stride = g.ld, g.ld *= g.inner.count;
  }
  return g;
}

void AttentionOperands::add_tensor(const TensorRole& role) {
  const Use use = role.use_in(signature_);
  if (use == Use::absent || (use == Use::optional_input && !options_.sinks)) return;
  const Geometry geometry = geometry_of(role);
  const std::string name = role.name;
  const DType type = role.dtype(signature_);
  // The backward pass takes what was saved on trust, so that need only be of the right size.
  const double mean = name == "lse" ? std::log(static_cast<double>(description_.kv_len) + 1) : 0;
  const bool has_unused = role.side == TensorRole::keys && options_.ragged &&
                          geometry.end() <= kMostSlotsSpelt && geometry.end() > 0;
  tensors_[name] = role.is_written(signature_) ? Tensor(name, type, geometry)
                   : has_unused ? Tensor(name, type, geometry, with_unused_slots(geometry))
                                : Tensor(name, type, geometry, [&] { return mean + normal(); });
}

// Keys past a sequence's length, and those before its first window.
std::vector<double> AttentionOperands::with_unused_slots(const Geometry& g) {
  std::vector<double> values(g.end(), std::nan(""));
  const int64_t left = codegen::attention::window_of(description_).left;
  for (const Sequence& x : sequences_) {
    const int64_t first = description_.top_left != 0 ? 0 : x.kv_len - x.q_len - left;
    // A backward pass owns those before the window, and gives them zeros only if they are numbers.
    for (int64_t key = signature_.is_backward() ? 0 : std::max<int64_t>(first, 0); key < x.kv_len;
         ++key) {
      for (int64_t n = 0; n < g.inner.count * g.group.count * g.columns; ++n) {
        auto [place, row] = slot_of(x, n / g.columns / g.group.count, key);
        place.group = n / g.columns % g.group.count;
        values[g.index(place, row, n % g.columns)] = normal();
      }
    }
  }
  return values;
}

// One tensor serves all uses of a name, so it is as long as any of them. Integers are few and come
// in runs along a vector, as documents do.
void AttentionOperands::add_operand(const codegen::ExpressionOperand& operand) {
  const auto& p = description_;
  const std::array shape = {p.batch, p.heads, p.q_len, p.kv_len};
  int64_t count = 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (has_axis(operand, 1U << axis)) count *= shape.at(axis);
  }
  Tensor& tensor = operands_[operand.name];
  if (tensor.geometry().columns >= count) return;
  const bool is_float = codegen::traits_of(operand.dtype).is_float();
  const uint64_t run = has_axis(operand, device::attention::kQueryAxis) &&
                               has_axis(operand, device::attention::kKeyAxis)
                           ? 3
                           : 40;
  int64_t steps = 0;
  tensor = Tensor(operand.name, operand.dtype, Geometry::matrix(1, count, count), [&] {
    steps += random_() % run == 0 ? 1 : 0;
    return is_float ? normal() : static_cast<double>(steps % 4);
  });
}

const Tensor* AttentionOperands::find(const std::string& name) const {
  const auto found = tensors_.find(name);
  return found == tensors_.end() ? nullptr : &found->second;
}

std::pair<Place, int64_t> AttentionOperands::slot_of(const Sequence& sequence, int64_t kv_head,
                                                     int64_t key) const {
  const int64_t page = signature_.page_size;
  if (page == 0) return {{packs_keys() ? 0 : sequence.index, kv_head}, sequence.kv_first + key};
  const int64_t entry = sequence.index * codegen::ceil_div(description_.kv_len, page) + key / page;
  return {{page_table_[entry], kv_head}, key % page};
}

std::vector<double> AttentionOperands::query_row(const Tensor& tensor, const Sequence& sequence,
                                                 int64_t head, int64_t query) const {
  const Geometry& g = tensor.geometry();
  std::vector<double> row(g.columns);
  tensor.gather(g.index({packs_queries() ? 0 : sequence.index, head}, sequence.q_first + query, 0),
                1, row);
  return row;
}

void AttentionOperands::key_row(const Tensor& tensor, const Sequence& sequence, int64_t kv_head,
                                int64_t key, std::vector<double>& row) const {
  const Geometry& g = tensor.geometry();
  auto [place, token] = slot_of(sequence, kv_head, key);
  row.resize(g.columns * g.group.count);
  if (g.group.count == 1) tensor.gather(g.index(place, token, 0), g.row_major() ? 1 : g.ld, row);
  for (int64_t i = 0; g.group.count > 1 && i < g.columns * g.group.count; ++i) {
    place.group = i / g.columns;
    row[i] = tensor.at(place, token, i % g.columns);
  }
  if (signature_.kv_dtype == signature_.dtype) return;
  for (double& value : row) value *= kCacheScale;
}

double AttentionOperands::operand(std::size_t index, const Sequence& sequence, int64_t head,
                                  int64_t query, int64_t key) const {
  const auto& p = description_;
  const codegen::ExpressionOperand& operand = signature_.operands[index];
  const std::array shape = {p.batch, p.heads, p.q_len, p.kv_len};
  const std::array at = {sequence.index, head, sequence.q_first + query, sequence.kv_first + key};
  int64_t element = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (has_axis(operand, 1U << axis)) element = element * shape.at(axis) + at.at(axis);
  }
  return operands_.at(operand.name).at({}, 0, element);
}

const void* AttentionOperands::upload(DeviceCopy& copy) const {
  auto& args = copy.keep(codegen::attention::default_args());
  for (const TensorRole& role : kTensorRoles) {
    const Tensor* tensor = find(role.name);
    if (tensor == nullptr) continue;
    const Geometry& g = tensor->geometry();
    codegen::member_at<ck_jit_attention_tensor>(args, role.argument) = {
        copy.upload(*tensor), g.outer.stride, g.inner.stride, g.row_major() ? g.ld : 1,
        g.row_major() ? 1 : g.ld};
  }
  auto& operands = copy.keep(std::vector<ck_jit_operand>());
  for (const auto& [name, tensor] : operands_) {
    operands.push_back(ck_jit_device_operand(name.c_str(), copy.upload(tensor)));
  }
  args.operands = operands.data(), args.operand_count = operands.size();
  args.q_len = description_.q_len, args.kv_len = description_.kv_len;
  if (signature_.is_merge()) return &args;

  std::vector<std::int32_t> q_offsets = {0}, kv_offsets = {0}, kv_lens;
  for (const Sequence& x : sequences_) {
    q_offsets.push_back(static_cast<std::int32_t>(x.q_first + x.q_len));
    kv_offsets.push_back(static_cast<std::int32_t>(x.kv_first + x.kv_room));
    kv_lens.push_back(static_cast<std::int32_t>(x.kv_len));
  }
  if (packs_queries()) args.q_offsets = copy.upload(q_offsets);
  if (packs_keys()) args.kv_offsets = copy.upload(kv_offsets);
  if (options_.ragged || !page_table_.empty()) args.kv_lens = copy.upload(kv_lens);
  if (!page_table_.empty()) args.page_table = copy.upload(page_table_);
  args.pages = static_cast<int64_t>(page_table_.size());
  if (signature_.kv_dtype != signature_.dtype) {
    args.k_scale.data = copy.upload(std::vector<float>{kCacheScale});
    args.v_scale.value = kCacheScale;
  }
  if (const Tensor* sinks = find("sinks")) args.sinks = static_cast<float*>(copy.upload(*sinks));
  if (const Tensor* sums = find("dsinks")) args.dsinks = static_cast<float*>(copy.upload(*sums));
  args.scale = options_.scale, args.seed = static_cast<int64_t>(options_.seed);
  return &args;
}

std::vector<Output> AttentionOperands::outputs() const {
  const auto& p = description_;
  const int64_t width = 2 * int64_t{signature_.head_dim + signature_.v_head_dim} + 64;
  const int64_t sequences = std::max<int64_t>(p.batch, 1);
  std::vector<Output> list;
  for (const TensorRole& role : kTensorRoles) {
    if (!role.is_written(signature_)) continue;
    const bool of_keys = role.side == TensorRole::keys;
    const int64_t others = of_keys ? p.q_len * p.heads / p.kv_heads : p.kv_len;
    Output output = {find(role.name), 1, width * others / (packs_keys() ? sequences : 1)};
    if (of_keys ? packs_keys() : packs_queries()) {
      for (const Sequence& x : sequences_)
        output.sections.push_back(of_keys ? x.kv_first : x.q_first);
      output.sections.push_back(of_keys ? p.kv_len : p.q_len);
    }
    list.push_back(output);
  }
  if (const Tensor* dsinks = find("dsinks"))
    list.push_back({dsinks, width * sequences * p.q_len + 1});
  return list;
}

void AttentionOperands::bound(const Sample& sample, const Expect& expect) const {
  for (const int64_t row : sample.rows) {
    const std::vector<Interval> bounds = attention_bounds(*this, sample, row);
    for (const int64_t column : sample.columns) expect(row, column, bounds[column]);
  }
}

std::vector<int64_t> AttentionOperands::sizes() const {
  return {description_.batch, description_.q_len, description_.kv_len};
}

std::string AttentionOperands::remark() const {
  const AttentionTrialOptions& x = options_;
  return fmt::format("pointer offset {}{}{}{}{}", x.offset, x.scattered ? ", own strides" : "",
                     x.transposed_v ? ", v transposed" : "", x.ragged ? ", ragged" : "",
                     x.sinks ? ", sinks" : "");
}

}  // namespace ck_jit::check
