#include "codegen/attention/arguments.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "codegen/common/binding.hpp"
#include "codegen/common/dtype.hpp"

namespace ck_jit::codegen::attention {
namespace {

using device::attention::TensorRef;
using std::int64_t;
using Args = ck_jit_attention_args;

// Expressions take places as f32.
constexpr int64_t kMaxExactLength = 1 << 24;

bool is_empty(const Shape& shape) { return std::count(shape.begin(), shape.end(), 0) > 0; }

// An axis of one element gets the stride 0, so that any index reads that element.
TensorRef place(const char* name, const void* data, DType type, const Shape& shape, Shape strides) {
  const int64_t bytes = bytes_of(type);
  int64_t span = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) strides[axis] = 0;
    if (strides[axis] < 0)
      reject("{} has the stride {}; none may be negative", name, strides[axis]);
    span = extent(name, span, shape[axis] - 1, strides[axis]);
  }
  return {address_of(name, data, bytes), strides[0] * bytes, strides[1] * bytes, strides[2] * bytes,
          strides[3] * bytes};
}

// A pointer that would be ignored is most likely a field that the problem lacks.
void refuse(const void* pointer, const char* name, const char* reason) {
  if (pointer != nullptr) reject("{} is given, but {}", name, reason);
}

std::uint64_t optional_words(const char* name, const void* pointer) {
  return pointer == nullptr ? 0 : address_of(name, pointer, 4);
}

class Binder {
 public:
  Binder(const Signature& s, const Description& problem, const Args& args, Bound& bound)
      : s_(s), problem_(problem), args_(args), bound_(bound), p_(bound.params) {}

  bool bind() {
    bound_ = {{}, true, true};
    bind_sizes();
    const bool has_keys = s_.is_backward() && p_.kv_len > 0;
    if ((p_.batch == 0 || (p_.q_len == 0 && !has_keys)) && args_.dsinks == nullptr) return false;
    bind_sequences();
    bind_cache();
    bind_numbers();
    for (const TensorRole& tensor : kTensorRoles) bind_tensor(tensor);
    for (std::size_t i = 0; i < s_.operands.size(); ++i)
      bind_operand(s_.operands[i], p_.operands[i]);
    const TensorRef &k = p_.k, &v = p_.v;
    p_.v_is_k =
        k.address == v.address && k.batch == v.batch && k.head == v.head && k.token == v.token;
    return true;
  }

 private:
  void bind_sizes() {
    const Description& x = problem_;
    check_launch_fields(x);
    const auto length = [&](const char* name, int64_t own, int64_t usual, const auto& range) {
      const int64_t size = launch_size(name, own, usual, range_of(range), kDynamic);
      const int64_t limit = s_.has_expression() ? kMaxExactLength : device::attention::kMaxLength;
      if (size > limit) {
        reject("{} is {}; the limit is {}{}", name, size, limit,
               s_.has_expression() ? " with a score or a mask" : "");
      }
      return static_cast<std::uint32_t>(size);
    };
    p_.batch = length("batch", args_.batch, x.batch, x.batch_range);
    p_.q_len = length("q_len", args_.q_len, x.q_len, x.q_len_range);
    p_.kv_len = length("kv_len", args_.kv_len, x.kv_len, x.kv_len_range);
    p_.kv_heads = kv_heads_of(x), p_.group = x.heads / p_.kv_heads;
    const auto check_rows = [&](const char* name, int64_t heads, int64_t tokens, bool is_packed) {
      check_size(name, heads * (is_packed ? tokens + p_.batch : tokens));
      check_size(name, heads * tokens * (is_packed ? 1 : p_.batch));
    };
    check_rows("batch * heads * q_len", x.heads, p_.q_len, x.packed != 0);
    if (!s_.is_backward()) return;
    check_rows("batch * kv_heads * kv_len", p_.kv_heads, p_.kv_len, args_.kv_offsets != nullptr);
  }

