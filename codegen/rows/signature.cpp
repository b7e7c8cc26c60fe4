#include "codegen/rows/signature.hpp"

#include "codegen/common/dtype.hpp"

namespace ck_jit::codegen::rows {
namespace {

constexpr std::int64_t kLeastGroup = 8, kLargestGroup = 1024;

bool is_wide_float(DType type) { return type == DType::f64 || type == DType::f32 || is_half(type); }
bool is_quantized(DType type) { return type == DType::i8 || is_narrow_float(type); }

DType float_type(std::string_view field, ck_jit_dtype number) {
  const DType type = known_type(field, number);
  if (type != DType::unspecified && !is_wide_float(type)) {
    reject("{} is {}; it must be f32, f16, bf16 or f64", field, name_of(type));
  }
  return type;
}

void check_features(const Traits& traits, const ck_jit_rows_problem& p) {
  const auto check = [&](Feature feature, std::string_view field, std::int64_t value) {
    if (value != 0 && !traits.has(feature)) reject("{} has no field '{}'", traits.name, field);
  };
  check(kWeight, "weight", p.weight);
  check(kBias, "bias", p.bias);
  check(kResidual, "residual", p.residual);
  check(kBackward, "backward", p.backward);
  check(kLog, "log", p.log);
  check(kQuantize, "quantize", p.quantize);
  check(kQuantize, "scale_dtype", p.scale_dtype);
  check(kChannels, "channels", p.channels);
  check(kChannels, "groups", p.groups);
  check(kChannels, "channels_last", p.channels_last);
}

void check_channels(const ck_jit_rows_problem& p) {
  check_size("channels", p.channels);
  if (p.channels == 0 || p.groups <= 0 || p.channels % p.groups != 0) {
    reject("{} channels cannot form {} equal groups", p.channels, p.groups);
  }
}

void check_sizes(const ck_jit_rows_problem& p) {
  launch_size("m", unset, p.m, range_of(p.m_range), kDynamic);
  launch_size("n", unset, p.n, range_of(p.n_range), kDynamic);
}

void check_scale(const Signature& s) {
  const bool suits = s.scale == DType::f8e8m0
                         ? s.quantize > 0 && s.y != DType::i8
                         : s.scale == DType::f8e4m3 && s.quantize == 16 && s.y == DType::f4e2m1;
  if (s.scale != DType::f32 && !suits) {
    reject(
        "scale_dtype is {}; it must be f32, or f8e8m0 for groups of fp8 or fp4, or f8e4m3 for "
        "groups "
        "of 16 fp4",
        name_of(s.scale));
  }
}

void check_output(const Signature& s) {
  const std::int64_t group = s.quantize;
  if (s.y == DType::f4e2m1 && group <= 0)
    reject("y_dtype is f4e2m1, so quantize must be a group's size");
  if (s.n != kDynamic) check_packing(s, s.n);
  if (group == 0) {
    if (is_wide_float(s.y) || (is_quantized(s.y) && !s.backward)) return;
    reject("y_dtype is {}; it must be a float, or in a forward pass i8", name_of(s.y));
  }
  if (s.backward) reject("a backward pass cannot quantize; run quantize on dx");
  if (!is_quantized(s.y))
    reject("y_dtype is {}; to quantize, make it fp8, fp4 or i8", name_of(s.y));
  if (group != CK_JIT_WHOLE_ROW &&
      (group < kLeastGroup || group > kLargestGroup || (group & (group - 1)) != 0)) {
    reject("quantize is {}; a group is the whole row, or a power of two from {} to {}", group,
           kLeastGroup, kLargestGroup);
  }
}

Expression epilogue_of(const ck_jit_rows_problem& p, DType usual) {
  Expression epilogue =
      parse_expression(p.epilogue == nullptr ? "" : p.epilogue, *operation_of(p.op).vocabulary);
  if (p.backward != 0 && !epilogue.nodes.empty()) {
    reject("a backward pass has no epilogue; give it the gradient of the y before the epilogue");
  }
  OperandTypes(p).assign(epilogue.operands, usual, "epilogue");
  return epilogue;
}

}  // namespace

int Signature::gradients() const {
  if (!backward) return 0;
  return (weight == DType::unspecified ? 0 : 1) + (bias == DType::unspecified ? 0 : 1);
}

int Signature::passes() const {
  return 1 + (has_function() ? 1 : 0) + (quantize == CK_JIT_WHOLE_ROW ? 1 : 0);
}

std::string Signature::name() const {
  std::string text =
      fmt::format("{}{}{}_{}_{}_n{}", log ? "log_" : "", traits->name, backward ? "_backward" : "",
                  name_of(x), name_of(y), n == kDynamic ? "x" : std::to_string(n));
  if (channels > 0) text += fmt::format("_c{}g{}{}", channels, groups, channels_last ? "last" : "");
  if (weight != DType::unspecified) text += fmt::format("_w{}", name_of(weight));
  if (bias != DType::unspecified) text += fmt::format("_b{}", name_of(bias));
  if (residual != DType::unspecified) text += fmt::format("_r{}", name_of(residual));
  if (quantize != 0) text += quantize > 0 ? fmt::format("_q{}", quantize) : "_qrow";
  if (scale != DType::f32) text += name_of(scale);
  if (!epilogue.nodes.empty()) text += "_fused" + digest_of(canonical_text(epilogue));
  return text;
}

Signature signature_of(const ck_jit_rows_problem& p) {
  Signature s;
  s.traits = &traits_of(p.op);
  check_features(*s.traits, p);
  check_sizes(p);
  s.backward = p.backward != 0, s.log = p.log != 0;
  s.n = compiled_length(p);
  if (s.traits->has(kChannels)) {
    check_channels(p);
    s.channels = p.channels, s.groups = p.groups, s.channels_last = p.channels_last != 0;
  }
  s.x = float_type("dtype", p.dtype);
  if (s.x == DType::unspecified) reject("dtype is missing");
  s.y = p.y_dtype == 0               ? s.x
        : p.y_dtype == CK_JIT_F4E2M1 ? DType::f4e2m1
                                     : known_type("y_dtype", p.y_dtype);
  if (p.scale_dtype != 0)
    s.scale =
        p.scale_dtype == CK_JIT_F8E8M0 ? DType::f8e8m0 : known_type("scale_dtype", p.scale_dtype);
  s.weight = float_type("weight", p.weight);
  s.bias = float_type("bias", p.bias);
  s.residual = float_type("residual", p.residual);
  s.quantize = p.quantize == 0 && !s.has_function() ? std::int64_t{CK_JIT_WHOLE_ROW} : p.quantize;
  check_output(s);
  check_scale(s);
  for (const DType type : {s.y, s.weight, s.bias, s.residual}) {
    if (type == DType::f64 && s.x != DType::f64) {
      reject("dtype is {}, whose arithmetic is f32, so no other type can be f64", name_of(s.x));
    }
  }
  s.epilogue = epilogue_of(p, s.x);
  return s;
}

void check_packing(const Signature& s, std::int64_t n, std::int64_t ldy) {
  if (s.y == DType::f4e2m1 && (n | ldy) % 2 != 0)
    reject("two f4e2m1 share a byte, so n and ldy must be even, not {}", n % 2 != 0 ? n : ldy);
}

std::int64_t compiled_length(const ck_jit_rows_problem& p) {
  return p.n_range.sizing == CK_JIT_SIZE_DYNAMIC || p.op == CK_JIT_GROUP_NORM ? kDynamic : p.n;
}

}  // namespace ck_jit::codegen::rows
