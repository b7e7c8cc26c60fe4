// Group norm, forward and backward: a layer norm of each group of a sample's channels.
#pragma once

#include "templates/rows/channels.hpp"
#include "templates/rows/column_sums.hpp"
#include "templates/rows/epilogue.hpp"
#include "templates/rows/norms.hpp"

namespace ck_jit::device::rows {

// What both passes are built on: a workgroup's share, and the totals of its groups.
template <class C>
class Groups {
 protected:
  using Bundle = Channels<C>;
  static constexpr u32 kOwn = Bundle::kOwn;

  CK_DEVICE Groups(const Params& p, u8* lds)
      : p_(p),
        lds_(lds),
        share_(p.split, lds),
        at_(p, share_.unit, share_.begin(), share_.end(p.n)) {
    at_.walk.is_last_pass = share_.follows(0);
  }

  CK_DEVICE bool is_idle() const { return at_.sample >= p_.m; }

  // Turns the total of each of the thread's channels, which `pass` adds to, into that of the
  // channel's group. False if this workgroup's share was a slice of that pass, and so is done.
  template <class Total, class Pass>
  CK_DEVICE bool reduce(Total (&totals)[kOwn], Pass&& pass) {
    constexpr u32 kRun = smaller(C::kGroupSize, Bundle::kPerRound);
    Total* const of_groups = reinterpret_cast<Total*>(lds_ + C::kTableBytes);
    if (share_.follows(0)) {
      for (u32 group = thread_index(); group < Bundle::kGroups; group += C::kThreads) {
        of_groups[group] = share_.template await<Total>(0, group);
      }
      sync_block();
    } else {
      unroll<kOwn>([&](u32 i) CK_INLINE { totals[i] = Total::none(); });
      pass();
      Bundle::template merge<kRun>(totals, lds_, [&](u32 group, const Total& total) CK_INLINE {
        if (share_.is_split()) return share_.post(group, total);
        of_groups[group] = total;
      });
      if (share_.is_split()) {
        if (!share_.has_last_slice()) return false;
        Bundle::template for_each_run<kRun>([&](u32 group, bool /*is_new*/) CK_INLINE {
          share_.template gather<Total, Bundle::template kTeam<kRun>>(group, nullptr);
        });
        return false;
      }
    }
    unroll<kOwn>([&](u32 i) CK_INLINE { totals[i] = of_groups[at_.group_in_bundle(i)]; });
    return true;
  }

  const Params& p_;
  u8* lds_;
  Share<2, Bundle::kGroups, true> share_;
  Bundle at_;
};

template <class C>
class GroupForward : Groups<C> {
  using Real = typename C::Real;
  using Function = typename C::Function;
  using Base = Groups<C>;
  using Base::at_, Base::p_, Base::share_, Base::kOwn, Base::Base;

 public:
  static CK_DEVICE void run(const Params& p) {
    CK_LDS(lds, C::kLdsBytes);
    GroupForward self(p, lds);
    if (!self.is_idle()) self.normalise();
  }

 private:
  CK_DEVICE void normalise() {
    Chunk<C, C::kX> x;
    const auto load = [&]() CK_INLINE { x = at_.template load<C::kX>(p_.x); };
    load();

    Moments<Real> moments[kOwn];
    const auto measure = [&]() CK_INLINE {
      unroll<kOwn>([&](u32 own) CK_INLINE {
        moments[own].absorb(Moments<Real>::of(x(0, own), [&](auto&& visit) CK_INLINE {
          at_.for_each_of(own, [&](u32 k, u32 i) CK_INLINE { visit(x(k, i)); });
        }));
      });
    };
    if (!this->reduce(moments, [&]() CK_INLINE { at_.pass(load, measure, [] {}); })) return;

    Function functions[kOwn];
    unroll<kOwn>([&](u32 i) CK_INLINE { functions[i] = Function::of(p_, moments[i], 0); });
    const auto write = [&]() CK_INLINE {
      Chunk<C, C::kY> out;
      unroll<C::kPackets>([&](u32 k) CK_INLINE {
        Real y[C::kWidth];
        unroll<C::kWidth>([&](u32 i) CK_INLINE { y[i] = functions[at_.own_of(i)](x(k, i)); });
        apply_epilogue<C, C::kChannelsLast>(p_, at_.sample, {at_.first()}, y);
        out.packets[k] = Packed<C::kY, C::kWidth>::of(y);
      });
      at_.store(p_.y, out);
    };
    at_.pass(load, write, [] {});

    if (share_.slice != 0) return;
    for (u32 group = thread_index(); group < Channels<C>::kGroups; group += C::kThreads) {
      const auto* of_groups = reinterpret_cast<Moments<Real>*>(this->lds_ + C::kTableBytes);
      Function::of(p_, of_groups[group], 0).save(p_, at_.group_index(group));
    }
  }
};

template <class C>
class GroupBackward : Groups<C> {
  using Real = typename C::Real;
  using Function = typename C::Function;
  using Total = typename Function::GradientTotal;
  using Bundle = Channels<C>;
  using Base = Groups<C>;
  using Base::at_, Base::p_, Base::share_, Base::lds_, Base::kOwn, Base::Base;

