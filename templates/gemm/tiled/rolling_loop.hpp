// The rolling schedule: one set of fragments in registers, each read again as soon as it is idle,
// and every read, move and scaling pinned between matrix instructions.
#pragma once

#include "templates/gemm/tiled/feed.hpp"
#include "templates/gemm/tiled/main_loop.hpp"
#include "templates/gemm/tiled/timetable.hpp"

namespace ck_jit::device {

template <class C>
class RollingLoop {
  using Mma = typename C::Mma;
  using Tile = typename Tiling<C>::Tile;
  using FeedA = Feed<C, false>;
  using FeedB = Feed<C, true>;
  using CopiedFeed = Feed<C, C::kCopiesB>;

  static constexpr bool kDirect = C::kBuffersA == 0, kOneBuffer = C::kBuffersB == 1;
  static constexpr bool kCopies = C::kCopiesA || C::kCopiesB;
  static constexpr int kDepth = C::kPassSteps, kPasses = Tiling<C>::kSteps / kDepth;
  static constexpr int kColumns = Tile::kFragmentsN, kRows = Tile::kFragmentsM;
  static constexpr int kAtOnce = Tile::kRowsAtOnce;
  static constexpr int kUpperRows = (kRows / kAtOnce + 1) / 2 * kAtOnce;
  static constexpr int kMoves = FeedA::kMoves + FeedB::kMoves;
  static_assert(kUpperRows < kRows && (kPasses == 1 || !(kOneBuffer || C::kScalesAlongK)));

  // About a slot for each read and move, but none without an instruction.
  static constexpr int kColumnSlots =
      smaller<int>(ceil_div((kRows + kColumns) * kDepth + kMoves / kPasses, 2 * kColumns),
                   (kRows - kUpperRows) / kAtOnce * kDepth * Mma::kSlices);
  static constexpr Timetable kTable = {
      kColumns,  kDirect ? 0 : kUpperRows, kDirect ? 0 : kRows - kUpperRows, kDepth, kColumnSlots,
      kOneBuffer};
  static constexpr int kPassSlots = kTable.slots(), kSlots = kPasses * kPassSlots;
  static constexpr DueReads<kPassSlots> kDue{kTable};
  static constexpr int kAcquire = kSlots - kPassSlots + kTable.acquire();
  static constexpr int kRelease = kOneBuffer ? kTable.release() : kAcquire;
  static constexpr int kMoveSlots =
      larger(kOneBuffer ? kAcquire - kRelease - 1 : kSlots - kTable.slack(), 1);

  // The operand with fewer buffers moves first, as the next barrier already waits for it. A
  // transposing stager loads only once it has stored all, so it gets at most half of the time.
  static constexpr bool kBFirst = C::kBuffersB <= C::kBuffersA || kDirect;
  static constexpr int kFirstMoves = kBFirst ? FeedB::kMoves : FeedA::kMoves;
  static constexpr bool kFirstTransposes =
      !Side<C, kBFirst>::kAlongK && !(kBFirst ? C::kCopiesB : C::kCopiesA);
  static constexpr int kFirstSlots =
      smaller<int>(ceil_div(kMoveSlots * kFirstMoves, kMoves),
                   kOneBuffer || !kFirstTransposes ? kMoveSlots : ceil_div(kMoveSlots, 2));

 public:
  CK_DEVICE RollingLoop(MainLoop<C>& loop, u32 begin, u32 last)
      : loop_(loop),
        walk_{begin, last, loop.columns},
        a_(loop.gemm, loop.rows, loop.lds, walk_),
        b_(loop.gemm, loop.columns, loop.lds + FeedA::kEnd, walk_) {}

  CK_DEVICE void run() {
    if constexpr (C::kSumsInAccumulators) loop_.tile.move_to_accumulators();
    start();
    // A path around the loop would make LLVM copy the sums out of the accumulators.
    u32 next = walk_.begin;
#pragma unroll 1
    do {
      for_each_index<0, kSlots>([&](auto slot)
                                    CK_INLINE { run_slot<decltype(slot)::value>(next); });
      next += C::kTileK;
    } while (next <= walk_.last);
    if constexpr (C::kScalesAlongK) take<2 * kColumns - 1>(0, 1);
    if constexpr (kCopies) CopiedFeed::template wait<0, 0>();
  }

 private:
  // Fills the buffers, and does what a turn does from its last barrier on, but multiply.
  CK_DEVICE void start() {
    C::before_loads();
    if constexpr (C::kScalesAlongK) loop_.totals.fetch(loop_.gemm, walk_.last);
    b_.load_first();
    a_.load_first();
#pragma unroll
    for (u32 buffer = 1; buffer + 1 < larger(C::kBuffersA, C::kBuffersB); ++buffer) {
      if constexpr (C::kCopiesB) {
        if (buffer + 1 < C::kBuffersB) b_.fill(buffer);
      }
      if constexpr (C::kCopiesA) a_.fill(buffer);
    }
    b_.store_first();
    a_.store_first();
    acquire();
    fetch_ahead(walk_.begin);
    for_each_index<kAcquire, kSlots>(
        [&](auto slot) CK_INLINE { read_and_move<decltype(slot)::value>(walk_.begin); });
    // These loads lack those of A between them, and the loop's waits would be fitted to that.
    if constexpr (kDirect) finish_loads();
  }