  void bind_sequences() {
    if (problem_.packed == 0) refuse(args_.q_offsets, "q_offsets", "the problem is not packed");
    if (problem_.packed != 0) p_.q_offsets = address_of("q_offsets", args_.q_offsets, 4);
    p_.kv_offsets = optional_words("kv_offsets", args_.kv_offsets);
    p_.kv_lens = optional_words("kv_lens", args_.kv_lens);
    const Window window = window_of(problem_);
    p_.left = window.left, p_.right = window.right, p_.top_left = problem_.top_left;
  }

  void bind_cache() {
    bind_scale("k_scale", args_.k_scale, p_.k_scale);
    bind_scale("v_scale", args_.v_scale, p_.v_scale);
    if (s_.page_size == 0) return refuse(args_.page_table, "page_table", "there is no page_size");
    if (p_.kv_len == 0) return;
    check_size("pages", args_.pages);
    if (args_.pages == 0) reject("pages is 0; give the count of pages that k and v hold");
    p_.pages = args_.pages;
    p_.page_table = address_of("page_table", args_.page_table, 4);
    const int64_t stride = args_.page_table_stride;
    check_size("page_table_stride", stride);
    if (p_.kv_offsets == 0) {
      p_.page_table_stride = 4 * (stride == 0 ? ceil_div(p_.kv_len, s_.page_size) : stride);
    }
    if (!s_.split_cache) return;
    check_size("k_chunk_stride", args_.k_chunk_stride);
    p_.k_chunk =
        args_.k_chunk_stride == 0 ? 16 * s_.page_size : bytes_of(s_.kv_dtype, args_.k_chunk_stride);
    bound_.is_aligned &= p_.k_chunk % 16 == 0;
  }

  void bind_scale(const char* name, const ck_jit_kv_scale& given,
                  device::attention::ScaleRef& scale) const {
    if (s_.kv_dtype == s_.dtype && (given.data != nullptr || given.value != 0)) {
      reject("{} is given, but k and v have no 8-bit type", name);
    }
    if (given.stride < 0 || given.stride > max_size / 4) {
      reject("the stride of {} is {}", name, given.stride);
    }
    scale = {optional_words(name, given.data), static_cast<std::uint32_t>(4 * given.stride),
             given.value == 0 ? 1 : static_cast<float>(given.value)};
  }

  void bind_numbers() {
    p_.scale = static_cast<float>(args_.scale == 0 ? 1 / std::sqrt(s_.head_dim) : args_.scale);
    if (!std::isfinite(p_.scale)) reject("scale is {}; it must be a finite f32", args_.scale);
    bound_.is_plain &= s_.op != CK_JIT_ATTENTION || (p_.scale > 0 && std::isnormal(p_.scale));

    p_.sinks = optional_words("sinks", args_.sinks);
    if (!s_.is_backward()) refuse(args_.dsinks, "dsinks", "this is no backward pass");
    if (p_.sinks == 0) refuse(args_.dsinks, "dsinks", "sinks is not");
    p_.dsinks = optional_words("dsinks", args_.dsinks);

    const double share = problem_.dropout;
    p_.seed = args_.seed, p_.device_seed = optional_words("device_seed", args_.device_seed);
    p_.drop_below = static_cast<std::uint32_t>(std::min(share * 0x1p32, 0x1p32 - 1));
    p_.kept_scale = share == 1 ? 0 : static_cast<float>(1 / (1 - share));
  }

