// Where a run of the product's elements lies in the result, and in operands of its shape.
#pragma once

#include "templates/conv/indices.hpp"
#include "templates/gemm/epilogue.hpp"

namespace ck_jit::device::conv {

// Of one group of the result. A folded layer has an output for each of them under each tap.
template <class L>
constexpr u32 kChannels = L::kOutputs / L::kPatchTaps;

// How far apart two neighbours among the product's pixels lie in the result.
template <class L>
constexpr u32 spread(int axis) {
  return L::axis(axis).phases() * L::patch(axis);
}

// A run of neighbouring channels if they are last, and else of pixels that lie PixelStep apart.
template <class L, int N, u32 PixelStep>
struct ImageRun {
  u32 image, channel, pixel;
  u32 count;  // may be 0

  template <Type T>
  CK_DEVICE Packed<T, 1> load_of_row(Global vector) const {
    return Packed<T, 1>::load_whole(advance<T>(vector, channel));
  }
  template <Type T>
  CK_DEVICE Packed<T, N> load_of_columns(Global vector) const {
    const u32 left = kChannels<L> % N == 0 ? N : L::kGroups * kChannels<L> - channel;
    return Packed<T, N>::load_some(advance<T>(vector, channel), smaller<u32>(left, N));
  }

  template <Type T, bool RowMajor>
  CK_DEVICE Packed<T, N> load(Global tensor, const MatrixRef& ref) const {
    const Global at = address<T>(tensor, ref);
    if (is_vector<T>(at, ref)) return Packed<T, N>::load_whole(at);
    return count == 0 ? Packed<T, N>{} : Packed<T, N>::gather(at, step(ref), count);
  }

  template <Type T, bool RowMajor>
  CK_DEVICE void store(Global tensor, const MatrixRef& ref, const Packed<T, N>& run) const {
    const Global at = address<T>(tensor, ref);
    if (is_vector<T>(at, ref)) return run.store_whole(at);
    if (N > 1) run.scatter(at, step(ref), count);
  }

 private:
  template <Type T>
  CK_DEVICE Global address(Global tensor, const MatrixRef& ref) const {
    return advance<T>(tensor, image * ref.outer_stride + channel * ref.stride + pixel * ref.ld);
  }
  static CK_DEVICE i64 step(const MatrixRef& ref) {
    return L::kChannelsLast ? ref.stride : ref.ld * PixelStep;
  }
  template <Type T>
  CK_DEVICE bool is_vector(Global at, const MatrixRef& ref) const {
    return count == N && (N == 1 || (step(ref) == 1 && takes_vector<Packed<T, N>::kBytes>(at)));
  }
};

template <class C, int N, class L = typename C::Layer>
struct ActivationsPlace : ImageRun<L, N, spread<L>(kInnermost)> {
  u32 row, column;
  bool whole = false;

  CK_DEVICE ActivationsPlace(const GemmOperands<C>& gemm, u32 at_row, u32 at_column)
      : row(at_row), column(at_column) {
    const Params& p = params_of(gemm.p);
    const Pixel<L> first(p, L::kChannelsLast ? row : column);
    const u32 output = L::kChannelsLast ? column : row;
    const u32 channel = L::kPatchTaps == 1 ? output
                        : L::kFiltersLast  ? output % kChannels<L>
                                           : output / L::kPatchTaps;
    this->image = first.image, this->channel = gemm.inner * kChannels<L> + channel;
    this->pixel = first.within;
    bool exists = first.exists;
    u32 pixels_left = p.size[0] * p.size[1] * p.size[2] - first.within;
    if constexpr (L::kPhases > 1 || L::kPatchTaps > 1 || L::kPadsRows) {
      const Member<L> member(0, gemm.outer);
      u32 inner = 1, tap = L::kFiltersLast ? output / kChannels<L> : output;
      this->pixel = 0;
      for_each_index<0, kAxes - L::kOutermost>([&](auto i) CK_INLINE {
        constexpr int kA = kInnermost - decltype(i)::value;
        constexpr u32 kSpread = spread<L>(kA), kTaps = L::patch(kA);
        const u32 at = first.at[kA] * kSpread + member.phase[kA] + tap % kTaps;
        exists &= at < p.size[kA];
        this->pixel += at * inner, inner *= p.size[kA], tap /= kTaps;
        if (kA == kInnermost) pixels_left = ceil_div(p.size[kA] - at, kSpread);
      });
    }
    const u32 channels_left = kChannels<L> % N == 0 ? N : kChannels<L> - channel;
    this->count = exists ? smaller<u32>(L::kChannelsLast ? channels_left : pixels_left, N) : 0;
  }
};

// A run of a folded layer's outputs that are not all one pixel's.
template <class C, int N, class L = typename C::Layer>
struct ElementPlaces {
  const GemmOperands<C>& gemm;
  u32 row, column;
  bool whole = false;

