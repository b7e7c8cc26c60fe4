// What follows the function of a row: the weight, the bias and the user's expression.
#pragma once

#include "templates/rows/walk.hpp"
#include "templates/tile/activations.hpp"

namespace ck_jit::device::rows {

struct OperandKind {
  Type type;
  bool by_row, by_column;
};

// What a vector holds for each element of a packet: its neighbouring elements if `Spread`, or else
// the same one.
template <class C, Type T, bool Spread>
class Factors {
 public:
  CK_DEVICE Factors(u64 address, i64 index, bool is_single = false)
      : packet_(load(element<T>(address, index), is_single)) {}

  CK_DEVICE typename C::Real operator[](u32 i) const {
    return packet_.template get<typename C::Real>(Spread ? i : 0);
  }

 private:
  using Packet = Packed<T, Spread ? C::kWidth : 1>;

  // A ragged row's packets may start at any column.
  static CK_DEVICE Packet load(Global address, bool is_single) {
    if constexpr (C::kSingles > 0) {
      if (is_single || kNeedsAlignment)
        return Packet::gather(address, 1, is_single ? 1 : C::kWidth);
    }
    return Packet::load_whole(address);
  }

  Packet packet_;
};

// The weights of a packet that starts at `column`, and runs along the columns if `Spread`.
template <class C, bool Spread>
CK_DEVICE auto weights_at(const Params& p, Place column) {
  if constexpr (C::kHasWeight) {
    return Factors<C, C::kWeight, Spread>(p.weight, column.index, column.is_single);
  } else {
    struct Ones {
      CK_DEVICE typename C::Real operator[](u32 /*i*/) const { return 1; }
    };
    return Ones();
  }
}

// Loads what one packet needs. Where packets share that, it serves them all.
template <class C, bool Spread>
class Epilogue {
  using Real = typename C::Real;

 public:
  CK_DEVICE Epilogue(const Params& p, u32 row, Place column) {
    const auto weights = weights_at<C, Spread>(p, column);
    unroll<C::kWidth>([&](u32 i) CK_INLINE { weights_[i] = weights[i]; });
    if constexpr (C::kHasBias) {
      const Factors<C, C::kBias, Spread> biases(p.bias, column.index, column.is_single);
      unroll<C::kWidth>([&](u32 i) CK_INLINE { biases_[i] = biases[i]; });
    }
    for_each_index<0, C::kOperandCount>([&](auto which) CK_INLINE {
      constexpr int kWhich = decltype(which)::value;
      constexpr OperandKind kKind = C::kOperands[kWhich];
      const RowsRef& ref = p.operands[kWhich].rows;
      if (!kKind.by_row && !kKind.by_column && ref.address == 0) {
        const auto value = static_cast<Real>(p.operands[kWhich].value);
        unroll<C::kWidth>([&](u32 i) CK_INLINE { operands_[i][kWhich] = value; });
      } else {
        const Factors<C, kKind.type, Spread && kKind.by_column> values(
            ref.address, (kKind.by_row ? row * ref.ld : 0) + (kKind.by_column ? column.index : 0),
            column.is_single);
        unroll<C::kWidth>([&](u32 i) CK_INLINE { operands_[i][kWhich] = values[i]; });
      }
    });
  }

  CK_DEVICE void apply(Real (&y)[C::kWidth]) const {
    unroll<C::kWidth>([&](u32 i) CK_INLINE {
      y[i] = C::kHasBias ? multiply_add(y[i], weights_[i], biases_[i]) : y[i] * weights_[i];
      y[i] = C::expression(y[i], operands_[i]);
    });
  }

 private:
  Real weights_[C::kWidth], biases_[C::kWidth] = {};
  Real operands_[C::kWidth][C::kOperandCount + 1];
};

}  // namespace ck_jit::device::rows
