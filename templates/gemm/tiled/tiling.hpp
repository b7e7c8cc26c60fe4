// The tiled GEMM's tiles, made from the Config that codegen/gemm/tiled/tiled_source.cpp writes.
#pragma once

#include "templates/gemm/tiled/operand_view.hpp"
#include "templates/gemm/tiled/shape.hpp"
#include "templates/tile/register_tile.hpp"
#include "templates/tile/stager.hpp"

namespace ck_jit::device {

template <class C>
struct Tiling {
  using Mma = typename C::Mma;
  static constexpr TiledShape kShape = {Mma::kShape, kBits<Mma::kTypeA>, sizeof(typename C::Sum),
                                        C::kTileM,   C::kTileN,          C::kTileK,
                                        C::kWavesM,  C::kWavesN,         C::kBuffersA,
                                        C::kBuffersB};
  static constexpr u32 kThreads = kShape.threads(), kLdsBytes = kShape.lds_bytes();
  static constexpr int kSteps = kShape.steps();

  using ViewA = OperandView<C, false>;
  using ViewB = OperandView<C, true>;
  using LdsA = LdsTileFor<ViewA, Mma::kTypeA, C::kTileM, C::kTileK>;
  using LdsB = LdsTileFor<ViewB, Mma::kTypeB, C::kTileN, C::kTileK, C::kRolling ? 0 : LdsA::kEnd>;
  using StagerA = Stager<ViewA, LdsA, kThreads, C::kPipelined>;
  using StagerB = Stager<ViewB, LdsB, kThreads, C::kPipelined>;
  using Tile = RegisterTile<Mma, C::kTileM / C::kWavesM, C::kTileN / C::kWavesN, C::kWavesN>;
  using Lane = typename Tile::Lane;
};

// The tiles along k that a workgroup walks: the one at `last`, and then those from `begin` on.
//
// Lines that lie a multiple of 2 KB apart all start in the same few channels of L2 and memory. So
// on the cards with chiplets, neighbouring columns of tiles start 256 bytes apart, and wrap around.
template <class C>
class Walk {
  static constexpr u32 kBytes = larger(kBits<C::kB.type> / 8, 1),
                       kStep = larger<u32>(256 / kBytes / C::kTileK, 1) * C::kTileK;
  static constexpr u32 kStarts = 8;
  static constexpr bool kStaggers = C::kHasChiplets && !C::kScalesAlongK &&
                                    Side<C, true>::kAlongK && C::kK != kDynamic &&
                                    C::kK * kBytes % 2048 == 0;

 public:
  u32 begin, last;

  CK_DEVICE Walk(u32 first_k, u32 last_k, ColumnSide<C> columns) : begin(first_k), last(last_k) {
    const u32 shift = columns.first / columns.kHalfLines % kStarts * kStep;
    shift_ = shift < last - begin ? shift : 0;
  }

  // Where the tile lies that the walk counts as `k`, which is before the last.
  CK_DEVICE u32 at(u32 k) const {
    if (!kStaggers) return k;
    return k + shift_ - (k + shift_ >= last ? last - begin : 0);
  }

  // Loading a whole tile again costs less than a branch in the loop. A clamped subtraction would
  // move k to the vector registers.
  CK_DEVICE u32 whole(u32 k) const { return at(smaller(k, last - (last == 0 ? 0 : C::kTileK))); }

 private:
  u32 shift_;
};

template <class C>
using Step =
    typename Tiling<C>::Tile::template Operands<typename Tiling<C>::LdsA, typename Tiling<C>::LdsB>;

// Empty where the instruction takes none. instruction_scales.hpp has the other case.
template <class C, bool Takes = C::kInstructionScales>
class InstructionScales {};

// Does nothing where the instruction keeps subnormals. subnormals.hpp has the other case.
template <class C, bool Guards = C::kGuardsSubnormals>
struct SubnormalGuard {
  static constexpr float kSumsLift = 1;

  CK_DEVICE void lift(Step<C>& /*operands*/, int /*which*/) {}
  CK_DEVICE void settle(typename Tiling<C>::Tile& /*tile*/, Step<C>& /*operands*/, u8* /*lds*/,
                        typename Tiling<C>::Lane /*lane*/, u32 /*step*/) {}
};

}  // namespace ck_jit::device
