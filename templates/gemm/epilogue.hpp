// From sums to D, for a run of N neighbours in a row: scales, alpha, beta, the expression, the
// store. Every main loop ends here.
#pragma once

#include "templates/gemm/product.hpp"

namespace ck_jit::device {

// Scales that hold for all of k are cheapest here.
constexpr bool kLateAScale =
    kAScale.scaling == Scaling::tensor || kAScale.scaling == Scaling::channel;
constexpr bool kLateBScale =
    kBScale.scaling == Scaling::tensor || kBScale.scaling == Scaling::channel;
// Whether the epilogue reads anything but C.
constexpr bool kFetches = kOperandCount > 0 || kLateAScale || kLateBScale;

// A run starts inside D, at a column that is a multiple of N.
template <int N>
struct Place {
  u32 row, column;
  u32 count;
  bool whole = false;  // the caller knows that the run is complete, and aligned in every operand

  CK_DEVICE Place(const Product& product, u32 at_row, u32 at_column)
      : row(at_row),
        column(at_column),
        count(kN != kDynamic && kN % N == 0 ? N : smaller<u32>(N, product.n() - at_column)) {}

  template <Type T, bool RowMajor>
  CK_DEVICE Packed<T, N> load(Global matrix, i64 ld) const {
    if (RowMajor && whole) return Packed<T, N>::load_whole(advance<T>(matrix, row * ld + column));
    if constexpr (RowMajor)
      return Packed<T, N>::load_some(advance<T>(matrix, row * ld + column), count);
    return Packed<T, N>::gather(advance<T>(matrix, column * ld + row), ld, count);
  }

  template <Type T, bool RowMajor>
  CK_DEVICE void store(Global matrix, i64 ld, const Packed<T, N>& run) const {
    if (RowMajor && whole) return run.store_whole(advance<T>(matrix, row * ld + column));
    if constexpr (RowMajor) return run.store_some(advance<T>(matrix, row * ld + column), count);
    run.scatter(advance<T>(matrix, column * ld + row), ld, count);
  }
};

// The expression's operands from the Ith on.
template <int N, int I = 0>
struct Operands {
  static constexpr Type kType = kOperands[I].matrix.type;
  static constexpr bool kRowMajor = kOperands[I].matrix.row_major;
  static constexpr Indexing kIndexing = kOperands[I].indexing;
  static constexpr bool kOutput = kOperands[I].output;
  static constexpr int kWidth = kIndexing >= Indexing::by_column ? N : 1;

  Packed<kType, kWidth> run;
  Operands<N, I + 1> rest;

  static CK_DEVICE Global base(const Product& product) {
    const OperandRef& ref = product.p.operands[I];
    return advance<kType>(product.strided<kType>(ref.matrix), product.group * ref.group_stride);
  }

  CK_DEVICE void fetch(const Product& product, const Place<N>& place) {
    const MatrixRef& ref = product.p.operands[I].matrix;
    if constexpr (kIndexing == Indexing::scalar) {
      run = ref.address != 0 ? run.load_whole(base(product)) : Packed<kType, 1>{};
    } else if constexpr (kIndexing == Indexing::by_row) {
      run = run.load_whole(advance<kType>(base(product), place.row));
    } else if constexpr (kIndexing == Indexing::by_column) {
      run = place.template load<kType, true>(base(product), 0);
    } else if constexpr (!kOutput) {
      run = place.template load<kType, kRowMajor>(base(product), ref.ld);
    }
    rest.fetch(product, place);
  }

  CK_DEVICE void get(const GemmParams& p, int i, Real (&x)[kOperandCount + 1]) const {
    if constexpr (!kOutput) x[I] = run.template get<Real>(i % kWidth);
    if (kIndexing == Indexing::scalar && p.operands[I].matrix.address == 0) {
      x[I] = static_cast<Real>(p.operands[I].value);
    }
    rest.get(p, i, x);
  }

