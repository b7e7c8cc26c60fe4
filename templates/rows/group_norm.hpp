// Group norm, forward and backward: a layer norm of each group of a sample's channels.
#pragma once

#include "templates/rows/channels.hpp"
#include "templates/rows/column_sums.hpp"
#include "templates/rows/epilogue.hpp"
#include "templates/rows/norms.hpp"

namespace ck_jit::device::rows {

// LDS has the table that totals are merged in, the groups' totals, and then the stashes.
//
// What both passes are built on: a workgroup's share, and the totals of its groups.
template <class C>
class Groups {
 protected:
  using Bundle = Channels<C>;
  static constexpr u32 kOwn = Bundle::kOwn;

  CK_DEVICE Groups(const Params& p, u8* lds)
      : p_(p),
        lds_(lds),
        share_(p.split),
        at_(p, share_.unit, share_.begin(share_.slice), share_.end(share_.slice, p.n)) {}

  CK_DEVICE bool is_idle() const { return at_.sample >= p_.m; }

  template <class Total>
  CK_DEVICE Total* of_groups() const {
    return reinterpret_cast<Total*>(lds_ + C::kTableBytes);
  }

  // Turns the total of each of the thread's channels, which `pass(is_own)` adds to, into that of
  // the channel's group.
  template <class Total, class Load, class Pass>
  CK_DEVICE void reduce(Total (&totals)[kOwn], Load&& load, Pass&& pass) {
    const auto measure = [&](bool is_own) CK_INLINE {
      unroll<kOwn>([&](u32 i) CK_INLINE { totals[i] = Total::none(); });
      pass(is_own);
      Bundle::template merge<smaller(C::kGroupSize, Bundle::kPerRound)>(
          totals, lds_,
          [&](u32 group, const Total& total) CK_INLINE { of_groups<Total>()[group] = total; });
    };
    share_.reduce(0, of_groups<Total>(), lds_, measure, [&](u32 slice) CK_INLINE {
      at_.seek(share_.begin(slice), share_.end(slice, p_.n));
      load();
    });
    unroll<kOwn>([&](u32 i) CK_INLINE { totals[i] = of_groups<Total>()[at_.group_in_bundle(i)]; });
  }

  const Params& p_;
  u8* lds_;
  Share<C, Bundle::kGroups, true> share_;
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
    const Stash<C, C::kX, C::kStashStart> stash(this->lds_);
    static_assert(decltype(stash)::kEnd == C::kLdsBytes);
    const auto load = [&]() CK_INLINE {
      stash.fill(at_.template packets<C::kX>(p_.x), at_.walk.is_last_use());
      await_stashes();
    };
    load();

    Moments<Real> moments[kOwn];
    const auto measure = [&]() CK_INLINE {
      const u32 count = at_.count();
      if (count == 0) return;
      Real x[C::kWidth];
      stash.read(0, x);
      typename Moments<Real>::Running running[kOwn];
      unroll<kOwn>([&](u32 i) CK_INLINE { running[i].pivot = x[i]; });
#pragma unroll 2
      for (u32 k = 0; k < count; ++k) {
        stash.read(k, x);
        unroll<C::kWidth>([&](u32 i) CK_INLINE { running[at_.own_of(i)].add(x[i]); });
      }
      unroll<kOwn>([&](u32 i)
                       CK_INLINE { moments[i].absorb(running[i].over(count * at_.kPositions)); });
    };
    this->reduce(moments, load, [&](bool /*is_own*/) CK_INLINE { at_.pass(load, measure, [] {}); });

    Function functions[kOwn];
    unroll<kOwn>([&](u32 i) CK_INLINE { functions[i] = Function::of(p_, moments[i], 0); });
    const auto write = [&]() CK_INLINE {
      const Epilogue<C, C::kChannelsLast> epilogue(p_, at_.sample, {at_.first()});
      const Packets out = at_.template packets<C::kY>(p_.y);
#pragma unroll 2
      for (u32 k = 0; k < out.count; ++k) {
        Real y[C::kWidth];
        stash.read(k, y);
        unroll<C::kWidth>([&](u32 i) CK_INLINE { y[i] = functions[at_.own_of(i)](y[i]); });
        epilogue.apply(y);
        store_packet<C::kY>(out, k, y);
      }
    };
    at_.pass(load, write, [] {});

    if (share_.slice != 0) return;
    for (u32 group = thread_index(); group < Channels<C>::kGroups; group += C::kThreads) {
      Function::of(p_, this->template of_groups<Moments<Real>>()[group], 0)
          .save(p_, at_.group_index(group));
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
      const Inputs in(p, at, lds);
      at.walk.pass([&]() CK_INLINE { in.load(p, at); }, [&]() CK_INLINE { in.add_to(sums, at); });
    }
    store_parts(p, at, block_z(), sums, lds);
  }

