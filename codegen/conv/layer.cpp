#include "codegen/conv/layer.hpp"

#include <algorithm>
#include <numeric>

#include "codegen/common/description.hpp"
#include "codegen/common/dtype.hpp"
#include "codegen/common/sizes.hpp"
#include "codegen/conv/operations.hpp"

namespace ck_jit::codegen::conv {
namespace {

// Kernels count in 32 bits, and these leave them room for padding and for what lies past an edge.
constexpr int64_t kMostPlaces = (1 << 30) - 1, kMostReach = 1 << 27, kMostStride = 1 << 15;
constexpr int64_t kMostChannels = 1 << 24, kMostDepth = 1 << 28, kMostMembers = 1 << 28;
constexpr int64_t kMostPixels = 2'000'000'000, kLongestRun = 16;

void check_within(std::string_view name, int64_t value, int64_t low, int64_t high) {
  if (value < low || value > high)
    reject("{} is {}; it must be from {} to {}", name, value, low, high);
}

int64_t or_one(int64_t value) { return value == 0 ? 1 : value; }

void set_types(const Description& p, Layer& layer) {
  const DType type = known_type("dtype", p.dtype), w = known_type("w_dtype", p.w_dtype);
  const DType result = known_type("out_dtype", p.out_dtype);
  if (type == DType::unspecified || type == DType::i32) {
    reject("dtype must be one of f64, f32, f16, bf16, i8 and the fp8 types");
  }
  if (bits_of(type) == 8 && p.op != CK_JIT_CONV) {
    reject("dtype is {}, but gradients are in f64, f32, f16 or bf16", name_of(type));
  }
  if (w != DType::unspecified && w != type && !(is_fp8(w) && is_fp8(type))) {
    reject("x is {} and w is {}; they must be of one type, or both fp8", name_of(type), name_of(w));
  }
  layer.dtype = type, layer.w_dtype = w == DType::unspecified ? type : w;
  layer.result_dtype = result != DType::unspecified ? result
                       : is_fp8(type)               ? DType::bf16
                       : type == DType::i8          ? DType::i32
                                                    : type;
  layer.math = static_cast<Math>(p.math);
  check_enum("math", layer.math, Math::flush_denormals);
  if (layer.math == Math::tf32 && type != DType::f32) {
    reject("math is tf32, which needs f32 operands, not {}", name_of(type));
  }
}

void set_channels(const Description& p, Layer& layer) {
  layer.groups = or_one(p.groups);
  check_within("in_channels", p.in_channels, 1, kMostChannels);
  check_within("out_channels", p.out_channels, 1, kMostChannels);
  check_within("groups", layer.groups, 1, kMostChannels);
  if (p.in_channels % layer.groups != 0 || p.out_channels % layer.groups != 0) {
    reject("{} groups do not divide both in_channels, {}, and out_channels, {}", layer.groups,
           p.in_channels, p.out_channels);
  }
  layer.x_channels = p.in_channels / layer.groups, layer.y_channels = p.out_channels / layer.groups;
  if (layer.transposed) std::swap(layer.x_channels, layer.y_channels);
}

Axis axis_of(const Description& p, int i, bool backward) {
  const int64_t taps = p.kernel[i], stride = or_one(p.stride[i]), dilation = or_one(p.dilation[i]);
  check_within("a kernel's size", taps, 1, kMostReach);
  check_within("a stride", stride, 1, kMostStride);
  check_within("a dilation", dilation, 1, kMostReach / taps);
  check_within("a padding", p.padding_before[i], 0, kMostReach);
  check_within("a padding", p.padding_after[i], 0, kMostReach);
  const int64_t extra = p.output_padding[i];
  if (extra != 0 && p.transposed == 0)
    reject("output_padding is only for a transposed convolution");
  if (extra < 0 || extra >= std::max(stride, dilation)) {
    reject("output_padding is {}; it must be under the stride, {}, or the dilation, {}", extra,
           stride, dilation);
  }
  const auto narrow = [](int64_t x) { return static_cast<std::int32_t>(x); };
  const int64_t common = std::gcd(stride, dilation), period = stride / common;
  int64_t inverse = 0;
  while (backward && (inverse * (dilation / common) - 1) % period != 0) ++inverse;
  return {narrow(taps),
          narrow(stride),
          narrow(dilation),
          narrow(p.padding_before[i]),
          narrow(p.padding_after[i] - extra),
          backward,
          narrow(common),
          narrow(inverse)};
}

void set_axes(const Description& p, Layer& layer) {
  check_within("the count of spatial axes", p.dims, 1, kAxes);
  layer.dims = p.dims;
  layer.axes.fill({1, 1, 1, 0, 0, layer.is_backward(), 1, 0});
  int64_t depth = std::max(layer.x_channels, layer.y_channels);
  for (int i = 0; i < p.dims; ++i) {
    layer.axes.at(layer.outermost() + i) = axis_of(p, i, layer.is_backward());
    depth *= p.kernel[i];
    if (depth > kMostDepth) {
      reject("a kernel of {} times a group's channels is more than the limit of {}",
             to_text(p.kernel, p.dims), kMostDepth);
    }
  }
  if (layer.phases() > kMostMembers / layer.groups) {
    reject("strides of {} times {} groups are more than the limit of {}", to_text(p.stride, p.dims),
           layer.groups, kMostMembers);
  }
}

Expression epilogue_of(const Description& p, DType usual) {
  Expression epilogue = parse_expression(p.epilogue, conv_vocabulary());
  if (!epilogue.nodes.empty() && p.op == CK_JIT_CONV_WEIGHT_GRAD) {
    reject("conv_weight_grad takes no epilogue");
  }
  OperandTypes(p).assign(epilogue.operands, usual, "epilogue");
  for (ExpressionOperand& operand : epilogue.operands) {
    if (operand.indexing == Indexing::by_row) {
      reject(
          "{0}[m] has no meaning in a convolution; {0}[n] is by channel, and {0}[m,n] is shaped "
          "like the result",
          operand.name);
    }
    operand.layout = Layout::row_major;
  }
  return epilogue;
}

int64_t window_of(const Axis& axis) { return int64_t{axis.taps - 1} * axis.dilation + 1; }

int64_t x_for(const Axis& axis, int64_t y) {
  return (y - 1) * axis.stride + window_of(axis) - axis.before - axis.after;
}

void check_pixels(int64_t images, const Places& size, int dims) {
  double pixels = static_cast<double>(images) * static_cast<double>(size[0] * size[1]);
  pixels *= static_cast<double>(dims > 1 ? round_up(size[2], kLongestRun) : size[2] + kLongestRun);
  if (pixels > kMostPixels) {
    reject("a batch of {} images of {} has more than the limit of {} pixels", images,
           to_text(&size.at(kAxes - dims), dims), kMostPixels);
  }
}

}  // namespace

std::string to_text(const int64_t* numbers, int count) {
  return fmt::format("{}", fmt::join(numbers, numbers + count, "x"));
}

bool Layer::takes_patches() const {
  return std::all_of(axes.begin(), axes.end(), [](const Axis& x) {
    return x.stride == x.taps && (x.dilation == 1 || x.taps == 1) && x.before == 0 && x.after == 0;
  });
}

Layer Layer::folded() const {
  Layer layer = *this;
  layer.patch = kernel(), layer.x_channels *= taps();
  // What a stride leaves over is one more place, which sees nothing of y.
  for (Axis& x : layer.axes) x = {1, 1, 1, 0, x.taps > 1 ? -1 : 0, true, 1, 0};
  return layer;
}

Extent Layer::extent(int64_t batch, const int64_t* size) const {
  check_size("batch", batch);
  Extent e = {batch, {1, 1, 1}, {1, 1, 1}};
  for (int a = outermost(); a < kAxes; ++a) {
    const Axis& axis = axes.at(a);
    const int64_t own = size[a - outermost()], padded = own + axis.before + axis.after;
    if (own < 1 || own > kMostPlaces) {
      reject("x has the size {}; each must be from 1 to {}", to_text(size, dims), kMostPlaces);
    }
    if (!transposed && padded < window_of(axis)) {
      reject(
          "x has the size {}. Along axis {} that is {} with its padding, which is less than the "
          "kernel's {} places with its dilation",
          to_text(size, dims), a - outermost(), padded, window_of(axis));
    }
    const int64_t other =
        transposed ? x_for(axis, own) : (padded - window_of(axis)) / axis.stride + 1;
    if (other < 1 || other > kMostPlaces || (!transposed && padded > kMostPlaces)) {
      reject("x has the size {}, which along axis {} gives a y of {}; it must be from 1 to {}",
             to_text(size, dims), a - outermost(), other, kMostPlaces);
    }
    e.x.at(a) = transposed ? other : own, e.y.at(a) = transposed ? own : other;
  }
  check_pixels(std::max<int64_t>(batch, 1), e.x, dims);
  check_pixels(std::max<int64_t>(batch, 1), e.y, dims);
  return e;
}

Extent Layer::extent_with(int64_t images, const Places& y) const {
  Extent e = {images, {}, y};
  for (int a = 0; a < kAxes; ++a) {
    const Axis& axis = axes.at(a);
    if (x_for(axis, y.at(a)) < 1) e.y.at(a) += ceil_div(1 - x_for(axis, y.at(a)), axis.stride);
    e.x.at(a) = x_for(axis, e.y.at(a));
  }
  return e;
}

std::string Layer::name() const {
  std::string text = fmt::format("{}{}_{}", operation_of(op).name, transposed ? "_transposed" : "",
                                 name_of(dtype));
  if (w_dtype != dtype) text += fmt::format("x{}", name_of(w_dtype));
  if (result_dtype != dtype) text += fmt::format("_to_{}", name_of(result_dtype));
  text += fmt::format("_{}{}_g{}_c{}_k{}", channels_last ? "last" : "first",
                      filters_agree ? "" : "_mixed", groups, x_channels, y_channels);
  for (int a = outermost(); a < kAxes; ++a) {
    const Axis& x = axes.at(a);
    text += fmt::format("_t{}s{}d{}p{}{}{}", x.taps, x.stride, x.dilation, x.before,
                        x.after < 0 ? 'n' : 'p', std::abs(x.after));
  }
  if (math != Math::standard) text += fmt::format("_math{}", static_cast<int>(math));
  if (!epilogue.nodes.empty()) text += "_fused" + digest_of(canonical_text(epilogue));
  return text;
}

Layer layer_of(const Description& p) {
  Layer layer = {};
  operation_of(p.op);
  layer.op = p.op, layer.transposed = p.transposed != 0;
  layer.pass = p.op == CK_JIT_CONV_WEIGHT_GRAD             ? Pass::weight_grad
               : (p.op == CK_JIT_CONV) != layer.transposed ? Pass::forward
                                                           : Pass::input_grad;
  set_types(p, layer);
  set_channels(p, layer);
  set_axes(p, layer);
  check_within("w_layout", p.w_layout, CK_JIT_W_AS_X, CK_JIT_W_CHANNELS_LAST);
  layer.channels_last = p.channels_last != 0;
  layer.filters_agree = p.w_layout == CK_JIT_W_AS_X || layer.taps() == 1 || layer.x_channels == 1 ||
                        (p.w_layout == CK_JIT_W_CHANNELS_LAST) == layer.channels_last;
  layer.epilogue = epilogue_of(p, layer.result_dtype);
  check_range("batch", range_of(p.batch_range));
  layer.extent(p.batch, p.size);
  return layer;
}

}  // namespace ck_jit::codegen::conv
