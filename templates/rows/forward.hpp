// The forward pass of a row operation: y = quantize(epilogue(function(x + residual))).
#pragma once

#include "templates/rows/epilogue.hpp"
#include "templates/rows/quantize.hpp"
#include "templates/rows/row.hpp"

namespace ck_jit::device::rows {

template <class C>
class Forward {
  using Real = typename C::Real;
  using Function = typename C::Function;
  using Values = Real[C::kWidth];

 public:
  static CK_DEVICE void run(const Params& p) {
    CK_LDS(lds, C::kLdsBytes);
    Forward self(p, lds);
    if (self.row_.is_idle()) return;
    self.load();
    self.find_function();
    self.find_largest();
    self.write();
  }

 private:
  CK_DEVICE Forward(const Params& p, u8* lds) : p_(p), lds_(lds), row_(p, lds) {}

  // The sum is rounded as it is stored, so the result is that of two separate kernels.
  CK_DEVICE void load() {
    if constexpr (C::kHasResidual) {
      const auto x = row_.template load<C::kX>(p_.x);
      const auto residual = row_.template load<C::kResidual>(p_.residual);
      unroll<C::kPackets>([&](u32 k) CK_INLINE {
        Values sum;
        unroll<C::kWidth>([&](u32 i) CK_INLINE { sum[i] = x(k, i) + residual(k, i); });
        x_.packets[k] = Packed<C::kResidual, C::kWidth>::of(sum);
      });
    } else {
      x_ = row_.template load<C::kX>(p_.x);
    }
  }

  CK_DEVICE auto loader() {
    return [this]() CK_INLINE { load(); };
  }

  // The first pass, for the statistics.
  CK_DEVICE void find_function() {
    if constexpr (C::kHasFunction) {
      const auto total =
          row_.template reduce<typename Function::Total>(0, loader(), [&]() CK_INLINE {
            return Function::total_of(x_(0, 0), [&](auto&& visit) CK_INLINE {
              row_.walk.for_each_element([&](u32 k, u32 i) CK_INLINE { visit(x_(k, i)); });
            });
          });
      function_ = Function::of(p_, total, Row<C>::length(p_));
      if constexpr (C::kResident) x_.keep_packed(p_.zero);
    }
  }

  // The next, where the whole row shares a scale.
  CK_DEVICE void find_largest() {
    if constexpr (C::kGroup == kWholeRow) {
      largest_ = row_.template reduce<Largest>(C::kPasses - 2, loader(), [&]() CK_INLINE {
        Largest largest = Largest::none();
        unroll<C::kPackets>([&](u32 k) CK_INLINE {
          Values y;
          compute(k, y);
          largest.absorb(largest_of(k, y));
        });
        return largest;
      });
    }
  }

  // The last. A chunk's stores follow all its loads, which they might otherwise hold up.
  CK_DEVICE void write() {
    row_.walk.pass(loader(), [&]() CK_INLINE {
      Chunk<C, C::kY> out;
      Largest of_groups[C::kPackets];
      unroll<C::kPackets>([&](u32 k) CK_INLINE { out.packets[k] = encode(k, of_groups[k]); });
      row_.store(p_.y, out);
      if constexpr (C::kHasResidual) {
        if (p_.sum.address != 0) row_.store(p_.sum, x_);
      }
      if constexpr (C::kGroup > kWholeRow) save_scales(of_groups);
    });
    if (!row_.leads()) return;
    if constexpr (C::kHasFunction) function_.save(p_, row_.index());
    if constexpr (C::kGroup == kWholeRow) Quantizer<C>(largest_).save(p_, row_.index());
  }

  CK_DEVICE void compute(u32 packet, Values& y) const {
    unroll<C::kWidth>([&](u32 i) CK_INLINE { y[i] = function_(x_(packet, i)); });
    Epilogue<C, true>(p_, row_.index(), row_.walk.place(packet)).apply(y);
  }

  CK_DEVICE Largest largest_of(u32 packet, const Values& y) const {
    Largest largest = Largest::none();
    unroll<C::kWidth>([&](u32 i) CK_INLINE { largest.add(static_cast<float>(y[i])); });
    return row_.walk.holds(packet) ? largest : Largest::none();
  }

  CK_DEVICE Packed<C::kY, C::kWidth> encode(u32 packet, [[maybe_unused]] Largest& of_group) const {
    Values y;
    compute(packet, y);
    if constexpr (C::kGroup == kNotQuantized) {
      return Packed<C::kY, C::kWidth>::of(y);
    } else if constexpr (C::kGroup == kWholeRow) {
      return Quantizer<C>(largest_)(y);
    } else {
      of_group = largest_of(packet, y);
      of_group.template merge<C::kGroup / C::kWidth>(lds_);
      return Quantizer<C>(of_group)(y);
    }
  }

  CK_DEVICE void save_scales(const Largest (&of_groups)[C::kPackets]) const {
    if (!row_.exists() || Row<C>::lane() % (C::kGroup / C::kWidth) != 0) return;
    const i64 first = i64{row_.index()} * ceil_div(Row<C>::length(p_), C::kGroup);
    row_.walk.for_each_packet([&](u32 k) CK_INLINE {
      Quantizer<C>(of_groups[k]).save(p_, first + row_.walk.place(k).index / C::kGroup);
    });
  }

  const Params& p_;
  u8* lds_;
  Row<C> row_;
  Chunk<C, C::kHasResidual ? C::kResidual : C::kX> x_;
  Function function_;
  Largest largest_;
};

}  // namespace ck_jit::device::rows