 private:
  using Values = Real[C::kWidth];

  struct Inputs {
    using OfX = Stash<C, C::kX, C::kStashStart>;
    using OfDy = Stash<C, C::kY, OfX::kEnd>;
    static_assert(OfDy::kEnd == C::kLdsBytes);

    Function functions[kOwn];
    OfX x;
    OfDy dy;

    CK_DEVICE Inputs(const Params& p, const Bundle& at, u8* lds) : x(lds), dy(lds) {
      unroll<kOwn>([&](u32 i) CK_INLINE {
        functions[i] = Function::saved(p, at.group_index(at.group_in_bundle(i)));
      });
      load(p, at);
    }

    CK_DEVICE void load(const Params& p, const Bundle& at) const {
      x.fill(at.template packets<C::kX>(p.x), at.walk.is_last_use());
      dy.fill(at.template packets<C::kY>(p.dy), at.walk.is_last_use());
      await_stashes();
    }

    // Calls `body(packet, y, dy)`, where y is the normalised value.
    template <class Body>
    CK_DEVICE void for_each_packet(const Bundle& at, Body&& body) const {
      const u32 count = at.count();
#pragma unroll 2
      for (u32 k = 0; k < count; ++k) {
        Values y, gradients;
        x.read(k, y), dy.read(k, gradients);
        unroll<C::kWidth>([&](u32 i) CK_INLINE { y[i] = functions[at.own_of(i)](y[i]); });
        body(k, y, gradients);
      }
    }

    // The sums of dy * y and of dy, for each channel.
    CK_DEVICE void add_to(Total (&sums)[kOwn], const Bundle& at) const {
      Total chunk[kOwn] = {};
      for_each_packet(at, [&](u32 /*k*/, const Values& y, const Values& gradients) CK_INLINE {
        unroll<C::kWidth>([&](u32 i) CK_INLINE {
          chunk[at.own_of(i)].absorb(Function::terms(y[i], gradients[i]));
        });
      });
      unroll<kOwn>([&](u32 i) CK_INLINE { sums[i].absorb(chunk[i]); });
    }
  };

  static CK_DEVICE void store_parts(const Params& p, const Bundle& at, u32 part,
                                    const Total (&sums)[kOwn], u8* lds) {
    // One at a time, which halves the table.
    unroll<2>([&](u32 which) CK_INLINE {
      if (!has_gradient<C>(which)) return;
      Sums<Real, 1> own[kOwn];
      unroll<kOwn>([&](u32 i) CK_INLINE { own[i] = {{sums[i][which]}}; });
      Bundle::template merge<1>(own, lds, [&](u32 in_round, const Sums<Real, 1>& total) CK_INLINE {
        const u32 in_bundle = at.round * Bundle::kPerRound + in_round;
        if (in_bundle >= C::kBundle) return;
        store_part<C>(p, part, which, at.bundle * C::kBundle + in_bundle, total[0]);
      });
    });
  }

  CK_DEVICE void differentiate() {
    const Inputs in(p_, at_, lds_);
    const auto load = [&]() CK_INLINE { in.load(p_, at_); };

    // A channel's sums are its part of dweight and dbias, and times its weight, of its group's.
    Total sums[kOwn] = {}, totals[kOwn];
    const auto after_round = [&](bool is_own) CK_INLINE {
      if (is_own && p_.columns.parts != 0) {
        store_parts(p_, at_, at_.sample * p_.split.slices + share_.slice, sums, lds_);
      }
      const auto weights = weights_at<C, C::kChannelsLast>(p_, {at_.first()});
      unroll<kOwn>([&](u32 i) CK_INLINE {
        totals[i].absorb({{sums[i][0] * weights[i], sums[i][1] * weights[i]}});
        sums[i] = {};
      });
    };
    this->reduce(totals, load, [&](bool is_own) CK_INLINE {
      at_.pass(
          load, [&]() CK_INLINE { in.add_to(sums, at_); },
          [&]() CK_INLINE { after_round(is_own); });
    });

    const Real inverse_length = 1 / (static_cast<Real>(p_.n) * C::kGroupSize);
    const auto write = [&]() CK_INLINE {
      const auto weights = weights_at<C, C::kChannelsLast>(p_, {at_.first()});
      const Packets out = at_.template packets<C::kDx>(p_.dx);
      in.for_each_packet(at_, [&](u32 k, const Values& y, const Values& dy) CK_INLINE {
        Values dx;
        unroll<C::kWidth>([&](u32 i) CK_INLINE {
          const u32 own = at_.own_of(i);
          dx[i] = in.functions[own].gradient(y[i], dy[i] * weights[i], totals[own], inverse_length);
        });
        store_packet<C::kDx>(out, k, dx);
      });
    };
    at_.pass(load, write, [] {});
  }
};

}  // namespace ck_jit::device::rows
