// How a workgroup takes the channels of a group norm, whichever way they lie.
//
// Its unit is a bundle of whole groups, of one sample. Each thread keeps to its own channels, one
// if they come first and a packet of them if they come last, and shares their positions with
// `kLanes` others. A group that is wider than the workgroup takes several rounds.
#pragma once

#include "templates/rows/split.hpp"
#include "templates/rows/walk.hpp"

namespace ck_jit::device::rows {

template <class C>
class Channels {
 public:
  static constexpr u32 kOwn = C::kChannelsLast ? C::kWidth : 1;  // a thread's channels
  static constexpr u32 kPerRound = C::kAcross * kOwn, kRounds = ceil_div(C::kBundle, kPerRound);
  static constexpr u32 kBundles = C::kColumns / C::kBundle;  // of a sample
  static constexpr u32 kGroups = C::kBundle / C::kGroupSize;

  using Positions = Walk<C, C::kLanes, C::kWidth / kOwn, false>;

  u32 sample, bundle, round = 0;
  Positions walk;

  CK_DEVICE Channels(const Params& p, u32 unit, u32 begin, u32 end)
      : sample(unit / kBundles), bundle(unit % kBundles), walk(lane(), begin, end), n_(p.n) {}

  // Which of a thread's channels a packet's element `i` belongs to.
  static constexpr u32 own_of(u32 i) { return i % kOwn; }

  // A thread that has no channel reads the last one again, and writes nothing.
  CK_DEVICE bool exists() const { return has_place() && unclamped() < C::kBundle; }
  CK_DEVICE u32 first() const { return bundle * C::kBundle + first_in_bundle(); }
  CK_DEVICE u32 group_in_bundle(u32 own) const { return (first_in_bundle() + own) / C::kGroupSize; }
  // Counts the groups of all samples.
  CK_DEVICE u32 group_index(u32 in_bundle) const {
    return (sample * kBundles + bundle) * kGroups + in_bundle;
  }

  template <Type T>
  CK_DEVICE Chunk<C, T> load(const RowsRef& rows) const {
    return walk.template load<T>(start<T>(rows), kStep);
  }

  template <Type T>
  CK_DEVICE void store(const RowsRef& rows, const Chunk<C, T>& chunk) const {
    if (exists()) walk.store(start<T>(rows), chunk, kStep);
  }

  // Calls `visit(packet, element)` for what the chunk holds of one channel.
  template <class Visit>
  CK_DEVICE void for_each_of(u32 own, Visit&& visit) const {
    if (!exists()) return;
    walk.for_each_packet([&](u32 k) CK_INLINE {
      unroll<C::kWidth / kOwn>([&](u32 i) CK_INLINE { visit(k, own + i); });
    });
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

  // Merges the threads' totals over each run of `Run` channels of this round. A team of
  // kTeam<Run> threads takes a run, and the first of them calls `use(run, total)`.
  template <u32 Run>
  static constexpr u32 kTeam = [] {
    u32 team = 1;
    while (team < kWaveSize && 2 * team * (kPerRound / Run) <= C::kThreads) team *= 2;
    return team;
  }();

  template <u32 Run, class Total, class Use>
  static CK_DEVICE void merge(const Total (&own)[kOwn], u8* lds, Use&& use) {
    constexpr u32 kEntries = Run * C::kLanes, kPitch = C::kLanes | 1;
    Total* const table = reinterpret_cast<Total*>(lds);
    if (has_place()) {
      unroll<kOwn>([&](u32 i)
                       CK_INLINE { table[(across() * kOwn + i) * kPitch + lane()] = own[i]; });
    }
    sync_block();
    for_each_run<Run>([&](u32 run, bool is_new) CK_INLINE {
      Total total = Total::none();
#pragma unroll 4
      for (u32 i = thread_index() % kTeam<Run>; i < kEntries; i += kTeam<Run>) {
        total.absorb(table[(run * Run + i / C::kLanes) * kPitch + i % C::kLanes]);
      }
      total.template merge<kTeam<Run>>(nullptr);
      if (is_new && thread_index() % kTeam<Run> == 0) use(run, total);
    });
    sync_block();
  }

  // A team that is left over repeats the last run, to keep in step with its wave.
  template <u32 Run, class Body>
  static CK_DEVICE void for_each_run(Body&& body) {
    constexpr u32 kRuns = kPerRound / Run, kTeams = C::kThreads / kTeam<Run>;
#pragma unroll 1
    for (u32 first = 0; first < kRuns; first += kTeams) {
      const u32 run = first + thread_index() / kTeam<Run>;
      if (run - lane_index() / kTeam<Run> < kRuns) body(smaller(run, kRuns - 1), run < kRuns);
    }
  }

 private:
  static constexpr i64 kStep = C::kChannelsLast ? C::kColumns : 1;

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

  template <Type T>
  CK_DEVICE Global start(const RowsRef& rows) const {
    return advance<T>(row_of<T>(rows, sample), C::kChannelsLast ? first() : i64{first()} * n_);
  }

  u32 n_;
};

}  // namespace ck_jit::device::rows
