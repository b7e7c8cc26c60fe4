// Where a run of the product's elements lies in the result, and in operands of its shape.
#pragma once

#include "templates/conv/indices.hpp"
#include "templates/gemm/epilogue.hpp"

namespace ck_jit::device::conv {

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
    const u32 left = L::kOutputs % N == 0 ? N : L::kGroups * L::kOutputs - channel;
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
struct ActivationsPlace : ImageRun<L, N, L::axis(kInnermost).phases()> {
  u32 row, column;
  bool whole = false;

  CK_DEVICE ActivationsPlace(const GemmOperands<C>& gemm, u32 at_row, u32 at_column)
      : row(at_row), column(at_column) {
    const Params& p = params_of(gemm.p);
    const Pixel<L> first(p, L::kChannelsLast ? row : column);
    const u32 channel = L::kChannelsLast ? column : row;
    this->image = first.image, this->channel = gemm.inner * L::kOutputs + channel;
    this->pixel = first.within;
    bool exists = first.exists;
    u32 pixels_left = p.size[0] * p.size[1] * p.size[2] - first.within;
    if constexpr (L::kPhases > 1 || L::kPadsRows) {
      const Member<L> member(0, gemm.outer);
      u32 inner = 1;
      this->pixel = 0;
      for_each_axis<L>([&](int a, Axis axis) CK_INLINE {
        const u32 at = first.at[a] * axis.phases() + member.phase[a];
        exists &= at < p.size[a];
        this->pixel += at * inner, inner *= p.size[a];
        if (a == kInnermost) pixels_left = ceil_div(p.size[a] - at, axis.phases());
      });
    }
    const u32 channels_left = L::kOutputs % N == 0 ? N : L::kOutputs - channel;
    this->count = exists ? smaller<u32>(L::kChannelsLast ? channels_left : pixels_left, N) : 0;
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

template <class C, int N>
using ResultPlace =
    Choose<C::Layer::kPass == Pass::weight_grad, FiltersPlace<C, N>, ActivationsPlace<C, N>>;

}  // namespace ck_jit::device::conv

namespace ck_jit::device {

template <class C, int N>
struct Place<C, N, true> : conv::ResultPlace<C, N> {
  CK_DEVICE Place(const GemmOperands<C>& gemm, u32 at_row, u32 at_column)
      : conv::ResultPlace<C, N>(gemm, at_row, at_column) {}
};

}  // namespace ck_jit::device
