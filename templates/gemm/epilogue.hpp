// From sums to D, for a run of N neighbours in a row: scales, alpha, beta, the expression, the
// store. Every main loop ends here.
#pragma once

#include "templates/gemm/operands.hpp"

namespace ck_jit::device {

// Scales that hold for all of k are cheapest here.
template <class C>
constexpr bool kLateAScale =
    C::kAScale.scaling == Scaling::tensor || C::kAScale.scaling == Scaling::channel;
template <class C>
constexpr bool kLateBScale =
    C::kBScale.scaling == Scaling::tensor || C::kBScale.scaling == Scaling::channel;
// Whether the epilogue reads anything but C.
template <class C>
constexpr bool kFetches = C::kOperandCount > 0 || kLateAScale<C> || kLateBScale<C>;

// What the epilogue reads, by what it varies with. A scalar counts as a column's.
enum Inputs : u32 { kOfColumn = 1, kOfRow = 2, kOfElement = 4, kAllInputs = 7 };

// A run starts inside D, at a column that is a multiple of N. An implicit GEMM whose D is no matrix
// in memory specialises this.
template <class C, int N, bool Scatters = C::kScatters>
struct Place {
  u32 row, column;
  u32 count;
  bool whole = false;  // the caller knows that the run is complete, and aligned in every operand

  CK_DEVICE Place(const GemmOperands<C>& gemm, u32 at_row, u32 at_column)
      : row(at_row),
        column(at_column),
        count(C::kN != kDynamic && C::kN % N == 0 ? N : smaller<u32>(N, gemm.n() - at_column)) {}

  template <Type T>
  CK_DEVICE Packed<T, 1> load_of_row(Global vector) const {
    return Packed<T, 1>::load_whole(advance<T>(vector, row));
  }
  template <Type T>
  CK_DEVICE Packed<T, N> load_of_columns(Global vector) const {
    if constexpr (C::kInterleaves)
      return Packed<T, N>::gather(advance<T>(vector, 2 * column), 2, count);
    return load<T, true>(vector, {});
  }

  template <Type T, bool RowMajor>
  CK_DEVICE Packed<T, N> load(Global matrix, const MatrixRef& ref) const {
    const i64 ld = ref.ld;
    if (RowMajor && whole) return Packed<T, N>::load_whole(advance<T>(matrix, row * ld + column));
    if constexpr (RowMajor)
      return Packed<T, N>::load_some(advance<T>(matrix, row * ld + column), count);
    return Packed<T, N>::gather(advance<T>(matrix, column * ld + row), ld, count);
  }

  template <Type T, bool RowMajor>
  CK_DEVICE void store(Global matrix, const MatrixRef& ref, const Packed<T, N>& run) const {
    const i64 ld = ref.ld;
    if (RowMajor && whole) return run.store_whole(advance<T>(matrix, row * ld + column));
    if constexpr (RowMajor) return run.store_some(advance<T>(matrix, row * ld + column), count);
    run.scatter(advance<T>(matrix, column * ld + row), ld, count);
  }
};

// The expression's operands from the Ith on.
template <class C, int N, int I = 0, bool Ends = I == C::kOperandCount>
struct EpilogueOperands {
  using Real = typename C::Real;
  static constexpr Type kType = C::kOperands[I].matrix.type;
  static constexpr bool kRowMajor = C::kOperands[I].matrix.row_major;
  static constexpr Indexing kIndexing = C::kOperands[I].indexing;
  static constexpr bool kOutput = C::kOperands[I].output;
  static constexpr int kWidth = kIndexing >= Indexing::by_column ? N : 1;
  static constexpr u32 kOwnInputs = kOutput                         ? 0U
                                    : kIndexing == Indexing::matrix ? kOfElement
                                    : kIndexing == Indexing::by_row ? kOfRow
                                                                    : kOfColumn;
  using Rest = EpilogueOperands<C, N, I + 1>;
  static constexpr u32 kInputs = kOwnInputs | Rest::kInputs;
  static constexpr int kOwnRowWords = kOwnInputs == kOfRow ? Packed<kType, 1>::kWords : 0;
  static constexpr int kRowWords = kOwnRowWords + Rest::kRowWords;

  Packed<kType, kWidth> run;
  Rest rest;

  static CK_DEVICE Global base(const GemmOperands<C>& gemm) {
    const OperandRef& ref = gemm.p.operands[I];
    return advance<kType>(gemm.template strided<kType>(ref.matrix), gemm.group * ref.group_stride);
  }