 public:
  static CK_DEVICE void run(const Params& p) {
    CK_LDS(lds, C::kLdsBytes);
    GroupBackward self(p, lds);
    if (!self.is_idle()) self.differentiate();
  }

  // A kernel of its own for the parts of dweight and dbias, where run() would leave too many. A
  // workgroup takes one round of a bundle, and its grid's z says which samples.
  static CK_DEVICE void sum_columns(const Params& p) {
    CK_LDS(lds, C::kLdsBytes);
    if (block_index() >= Bundle::kBundles * Bundle::kRounds) return;
    Bundle at(p, block_index() / Bundle::kRounds, 0, p.n);
    at.round = block_index() % Bundle::kRounds;
    Total sums[kOwn] = {};
    for (at.sample = block_z(); at.sample < p.m; at.sample += p.columns.parts) {
      Inputs in(p, at);
      at.walk.pass([&]() CK_INLINE { in.load(p, at); }, [&]() CK_INLINE { in.add_to(sums, at); });
    }
    store_parts(p, at, block_z(), sums, lds);
  }

 private:
  struct Inputs {
    Function functions[kOwn];
    Chunk<C, C::kX> x;
    Chunk<C, C::kY> dy;

    CK_DEVICE Inputs(const Params& p, const Bundle& at) {
      load(p, at);
      unroll<kOwn>([&](u32 i) CK_INLINE {
        functions[i] = Function::saved(p, at.group_index(at.group_in_bundle(i)));
      });
    }

    CK_DEVICE void load(const Params& p, const Bundle& at) {
      x = at.template load<C::kX>(p.x), dy = at.template load<C::kY>(p.dy);
    }

    // The sums of dy * y and of dy, for each channel.
    CK_DEVICE void add_to(Total (&sums)[kOwn], const Bundle& at) const {
      unroll<kOwn>([&](u32 own) CK_INLINE {
        Total chunk = {};
        at.for_each_of(own, [&](u32 k, u32 i) CK_INLINE {
          chunk.absorb(Function::terms(functions[own](x(k, i)), dy(k, i)));
        });
        sums[own].absorb(chunk);
      });
    }
  };

  static CK_DEVICE void store_parts(const Params& p, const Bundle& at, u32 part,
                                    const Total (&sums)[kOwn], u8* lds) {
    Bundle::template merge<1>(sums, lds, [&](u32 in_round, const Total& total) CK_INLINE {
      const u32 in_bundle = at.round * Bundle::kPerRound + in_round;
      unroll<2>([&](u32 which) CK_INLINE {
        if (!has_gradient<C>(which) || in_bundle >= C::kBundle) return;
        store_part<C>(p, part, which, at.bundle * C::kBundle + in_bundle, total[which]);
      });
    });
  }

  CK_DEVICE void differentiate() {
    Inputs in(p_, at_);
    const auto load = [&]() CK_INLINE { in.load(p_, at_); };

    // A channel's sums are its part of dweight and dbias, and times its weight, of its group's.
    Total sums[kOwn] = {}, totals[kOwn];
    const auto after_round = [&]() CK_INLINE {
      if (p_.columns.parts != 0) {
        store_parts(p_, at_, at_.sample * p_.split.slices + share_.slice, sums, lds_);
      }
      const auto weights = weights_at<C, C::kChannelsLast>(p_, {at_.first()});
      unroll<kOwn>([&](u32 i) CK_INLINE {
        totals[i].absorb({{sums[i][0] * weights[i], sums[i][1] * weights[i]}});
        sums[i] = {};
      });
    };
    const auto measure = [&]() CK_INLINE {
      at_.pass(load, [&]() CK_INLINE { in.add_to(sums, at_); }, after_round);
    };
    if (!this->reduce(totals, measure)) return;

    const Real inverse_length = 1 / (static_cast<Real>(p_.n) * C::kGroupSize);
    const auto write = [&]() CK_INLINE {
      const auto weights = weights_at<C, C::kChannelsLast>(p_, {at_.first()});
      Chunk<C, C::kDx> out;
      unroll<C::kPackets>([&](u32 k) CK_INLINE {
        Real dx[C::kWidth];
        unroll<C::kWidth>([&](u32 i) CK_INLINE {
          const Function& function = in.functions[at_.own_of(i)];
          dx[i] = function.gradient(function(in.x(k, i)), in.dy(k, i) * weights[i],
                                    totals[at_.own_of(i)], inverse_length);
        });
        out.packets[k] = Packed<C::kDx, C::kWidth>::of(dx);
      });
      at_.store(p_.dx, out);
    };
    at_.pass(load, write, [] {});
  }
};

}  // namespace ck_jit::device::rows
