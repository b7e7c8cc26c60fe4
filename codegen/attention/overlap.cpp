#include "codegen/common/overlap.hpp"

#include "codegen/attention/arguments.hpp"
#include "codegen/common/dtype.hpp"

namespace ck_jit::codegen::attention {
namespace {

using device::attention::TensorRef;
using std::int64_t;

struct Region {
  const char* name;
  StridedView view;
  bool is_written;
};

// A view has three axes and a run. A tensor with no contiguous axis is taken with its gaps along
// the one of the shortest stride.
StridedView view_of(const TensorRef& ref, const Shape& shape, DType type) {
  std::array<StridedView::Axis, 4> axes = {
      {{shape[0], ref.batch}, {shape[1], ref.head}, {shape[2], ref.token}, {shape[3], ref.column}}};
  const int64_t bytes = bytes_of(type);
  const auto cost = [&](const StridedView::Axis& x) {
    return x.stride == bytes ? 0 : x.count == 1 ? 1 : x.stride == 0 ? INT64_MAX : x.stride;
  };
  for (auto& axis : axes) {
    if (cost(axis) < cost(axes[3])) std::swap(axis, axes[3]);
  }
  return {ref.address, (axes[3].count - 1) * axes[3].stride + bytes, {axes[0], axes[1], axes[2]}};
}

class Regions {
 public:
  Regions(const Signature& s, const Params& p) {
    for (const TensorRole& tensor : kTensorRoles) {
      const auto& ref = member_at<const TensorRef>(p, tensor.param);
      if (ref.address == 0) continue;
      Shape shape = shape_of(s, tensor, p);
      const bool has_chunks = s.split_cache && tensor.param == offsetof(Params, k);
      if (has_chunks) shape[3] = 128 / bits_of(s.kv_dtype);
      StridedView view = view_of(ref, shape, tensor.dtype(s));
      if (has_chunks) view.bytes += (s.head_dim / shape[3] - 1) * p.k_chunk;
      add({tensor.name, view, tensor.is_written(s)});
    }
    for (std::size_t i = 0; i < s.operands.size(); ++i) {
      const ExpressionOperand& x = s.operands[i];
      add({x.name.c_str(), view_of(p.operands[i].tensor, shape_of(x, p), x.dtype), false});
    }
    const int64_t heads = int64_t{p.kv_heads} * p.group, batch = p.batch;
    add_words("dsinks", p.dsinks, heads, true), add_words("sinks", p.sinks, heads);
    add_words("kv_lens", p.kv_lens, batch), add_words("device_seed", p.device_seed, 2);
    add_words("q_offsets", p.q_offsets, batch + 1),
        add_words("kv_offsets", p.kv_offsets, batch + 1);
    add({"k_scale", {p.k_scale.address, 4, {{{p.kv_heads, p.k_scale.stride}}}}, false});
    add({"v_scale", {p.v_scale.address, 4, {{{p.kv_heads, p.v_scale.stride}}}}, false});
    if (s.page_size == 0) return;
    const int64_t row = 4 * ceil_div(p.kv_len, s.page_size);
    add({"page_table", {p.page_table, row, {{{batch, p.page_table_stride}}}}, false});
  }

  const Region* begin() const { return regions_.data(); }
  const Region* end() const { return begin() + count_; }

 private:
  void add(const Region& region) {
    if (region.view.address != 0 && region.view.bytes > 0) regions_.at(count_++) = region;
  }

  void add_words(const char* name, std::uint64_t address, int64_t count, bool is_written = false) {
    add({name, {address, 4 * count}, is_written});
  }

  std::array<Region, 32> regions_;
  std::size_t count_ = 0;
};

}  // namespace

void check_overlap(const Signature& s, const Params& p) {
  const Regions regions(s, p);
  for (const Region& output : regions) {
    if (!output.is_written) continue;
    if (overlap_within(output.view) != Overlap::none) {
      reject("{} overlaps itself; check its strides", output.name);
    }
    for (const Region& other : regions) {
      const bool in_place = s.is_merge() && !other.is_written && other.view.is_same_as(output.view);
      if (&other == &output || in_place || overlap_of(output.view, other.view) == Overlap::none) {
        continue;
      }
      reject("{0} overlaps {1}, so the result would depend on timing. Give {0} memory of its own",
             output.name, other.name);
    }
  }
}

}  // namespace ck_jit::codegen::attention
