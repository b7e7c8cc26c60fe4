// One wave's share of a product, in registers: its sums, and its operands for a step along k.
#pragma once

#include "templates/tile/lds_tile.hpp"
#include "templates/tile/mma.hpp"

namespace ck_jit::device {

// Where a sum lies in the workgroup's tile. `slot` counts the lane's own rows.
struct At {
  u32 row, column;
  int slot;
};

template <class Mma, int Count>
struct Fragments {
  typename Mma::Fragment fragments[Count];
};

// Rows x Columns sums, as a grid of fragments. The workgroup's waves lie in rows of WavesN.
template <class TileMma, u32 Rows, u32 Columns, u32 WavesN = 1>
struct RegisterTile {
  using Mma = TileMma;
  static constexpr int kFragmentsM = Rows / Mma::kRows, kFragmentsN = Columns / Mma::kColumns;
  static constexpr int kRowsAtOnce = Mma::kPairsRows ? 2 : 1;
  static constexpr int kPerSlice = kFragmentsM / kRowsAtOnce * kFragmentsN;
  static constexpr int kInstructions = Mma::kSlices * kPerSlice;  // of one step
  static_assert(Rows % (Mma::kRows * kRowsAtOnce) == 0 && Columns % Mma::kColumns == 0);

  // The calling thread's place in the tile.
  struct Lane {
    u32 index = thread_index() % Mma::kWaveLanes;
    u32 wave_m = thread_index() / Mma::kWaveLanes / WavesN;
    u32 wave_n = thread_index() / Mma::kWaveLanes % WavesN;

    // The lane's row in the wave's first fragment, and that fragment's first column.
    CK_DEVICE u32 first_row() const { return wave_m * Rows + Mma::row(index); }
    CK_DEVICE u32 first_column() const { return wave_n * Columns; }
  };

  using A = Fragments<Mma, kFragmentsM>;
  using B = Fragments<Mma, kFragmentsN>;

  // Both operands of one step, for a loop that spreads the reads among its multiplications. `which`
  // counts B's fragments first, as the first instructions need all of them.
  template <class LdsA, class LdsB, class Order = typename Mma::Order>
  struct Operands {
    static constexpr int kReads = kFragmentsM + kFragmentsN;

    A a;
    B b;

    static constexpr bool is_b(int which) { return which < kFragmentsN; }
    static constexpr int index(int which) { return is_b(which) ? which : which - kFragmentsN; }
    CK_DEVICE typename Mma::Fragment& operator[](int which) {
      return is_b(which) ? b.fragments[which] : a.fragments[index(which)];
    }

    // Where a byte of the lane's fragment lies in LDS.
    static CK_DEVICE const u8* address(const u8* lds, Lane lane, u32 step, int which, u32 byte) {
      const u32 at = Mma::byte_in_line(lane.index, step, byte, Order());
      return is_b(which) ? LdsB::address(lds, lane.first_column() + Mma::column_read(lane.index),
                                         which * Mma::kColumns, at)
                         : LdsA::address(lds, lane.first_row(), index(which) * Mma::kRows, at);
    }

    CK_DEVICE void read(const u8* lds, Lane lane, u32 step, int which) {
      if constexpr (Mma::kPairsRows && Order::kRunBytes == 4) {
        read_blocks(lds, lane, step, is_b(which), index(which));
      } else {
        constexpr int kBytes = smaller(Order::kRunBytes, kChunk),
                      kParts = Mma::kFragmentBytes / kBytes;
        struct {
          Words<kBytes / 4> parts[kParts];
        } fragment;
#pragma unroll
        for (int i = 0; i < kParts; ++i) {
          fragment.parts[i] =
              read_lds<Words<kBytes / 4>>(address(lds, lane, step, which, i * kBytes));
        }
        (*this)[which] = bit_cast<typename Mma::Fragment>(fragment);
      }
    }

#ifdef __CUDA_ARCH__
    // By ldmatrix. mma.sync wants two fragments of A in alternate registers, so one read of A takes
    // a slice of two fragments.
    CK_DEVICE void read_blocks(const u8* lds, Lane lane, u32 step, bool of_b, int i) {
      const u32 chunk =
          step * Mma::kLaneGroups + (of_b ? lane.index / 8 : i % 2 * 2 + lane.index / 16);
      const u32 line = of_b ? lane.first_column() + lane.index % 8
                            : lane.first_row() - Mma::row(lane.index) + lane.index % 16;
      const u8* at = of_b ? LdsB::address(lds, line, i * Mma::kColumns, chunk * kChunk)
                          : LdsA::address(lds, line, i / 2 * 2 * Mma::kRows, chunk * kChunk);
      u32 x[4];
      load_blocks(lds_address(at), x);
      if (of_b) {
        b.fragments[i] = {{{x[0], x[1]}, {x[2], x[3]}}};
      } else {
        a.fragments[i / 2 * 2].slices[i % 2] = {x[0], x[2]};
        a.fragments[i / 2 * 2 + 1].slices[i % 2] = {x[1], x[3]};
      }
    }
#endif
  };