  // `next` is the k of the tile after the one that is multiplied.
  template <int Slot>
  CK_DEVICE void run_slot(u32 next) {
    if constexpr (Slot == kAcquire) {
      acquire();
      a_.turn();
      b_.turn();
    } else if constexpr (Slot == kRelease) {
      sync_block();  // every wave has read the one buffer
    }
    // The first column's instructions still hide the scaling of the tile before.
    if constexpr (C::kScalesAlongK && Slot == kColumnSlots) {
      if constexpr (kCopies) {
        loop_.totals.factors[0] = next_factors_;
      } else {
        loop_.totals.next_tile();
        loop_.totals.fetch(loop_.gemm, next);
      }
    }
    if constexpr (Slot == kAcquire) fetch_ahead(smaller(next + C::kTileK, walk_.last));
    if constexpr (C::kInstructionScales && Slot == 0) loop_.scales.next_tile();
    read_and_move<Slot>(Slot < kAcquire ? next : next + C::kTileK);
    if constexpr (kOneBuffer && Slot >= kRelease) load_trailing<Slot>(next);
    if constexpr (C::kInstructionScales) {
      multiply_scaled<Slot>();
    } else {
      multiply<Slot>(next);
    }
    keep_order();
  }

  // After this the next tile is whole in LDS, and in a ring no wave reads the present one any more.
  CK_DEVICE void acquire() {
    if constexpr (kCopies) {
      // Each buffer past the second is a tile that may stay on its way.
      constexpr int kOfA = C::kCopiesA ? C::kBuffersA - 2 : 0;
      constexpr int kOfB = C::kCopiesB ? C::kBuffersB - 2 : 0;
      CopiedFeed::template wait<kOfA + kOfB, kOfA * FeedA::kCopies + kOfB * FeedB::kCopies>();
    }
    sync_block();  // the ring turns
  }

  // Loads land in order. So factors are sent ahead of a step's copies, and are first touched after
  // the next barrier, when waiting for them is waiting for nothing else.
  CK_DEVICE void fetch_ahead([[maybe_unused]] u32 k) {
    if constexpr (C::kScalesAlongK && kCopies) {
      next_factors_ = loop_.totals.fetched[0].moved();
      loop_.totals.fetch(loop_.gemm, k);
    }
    if constexpr (C::kInstructionScales) {
      loop_.scales.arrive();
      loop_.scales.fetch(walk_.whole(k));
    }
  }

  // Counts slots from the barrier that frees a buffer. A cp.async after a read costs three idle
  // accesses to LDS, so four go together.
  static constexpr int moves_before(int slot) {
    constexpr int kTogether = Mma::kPairsRows ? 4 : 1;
    const u32 moves = slot <= kFirstSlots
                          ? ceil_div(slot * kFirstMoves, kFirstSlots)
                          : kFirstMoves + ceil_div((slot - kFirstSlots) * (kMoves - kFirstMoves),
                                                   larger(kMoveSlots - kFirstSlots, 1));
    return slot >= kMoveSlots ? kMoves
                              : smaller<int>(ceil_div(moves, kTogether) * kTogether, kMoves);
  }

  template <int Slot>
  CK_DEVICE void read_and_move(u32 k) {
    constexpr int kPass = Slot / kPassSlots, kWithin = Slot % kPassSlots;
    read<kDue.in[kPassSlots + kWithin]>(kPass);
    read<kDue.in[kWithin]>((kPass + 1) % kPasses);
    if constexpr (C::kInstructionScales && Slot >= kAcquire) {
      constexpr int kTurns = 2 * InstructionScales<C>::kWords, kLeft = kSlots - kAcquire;
      for_each_index<kTurns*(Slot - kAcquire) / kLeft, kTurns*(Slot + 1 - kAcquire) / kLeft>(
          [&](auto turn) CK_INLINE { loop_.scales.transpose(turn.value); });
    }

    constexpr int kSince = (Slot + kSlots - kRelease) % kSlots;
    for_each_index<moves_before(kSince), moves_before(kSince + 1)>([&](auto index) CK_INLINE {
      if constexpr (!trails(decltype(index)::value)) move<decltype(index)::value>(k);
    });
  }

  // One buffer is written between two barriers. Loads at that pace would fill the cache's queue and
  // hold up the second barrier, so they trail their stores.
  static constexpr bool trails([[maybe_unused]] int move) {
    if constexpr (kOneBuffer) {
      static_assert(kBFirst);
      return move < kFirstMoves ? FeedB::may_trail(move) : FeedA::may_trail(move - kFirstMoves);
    }
    return false;
  }

  // Over a longer span, a small tile's last loads would not land in time.
  template <int Slot>
  CK_DEVICE void load_trailing(u32 k) {
    constexpr int kSince = Slot - kRelease, kSpan = kSlots * 3 / 5;
    for_each_index<moves_before(kSince * kMoveSlots / kSpan),
                   moves_before((kSince + 1) * kMoveSlots / kSpan)>([&](auto index) CK_INLINE {
      if constexpr (trails(decltype(index)::value)) move<decltype(index)::value>(k);
    });
  }

