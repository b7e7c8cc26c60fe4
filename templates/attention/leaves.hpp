// What the user's score and mask read, and the derivatives that the generator cannot spell inline.
#pragma once

#include "templates/attention/block.hpp"
#include "templates/tile/activations.hpp"

namespace ck_jit::device::attention {

struct OperandKind {
  Type type;
  u32 axes;
};

template <class Value>
struct Leaves {
  Value s, b, h, i, j;
  Value x[kMaxOperands];
};

// A query and a key of one sequence.
struct Pair {
  u32 head, query, key;
};

// The compiler may move these loads out of the loop, and drops those that nothing reads.
template <class C, int Which>
CK_DEVICE float read_operand(const Params& p, const Sequence<C>& sequence, Pair pair) {
  constexpr OperandKind kKind = C::kOperands[Which];
  const TensorRef& tensor = p.operands[Which].tensor;
  if (kKind.axes == 0 && tensor.address == 0) return p.operands[Which].value;
  u64 address = tensor.address;
  if (kKind.axes & kBatchAxis) address += sequence.index * tensor.batch;
  if (kKind.axes & kQueryAxis) address += sequence.q_first * tensor.token;
  if (kKind.axes & kKeyAxis) address += sequence.first_key() * tensor.column;
  if (kKind.axes & kHeadAxis) address += pair.head * tensor.head;
  if (kKind.axes & kQueryAxis) address += pair.query * tensor.token;
  if (kKind.axes & kKeyAxis) address += pair.key * tensor.column;

  using Element = Packed<kKind.type, 1>;
  if constexpr (Element::kBytes == 1) return Element{{load_constant<u8>(address)}}.get(0);
  if constexpr (Element::kBytes == 2) return Element{{load_constant<u16>(address)}}.get(0);
  return Element{load_constant<Words<Element::kWords>>(address)}.get(0);
}

template <class C>
CK_DEVICE Leaves<float> leaves_of(const Params& p, const Sequence<C>& sequence, Pair pair,
                                  float score) {
  Leaves<float> at = {score,
                      static_cast<float>(sequence.index),
                      static_cast<float>(pair.head),
                      static_cast<float>(static_cast<i32>(pair.query) + sequence.shift),
                      static_cast<float>(pair.key),
                      {}};
  for_each_index<0, C::kOperandCount>([&](auto which) CK_INLINE {
    constexpr int kWhich = decltype(which)::value;
    at.x[kWhich] = read_operand<C, kWhich>(p, sequence, pair);
  });
  return at;
}

CK_DEVICE float silu_slope(float x) {
  const float step = math::sigmoid(x);
  return step + x * step * (1 - step);
}

CK_DEVICE float gelu_slope(float x) {
  const float tail = math::normal_tail(math::abs(x));
  return (x < 0 ? tail : 1 - tail) + x * 0.39894228F * math::exp(-x * x / 2);
}

CK_DEVICE float gelu_tanh_slope(float x) {
  constexpr float kLinear = 1.59576912F, kCubic = 0.0713548163F;
  const float step = math::sigmoid(x * (kLinear + kCubic * x * x));
  return step + x * step * (1 - step) * (kLinear + 3 * kCubic * x * x);
}

}  // namespace ck_jit::device::attention