  static CK_DEVICE void save(const Product& product, const Place<N>& place,
                             const Real (&x)[N][kOperandCount + 1]) {
    if constexpr (kOutput) {
      Real values[N];
#pragma unroll
      for (int i = 0; i < N; ++i) values[i] = x[i][I];
      place.template store<kType, kRowMajor>(base(product), product.p.operands[I].matrix.ld,
                                             Packed<kType, N>::of(values));
    }
    Operands<N, I + 1>::save(product, place, x);
  }
};

template <int N>
struct Operands<N, kOperandCount> {
  CK_DEVICE void fetch(const Product&, const Place<N>&) {}
  CK_DEVICE void get(const GemmParams&, int, Real (&)[kOperandCount + 1]) const {}
  static CK_DEVICE void save(const Product&, const Place<N>&,
                             const Real (&)[N][kOperandCount + 1]) {}
};

// Fetching is apart from evaluating, so that a caller can have several runs' loads in flight.
// Without MayReadC, the caller knows that beta is 0.
template <int N, bool MayReadC = true>
struct Epilogue {
  static constexpr bool kHasC = MayReadC && !kGated;
  static constexpr int kBScales = kBScale.scaling == Scaling::channel ? N : 1;

  Packed<kC.type, N> c = {};
  Packed<kAScale.type, 1> a_scale = {};
  Packed<kBScale.type, kBScales> b_scale[kHalves] = {};
  Operands<N> operands;

  CK_DEVICE void fetch(const Product& product, const Place<N>& place) {
    const GemmParams& p = product.p;
    if (kHasC && p.beta != 0) {
      c = place.template load<kC.type, kC.row_major>(product.matrix<kC.type>(p.c), p.c.ld);
    }
    if (kLateAScale && product.multiplies) {
      a_scale = a_scale.load_whole(product.scale_at<false>(p.a_scale.address, place.row, 0));
    }
    if (kLateBScale && product.multiplies) {
#pragma unroll
      for (u32 half = 0; half < kHalves; ++half) {
        const u32 channel = half * product.n() + place.column;
        const Global factors = product.scale_at<true>(p.b_scale.address, channel, 0);
        b_scale[half] = place.whole || kBScales == 1
                            ? b_scale[half].load_whole(factors)
                            : b_scale[half].load_some(factors, place.count);
      }
    }
    operands.fetch(product, place);
  }

  // Stores the expression's own outputs, and gives D's elements. sums[1] is the up half.
  CK_DEVICE Packed<kD.type, N> evaluate(const Product& product, const Place<N>& place,
                                        const Sum (&sums)[kHalves][N]) const {
    const GemmParams& p = product.p;
    const Real alpha =
        static_cast<Real>(p.alpha) * (kLateAScale ? a_scale.template get<Real>(0) : 1);
    Real x[N][kOperandCount + 1];
    Real results[N];
#pragma unroll
    for (int i = 0; i < N; ++i) {
      Real acc[kHalves];
#pragma unroll
      for (u32 half = 0; half < kHalves; ++half) {
        const Real scale = kLateBScale ? b_scale[half].template get<Real>(i % kBScales) : 1;
        acc[half] = alpha * scale * static_cast<Real>(sums[half][i]);
      }
      if (kHasC) acc[0] = multiply_add(static_cast<Real>(p.beta), c.template get<Real>(i), acc[0]);
      operands.get(p, i, x[i]);
      results[i] = expression(acc[0], acc[kHalves - 1], x[i]);
    }
    operands.save(product, place, x);
    return Packed<kD.type, N>::of(results);
  }

  CK_DEVICE void finish(const Product& product, const Place<N>& place,
                        const Sum (&sums)[kHalves][N]) const {
    const MatrixRef& d = product.p.d;
    place.template store<kD.type, kD.row_major>(product.matrix<kD.type>(d), d.ld,
                                                evaluate(product, place, sums));
  }
};

}  // namespace ck_jit::device