  // One operand of a step.

  template <class Lds, class Order = typename Mma::Order>
  static CK_DEVICE A read_a(Lds lds, u32 step, Order /*order*/ = {}) {
    static_assert(Lds::kType == Mma::kTypeA);
    Operands<Lds, Lds, Order> both;
#pragma unroll
    for (int i = 0; i < kFragmentsM; ++i) both.read(lds.base, Lane(), step, kFragmentsN + i);
    return both.a;
  }

  template <class Lds, class Order = typename Mma::Order>
  static CK_DEVICE B read_b(Lds lds, u32 step, Order /*order*/ = {}) {
    static_assert(Lds::kType == Mma::kTypeB);
    Operands<Lds, Lds, Order> both;
#pragma unroll
    for (int i = 0; i < kFragmentsN; ++i) both.read(lds.base, Lane(), step, i);
    return both.b;
  }

  typename Mma::Accumulator sums[kFragmentsM][kFragmentsN] = {};

  // Instructions [First, Last) of a step. They go slice by slice, so that none waits for the sums
  // of the one before it.
  template <int First = 0, int Last = kInstructions>
  CK_DEVICE void mma(const A& a, const B& b) {
#pragma unroll
    for (int n = First; n < Last; ++n) {
      const int slice = n / kPerSlice;
      const int i = n % kPerSlice / kFragmentsN * kRowsAtOnce, j = n % kFragmentsN;
      const int i2 = i + kRowsAtOnce - 1;
      Mma::mma(a.fragments[i].slices[slice], a.fragments[i2].slices[slice],
               b.fragments[j].slices[slice], sums[i][j], sums[i2][j]);
    }
  }

  // Those of a step that take fragment j of B, for a loop with no registers for all of them.
  CK_DEVICE void mma_column(const A& a, const typename Mma::Fragment& b, int j) {
#pragma unroll
    for (int n = 0; n < Mma::kSlices * kFragmentsM; n += kRowsAtOnce) {
      const int slice = n / kFragmentsM, i = n % kFragmentsM, i2 = i + kRowsAtOnce - 1;
      Mma::mma(a.fragments[i].slices[slice], a.fragments[i2].slices[slice], b.slices[slice],
               sums[i][j], sums[i2][j]);
    }
  }

  // Replaces each sum x by f(x, at).
  template <class F>
  CK_DEVICE void map(F f) {
    const Lane lane;
#pragma unroll
    for (int n = 0; n < kFragmentsM * kFragmentsN * Mma::kLaneSums; ++n) {
      const int sum = n % Mma::kLaneSums, j = n / Mma::kLaneSums % kFragmentsN;
      const int i = n / Mma::kLaneSums / kFragmentsN;
      const At at = {lane.first_row() + i * Mma::kRows,
                     lane.first_column() + j * Mma::kColumns + Mma::column_summed(lane.index, sum),
                     i};
      sums[i][j][sum] = f(sums[i][j][sum], at);
    }
  }

  // Puts the sums in CDNA's accumulator registers. Left alone, LLVM 22 gives them the vector
  // registers, and copies all else in and out of the accumulators on each turn of a loop.
  CK_DEVICE void move_to_accumulators() {
#pragma unroll
    for (int i = 0; i < kFragmentsM * kFragmentsN; ++i) {
      CK_IN_ACCUMULATOR(sums[i / kFragmentsN][i % kFragmentsN]);
    }
  }
};

}  // namespace ck_jit::device
