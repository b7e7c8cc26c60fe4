// How a workgroup takes the channels of a group norm, whichever way they lie.
//
// Its unit is a bundle of whole groups, of one sample. Each thread keeps to its own channels, one
// if they come first and a packet of them if they come last, and shares their positions with
// `kLanes` others. A group that is wider than the workgroup takes several rounds.
#pragma once

#include "templates/rows/split.hpp"
#include "templates/rows/stash.hpp"
#include "templates/rows/walk.hpp"

namespace ck_jit::device::rows {

template <class C>
class Channels {
 public:
  static constexpr u32 kOwn = C::kChannelsLast ? C::kWidth : 1;  // a thread's channels
  static constexpr u32 kPositions = C::kWidth / kOwn;            // of a packet
  static constexpr u32 kPerRound = C::kAcross * kOwn, kRounds = ceil_div(C::kBundle, kPerRound);
  static constexpr u32 kBundles = C::kColumns / C::kBundle;  // of a sample
  static constexpr u32 kGroups = C::kBundle / C::kGroupSize;

  u32 sample, bundle, round = 0;
  Walk<C, C::kLanes, kPositions, false> walk;

  CK_DEVICE Channels(const Params& p, u32 unit, u32 begin, u32 end)
      : sample(unit / kBundles), bundle(unit % kBundles), walk(lane(), begin, end), n_(p.n) {}

  CK_DEVICE void seek(u32 begin, u32 end) { round = 0, walk = {lane(), begin, end}; }

  // Which of a thread's channels a packet's element `i` belongs to.
  static constexpr u32 own_of(u32 i) { return i % kOwn; }

  // A thread that has no channel names the last one, and has no packets.
  CK_DEVICE u32 first() const { return bundle * C::kBundle + first_in_bundle(); }
  CK_DEVICE u32 group_in_bundle(u32 own) const { return (first_in_bundle() + own) / C::kGroupSize; }
  // Counts the groups of all samples.
  CK_DEVICE u32 group_index(u32 in_bundle) const {
    return (sample * kBundles + bundle) * kGroups + in_bundle;
  }

  // The thread's packets in this chunk.
  CK_DEVICE u32 count() const { return has_place() && unclamped() < C::kBundle ? walk.count() : 0; }

  template <Type T>
  CK_DEVICE Packets packets(const RowsRef& rows) const {
    constexpr i64 kStep = C::kChannelsLast ? C::kColumns : 1;
    const i64 channel = C::kChannelsLast ? first() : i64{first()} * n_;
    return {advance<T>(row_of<T>(rows, sample), channel + walk.start(0) * kStep),
            walk.kStride * kStep * (kBits<T> / 8), count()};
  }

  // A pass over the whole slice, as Walk::pass(). The first chunk of round 0 has been loaded.
  template <class Load, class Use, class AfterRound>
  CK_DEVICE void pass(Load&& load, Use&& use, AfterRound&& after_round) {
#pragma unroll 1
    for (u32 done = 1;; ++done) {
      walk.pass(load, use);
      after_round();
      if (kRounds == 1 || done == kRounds) break;
      round = (round + 1) % kRounds;
      load();
    }
  }

  // Merges the threads' totals over each run of `Run` channels of this round, and calls
  // `use(run, total)` in one thread for each. A thread first merges its own that share a run.
  template <u32 Run, class Total, class Use>
  static CK_DEVICE void merge(const Total (&own)[kOwn], u8* lds, Use&& use) {
    constexpr u32 kRuns = kPerRound / Run, kTeam = team_size(C::kThreads, kRuns);
    constexpr u32 kPitch = C::kLanes | 1, kSpans = most_runs_met(kOwn, Run);
    static_assert(C::kAcross * kSpans * kPitch * sizeof(Total) <= C::kTableBytes);
    Total* const table = reinterpret_cast<Total*>(lds);
    if (has_place()) {
      Total total = own[0];
      Total* entry = table + across() * kSpans * kPitch + lane();
      u32 left = Run - across() * kOwn % Run;
      unroll<kOwn - 1>([&](u32 i) CK_INLINE {
        const bool ends = --left == 0;
        if (ends) *entry = total, entry += kPitch, left = Run;
        total.absorb(own[i + 1]);
        if (ends) total = own[i + 1];
      });
      *entry = total;
    }
    sync_block();
#pragma unroll 1
    for (u32 next = thread_index() / kTeam; next - lane_index() / kTeam < kRuns;
         next += C::kThreads / kTeam) {
      // A team that is left over repeats the last run, to keep in step with its wave.
      const u32 run = smaller(next, kRuns - 1), first = run * Run / kOwn;
      const u32 entries = (ceil_div((run + 1) * Run, kOwn) - first) * C::kLanes;
      Total total = Total::none();
#pragma unroll 2
      for (u32 i = thread_index() % kTeam; i < entries; i += kTeam) {
        const u32 at = first + i / C::kLanes;
        total.absorb(table[(at * kSpans + run - at * kOwn / Run) * kPitch + i % C::kLanes]);
      }
      total.template merge<kTeam>(nullptr);
      if (next < kRuns && thread_index() % kTeam == 0) use(run, total);
    }
    sync_block();
  }

 private:
  // Neighbouring threads take neighbouring memory.
  static CK_DEVICE u32 across() {
    return C::kChannelsLast ? thread_index() % C::kAcross : thread_index() / C::kLanes;
  }
  static CK_DEVICE u32 lane() {
    return C::kChannelsLast ? thread_index() / C::kAcross : thread_index() % C::kLanes;
  }
  static CK_DEVICE bool has_place() {
    return C::kThreads == C::kAcross * C::kLanes || thread_index() < C::kAcross * C::kLanes;
  }

  CK_DEVICE u32 unclamped() const { return round * kPerRound + across() * kOwn; }
  CK_DEVICE u32 first_in_bundle() const { return smaller(unclamped(), C::kBundle - kOwn); }

  u32 n_;
};

}  // namespace ck_jit::device::rows