  template <int Move>
  CK_DEVICE void move(u32 k) {
    constexpr int kOfB = Move - (kBFirst ? 0 : FeedA::kMoves);
    if constexpr (0 <= kOfB && kOfB < FeedB::kMoves) {
      b_.template move<kOfB>(k);
    } else if constexpr (!kDirect) {
      a_.template move<Move - (kBFirst ? FeedB::kMoves : 0)>(k);
    }
  }

  // The reads whose bits are set, for a pass.
  template <u64 Due, int Read = 0>
  CK_DEVICE void read([[maybe_unused]] int pass) {
    if constexpr (Due % 2 != 0) {
      constexpr int kColumn = Read / kDepth - kTable.upper_rows, kStep = Read % kDepth;
      if constexpr (0 <= kColumn && kColumn < kColumns) {
        b_.read(steps_[kStep], loop_.lane, pass * kDepth + kStep, kColumn);
      } else {
        a_.read(steps_[kStep], loop_.lane, pass * kDepth + kStep,
                Read / kDepth - (kColumn < 0 ? 0 : kColumns));
      }
    }
    if constexpr (Due > 1) {
      constexpr int kSkip = zeros_below(Due / 2) + 1;
      read<(Due >> kSkip), Read + kSkip>(pass);
    }
  }

  static constexpr int zeros_below(u64 bits) {
    return bits % 2 != 0 ? 0 : zeros_below(bits / 2) + 1;
  }

  // The columns of both halves are counted as one run.
  static constexpr int first_row(int column) { return column < kColumns ? 0 : kUpperRows; }
  static constexpr int rows_of(int column) {
    return column < kColumns ? kUpperRows : kRows - kUpperRows;
  }

  template <int Slot>
  CK_DEVICE void multiply([[maybe_unused]] u32 next) {
    constexpr int kColumn = Slot % kPassSlots / kColumnSlots, kPart = Slot % kColumnSlots;
    constexpr int kPerSlice = rows_of(kColumn) / kAtOnce, kAll = kPerSlice * Mma::kSlices * kDepth;
    constexpr int kJ = kColumn % kColumns, kFirstStep = Slot / kPassSlots * kDepth;
#pragma unroll
    for (int n = kAll * kPart / kColumnSlots; n < kAll * (kPart + 1) / kColumnSlots; ++n) {
      const int i = first_row(kColumn) + n % kPerSlice * kAtOnce, i2 = i + kAtOnce - 1;
      const int slice = n / kPerSlice % Mma::kSlices, step = n / kPerSlice / Mma::kSlices;
      auto& [a, b] = steps_[step];
      if constexpr (kDirect) a.fragments[i] = a_.fragment(i, kFirstStep + step);
      Mma::mma(a.fragments[i].slices[slice], a.fragments[i2].slices[slice],
               b.fragments[kJ].slices[slice], loop_.tile.sums[i][kJ], loop_.tile.sums[i2][kJ]);
      if constexpr (kDirect && kJ == kColumns - 1) {
        if (slice == Mma::kSlices - 1) a_.load(i, kFirstStep + step, next);
      }
      if constexpr (C::kScalesAlongK) {
        // The sums of a lone fragment are not ready one instruction after its last.
        constexpr int kBefore = (kColumn + 2 * kColumns - 1) % (2 * kColumns);
        constexpr int kLag = rows_of(kBefore) == 1 && kAll > 1 ? 1 : 0;
        keep_order();
        if (n >= kLag) take<kBefore>(n - kLag, kAll - kLag);
        keep_order();
      }
    }
  }

  // The instruction names the bytes of its scales by constants.
  template <int Slot>
  CK_DEVICE void multiply_scaled() {
    constexpr int kColumn = Slot % kPassSlots / kColumnSlots, kPart = Slot % kColumnSlots;
    constexpr int kAll = rows_of(kColumn);
    for_each_index<kAll * kPart / kColumnSlots, kAll*(kPart + 1) / kColumnSlots>(
        [&](auto n) CK_INLINE {
          loop_.scales.template mma<first_row(kColumn) + decltype(n)::value, kColumn % kColumns>(
              loop_.tile, steps_[0], Slot / kPassSlots);
        });
  }

  // Scales one of `shares` shares of a column's sums, and adds it to the totals.
  template <int Column>
  CK_DEVICE void take(int share, int shares) {
    constexpr int kSums = rows_of(Column) * Mma::kLaneSums;
#pragma unroll
    for (int n = kSums * share / shares; n < kSums * (share + 1) / shares; ++n) {
      loop_.totals.take(loop_.tile, 0, first_row(Column) + n / Mma::kLaneSums, Column % kColumns,
                        n % Mma::kLaneSums);
    }
  }

  MainLoop<C>& loop_;
  Walk<C> walk_;
  FeedA a_;
  FeedB b_;
  Step<C> steps_[kDepth];
  typename Totals<C>::Factors next_factors_;
};

}  // namespace ck_jit::device