  CK_DEVICE ElementPlaces(const GemmOperands<C>& of_gemm, u32 at_row, u32 at_column)
      : gemm(of_gemm), row(at_row), column(at_column) {}

  template <Type T>
  CK_DEVICE Packed<T, N> load_of_columns(Global vector) const {
    return join<T>([&](const One& at) CK_INLINE { return at.template load_of_columns<T>(vector); });
  }

  template <Type T, bool RowMajor>
  CK_DEVICE Packed<T, N> load(Global tensor, const MatrixRef& ref) const {
    return join<T>([&](const One& at) CK_INLINE { return at.template load<T, true>(tensor, ref); });
  }

  template <Type T, bool RowMajor>
  CK_DEVICE void store(Global tensor, const MatrixRef& ref, const Packed<T, N>& run) const {
#pragma unroll
    for (u32 i = 0; i < N; ++i) {
      if (column + i < L::kOutputs) element(i).template store<T, true>(tensor, ref, run.element(i));
    }
  }

 private:
  using One = ActivationsPlace<C, 1>;

  CK_DEVICE One element(u32 i) const { return {gemm, row, smaller(column + i, L::kOutputs - 1)}; }

  template <Type T, class Load>
  CK_DEVICE Packed<T, N> join(Load load_one) const {
    typename C::Real values[N];
#pragma unroll
    for (u32 i = 0; i < N; ++i) values[i] = load_one(element(i)).template get<typename C::Real>(0);
    return Packed<T, N>::of(values);
  }
};

// In the filters' gradient, which has no epilogue.
template <class C, int N, class L = typename C::Layer>
struct FiltersPlace {
  u32 row, column, filter;
  bool whole = false;

  CK_DEVICE FiltersPlace(const GemmOperands<C>& gemm, u32 at_row, u32 at_column)
      : row(at_row), column(at_column), filter(gemm.inner * L::kOutputs + row) {}

  template <Type T, bool RowMajor>
  CK_DEVICE Packed<T, N> load(Global /*tensor*/, const MatrixRef& /*ref*/) const {
    return {};
  }

  template <Type T, bool RowMajor>
  CK_DEVICE void store(Global tensor, const MatrixRef& ref, const Packed<T, N>& run) const {
    const Member<L> member(0, 0);
#pragma unroll
    for (int i = 0; i < N; ++i) {
      const auto own = Column<L>::at(member, column + i);
      const i64 index =
          filter * ref.outer_stride + own.channel * ref.stride + own.filter_tap(member) * ref.ld;
      if (own.exists) run.element(i).store_whole(advance<T>(tensor, index));
    }
  }
};

template <class L, int N>
constexpr bool kSplitsRuns =
    N > 1 && L::kPatchTaps > 1 && L::kChannelsLast && (!L::kFiltersLast || kChannels<L> % N != 0);

template <class C, int N, class L = typename C::Layer>
using ResultPlace = Choose<L::kPass == Pass::weight_grad, FiltersPlace<C, N>,
                           Choose<kSplitsRuns<L, N>, ElementPlaces<C, N>, ActivationsPlace<C, N>>>;

}  // namespace ck_jit::device::conv

namespace ck_jit::device {

template <class C, int N>
struct Place<C, N, true> : conv::ResultPlace<C, N> {
  CK_DEVICE Place(const GemmOperands<C>& gemm, u32 at_row, u32 at_column)
      : conv::ResultPlace<C, N>(gemm, at_row, at_column) {}
};

}  // namespace ck_jit::device