  template <u32 Which, class At>
  CK_DEVICE void fetch(const GemmOperands<C>& gemm, const At& place) {
    const MatrixRef& ref = gemm.p.operands[I].matrix;
    if constexpr ((kOwnInputs & Which) == 0) {
      // It is another call's to load.
    } else if constexpr (kIndexing == Indexing::scalar) {
      run = ref.address != 0 ? run.load_whole(base(gemm)) : Packed<kType, 1>{};
    } else if constexpr (kIndexing == Indexing::by_row) {
      run = place.template load_of_row<kType>(base(gemm));
    } else if constexpr (kIndexing == Indexing::by_column) {
      run = place.template load_of_columns<kType>(base(gemm));
    } else {
      run = place.template load<kType, kRowMajor>(base(gemm), ref);
    }
    rest.template fetch<Which>(gemm, place);
  }

  CK_DEVICE void put_row(u32* words) const {
    for (int i = 0; i < kOwnRowWords; ++i) words[i] = run.words[i];
    rest.put_row(words + kOwnRowWords);
  }
  CK_DEVICE void take_row(const u32* words) {
    for (int i = 0; i < kOwnRowWords; ++i) run.words[i] = words[i];
    rest.take_row(words + kOwnRowWords);
  }

  CK_DEVICE void get(const GemmParams& p, int i, Real (&x)[C::kOperandCount + 1]) const {
    if constexpr (!kOutput) x[I] = run.template get<Real>(i % kWidth);
    if (!kOutput && kIndexing == Indexing::scalar && p.operands[I].matrix.address == 0) {
      x[I] = static_cast<Real>(p.operands[I].value);
    }
    rest.get(p, i, x);
  }

  template <class At>
  static CK_DEVICE void save(const GemmOperands<C>& gemm, const At& place,
                             const Real (&x)[N][C::kOperandCount + 1]) {
    if constexpr (kOutput && kIndexing == Indexing::scalar) {
#pragma unroll
      for (u32 i = 0; i < N; ++i) {
        // As bits, a NaN is larger than any number.
        const u32 bits = bit_cast<u32>(static_cast<float>(x[i][I])) & 0x7fffffff;
        gemm.amax = larger(gemm.amax, i < place.count ? bits : 0);
      }
    } else if constexpr (kOutput) {
      Real values[N];
#pragma unroll
      for (int i = 0; i < N; ++i) values[i] = x[i][I];
      place.template store<kType, kRowMajor>(base(gemm), gemm.p.operands[I].matrix,
                                             Packed<kType, N>::of(values));
    }
    Rest::save(gemm, place, x);
  }
};

template <class C, int N, int I>
struct EpilogueOperands<C, N, I, true> {
  using Real = typename C::Real;
  static constexpr u32 kInputs = 0;
  static constexpr int kRowWords = 0;

  template <u32 Which, class At>
  CK_DEVICE void fetch(const GemmOperands<C>&, const At&) {}
  CK_DEVICE void put_row(u32*) const {}
  CK_DEVICE void take_row(const u32*) {}
  CK_DEVICE void get(const GemmParams&, int, Real (&)[C::kOperandCount + 1]) const {}
  template <class At>
  static CK_DEVICE void save(const GemmOperands<C>&, const At&,
                             const Real (&)[N][C::kOperandCount + 1]) {}
};

// Follows a thread's last epilogue. After the first tiles, few threads have a larger value.
template <class C>
CK_DEVICE void save_amax([[maybe_unused]] const GemmOperands<C>& gemm) {
  for_each_index<0, C::kOperandCount>([&](auto index) CK_INLINE {
    constexpr int kIndex = decltype(index)::value;
    if constexpr (C::kOperands[kIndex].output &&
                  C::kOperands[kIndex].indexing == Indexing::scalar) {
      const Global address = EpilogueOperands<C, 1, kIndex>::base(gemm);
      if (gemm.amax > atomic_load<u32>(address)) atomic_max(address, gemm.amax);
    }
  });
}

// fetch() and evaluate() are separate, so that a caller can have several runs' loads in flight.
// A caller that knows beta to be 0 passes false for MayReadC. `At` is a Place, or its like.
template <class C, int N, bool MayReadC = true>
struct Epilogue {
  using Sum = typename C::Sum;
  using Real = typename C::Real;
  static constexpr bool kHasC = MayReadC && !C::kGated && !C::kIsImplicit;
  static constexpr int kBScales = C::kBScale.scaling == Scaling::channel ? N : 1;
  static constexpr bool kScalesRows = C::kAScale.scaling == Scaling::channel;
  static constexpr int kScaleWords = kScalesRows ? Packed<C::kAScale.type, 1>::kWords : 0;
  static constexpr int kRowWords = kScaleWords + EpilogueOperands<C, N>::kRowWords;