  void bind_tensor(const TensorRole& tensor) {
    const auto& given = member_at<const ck_jit_attention_tensor>(args_, tensor.argument);
    const Use use = tensor.use_in(s_);
    if (use == Use::absent)
      return refuse(given.data, tensor.name, "this problem has no use for it");
    Shape shape = shape_of(s_, tensor, p_);
    const bool is_optional = use == Use::optional_input || use == Use::optional_output;
    if (is_empty(shape) || (is_optional && given.data == nullptr)) return;

    const DType type = tensor.dtype(s_);
    const int64_t bytes = bytes_of(type), vector = 16 / bytes;
    const bool is_split = s_.split_cache && tensor.side == TensorRole::keys;
    const bool has_token_runs = is_split && tensor.row == TensorRole::v_head;
    Shape strides = {given.batch_stride, given.head_stride, given.token_stride,
                     given.column_stride};
    if (strides == Shape{}) {
      const int64_t head = extent(tensor.name, 0, shape[2], shape[3]);
      strides = {extent(tensor.name, 0, shape[1], head), head, is_split ? vector : shape[3], 1};
      if (has_token_runs) strides[2] = 1, strides[3] = shape[2];
    }
    if (strides[3] == 0) strides[3] = 1;
    const TensorRef ref = place(tensor.name, given.data, type, shape, strides);
    member_at<TensorRef>(p_, tensor.param) = ref;
    if (tensor.row > TensorRole::v_head) return;

    const int64_t length = shape[has_token_runs ? 2 : 3];
    const int64_t along = has_token_runs ? ref.token : ref.column;
    const int64_t across = has_token_runs ? ref.column : ref.token;
    bound_.is_plain &= length == 1 || along == bytes;
    // Only what a workgroup walks along has 24-bit offsets.
    if (tensor.side == TensorRole::keys || s_.is_backward()) {
      bound_.is_plain &= ref.token < device::attention::kLongStride;
    }
    const auto starts = static_cast<int64_t>(ref.address) | ref.batch | ref.head | across;
    bound_.is_aligned &= (starts & (std::gcd(length, vector) * bytes - 1)) == 0;
  }

  void bind_operand(const ExpressionOperand& operand, device::attention::OperandRef& ref) const {
    const ck_jit_operand& given = find_operand(args_.operands, args_.operand_count, operand.name);
    if (given.data == nullptr && operand.indexing == Indexing::scalar) {
      ref.value = static_cast<float>(given.value);
      return;
    }
    const Shape shape = shape_of(operand, p_);
    if (is_empty(shape)) return;
    check_pointer_type(given, operand.dtype);

    // From the last axis back. The first two are packed by 0, and the others by `unset`.
    const std::array own = {given.group_stride, given.ld, given.stride, given.outer_stride};
    Shape strides = {};
    std::size_t taken = 0;
    int64_t packed = 1;
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      if ((static_cast<unsigned>(operand.indexing) >> axis & 1U) == 0) continue;
      const int64_t stride = own.at(taken);
      const bool is_packed = stride == unset || (stride == 0 && taken < 2);
      strides[axis] = is_packed ? packed : stride == CK_JIT_BROADCAST ? 0 : stride;
      if (strides[axis] > 0) packed = extent(given.name, 0, shape[axis], strides[axis]);
      ++taken;
    }
    ref.tensor = place(given.name, given.data, operand.dtype, shape, strides);
  }

  const Signature& s_;
  const Description& problem_;
  const Args& args_;
  Bound& bound_;
  Params& p_;
};

}  // namespace

Shape shape_of(const Signature& s, const TensorRole& tensor, const Params& p) {
  const int64_t columns = tensor.columns(s, p.kv_len);
  if (tensor.side == TensorRole::queries) {
    return {p.q_offsets != 0 ? 1 : p.batch, int64_t{p.kv_heads} * p.group, p.q_len, columns};
  }
  if (s.page_size > 0) return {p.pages, p.kv_heads, s.page_size, columns};
  return {p.kv_offsets != 0 ? 1 : p.batch, p.kv_heads, p.kv_len, columns};
}

Shape shape_of(const ExpressionOperand& operand, const Params& p) {
  Shape shape = {p.batch, int64_t{p.kv_heads} * p.group, p.q_len, p.kv_len};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if ((static_cast<unsigned>(operand.indexing) >> axis & 1U) == 0) shape[axis] = 1;
  }
  return shape;
}

bool bind_arguments(const Signature& s, const Description& problem, const Args& args,
                    Bound& bound) {
  return Binder(s, problem, args, bound).bind();
}

}  // namespace ck_jit::codegen::attention