  Packed<C::kC.type, N> c = {};
  Packed<C::kAScale.type, 1> a_scale = {};
  Packed<C::kBScale.type, kBScales> b_scale[C::kHalves] = {};
  EpilogueOperands<C, N> operands;

  template <u32 Which = kAllInputs, class At = Place<C, N>>
  CK_DEVICE void fetch(const GemmOperands<C>& gemm, const At& place) {
    const GemmParams& p = gemm.p;
    if (kHasC && (Which & kOfElement) != 0 && p.beta != 0) {
      c = place.template load<C::kC.type, C::kC.row_major>(gemm.template matrix<C::kC.type>(p.c),
                                                           p.c);
    }
    if constexpr (kLateAScale<C> && (Which & (kScalesRows ? kOfRow : kOfColumn)) != 0) {
      if (gemm.multiplies) a_scale = a_scale.load_whole(gemm.a_scale(place.row, 0));
    }
    if constexpr (kLateBScale<C> && (Which & kOfColumn) != 0) {
#pragma unroll
      for (u32 half = 0; half < C::kHalves; ++half) {
        if (!gemm.multiplies) break;
        if constexpr (C::kInterleaves && C::kBScale.scaling == Scaling::channel) {
          b_scale[half] = place.template load_of_columns<C::kBScale.type>(gemm.b_scale(half, 0));
          continue;
        }
        const u32 channel = half * gemm.n() + place.column;
        const Global factors = gemm.b_scale(channel, 0);
        b_scale[half] = place.whole || kBScales == 1
                            ? b_scale[half].load_whole(factors)
                            : b_scale[half].load_some(factors, place.count);
      }
    }
    operands.template fetch<Which>(gemm, place);
  }

  // What fetch<kOfRow>() loaded, as kRowWords words that another thread can take.
  CK_DEVICE void put_row(u32* words) const {
    for (int i = 0; i < kScaleWords; ++i) words[i] = a_scale.words[i];
    operands.put_row(words + kScaleWords);
  }
  CK_DEVICE void take_row(const u32* words) {
    for (int i = 0; i < kScaleWords; ++i) a_scale.words[i] = words[i];
    operands.take_row(words + kScaleWords);
  }

  // Stores the expression's own outputs, and gives D's elements. sums[1] is the up half.
  template <class At>
  CK_DEVICE void evaluate(const GemmOperands<C>& gemm, const At& place,
                          const Sum (&sums)[C::kHalves][N], Real (&results)[N]) const {
    const GemmParams& p = gemm.p;
    const Real alpha =
        static_cast<Real>(p.alpha) * (kLateAScale<C> ? a_scale.template get<Real>(0) : 1);
    Real x[N][C::kOperandCount + 1];
#pragma unroll
    for (int i = 0; i < N; ++i) {
      Real acc[C::kHalves];
#pragma unroll
      for (u32 half = 0; half < C::kHalves; ++half) {
        const Real scale = kLateBScale<C> ? b_scale[half].template get<Real>(i % kBScales) : 1;
        acc[half] = alpha * scale * static_cast<Real>(sums[half][i]);
      }
      if (kHasC) acc[0] = multiply_add(static_cast<Real>(p.beta), c.template get<Real>(i), acc[0]);
      operands.get(p, i, x[i]);
      results[i] = C::expression(acc[0], acc[C::kHalves - 1], x[i]);
    }
    operands.save(gemm, place, x);
  }

  // The same, rounded.
  template <class At>
  CK_DEVICE Packed<C::kD.type, N> evaluate(const GemmOperands<C>& gemm, const At& place,
                                           const Sum (&sums)[C::kHalves][N]) const {
    Real results[N];
    evaluate(gemm, place, sums, results);
    return Packed<C::kD.type, N>::of(results);
  }

  template <class At>
  CK_DEVICE void finish(const GemmOperands<C>& gemm, const At& place,
                        const Sum (&sums)[C::kHalves][N]) const {
    const MatrixRef& d = gemm.p.d;
    place.template store<C::kD.type, C::kD.row_major>(gemm.template matrix<C::kD.type>(d), d,
                                                      evaluate(gemm, place, sums));
  }
};

}  // namespace ck_jit::device
