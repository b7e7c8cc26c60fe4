// Two chained products of unlike shapes with a softmax between them, from the tile library alone.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "codegen/common/dtype.hpp"
#include "codegen/common/instruction.hpp"
#include "tests/kernels/device_program.hpp"

namespace ck_jit::test {
namespace {

// No size fills its tiles: 64 keys over a head of 64 or more, then 48 columns over those keys.
constexpr int kQueries = 140, kKeys = 150, kHead = 52, kWidth = 41;

constexpr std::string_view kKernel = R"(
using Scores = RegisterTile<MmaQK, kWaveRows, 64>;
using Output = RegisterTile<MmaPV, kWaveRows, 48>;
constexpr u32 kThreads = 4 * MmaQK::kWaveLanes, kRows = 4 * kWaveRows;
constexpr u32 kDepth = larger(MmaQK::kStepDepth, 64U), kHeadSteps = kDepth / MmaQK::kStepDepth;

using Rows = PaddedView<kTypeQK, true>;
using Columns = PaddedView<kTypeV, false>;
using LdsQ = LdsTileFor<Rows, MmaQK::kTypeA, kRows, kDepth>;
using LdsK = LdsTileFor<Rows, MmaQK::kTypeB, 64, kDepth>;
using LdsV = LdsTileFor<Columns, MmaPV::kTypeB, 48, 64, LdsK::kEnd>;

CK_DEVICE void run(const Buffers& p) {
  CK_LDS(lds, larger(LdsQ::kEnd, LdsV::kEnd));
  const LdsQ q_lds = {lds};
  const LdsK k_lds = {lds};
  const LdsV v_lds = {lds};

  Stager<Rows, LdsQ, kThreads> queries({p[0], kHead, kQueries, kHead}, block_x() * kRows, q_lds);
  queries.load_global(0);
  queries.store_lds();
  sync_block();
  Scores::A q[kHeadSteps];
#pragma unroll
  for (u32 i = 0; i < kHeadSteps; ++i) q[i] = Scores::read_a(q_lds, i);

  Stager<Columns, LdsV, kThreads> v({p[2], kWidth, kWidth, kKeys}, 0, v_lds);
  Output out;
  RowValues<Scores> top = {}, total = {};
  for (u32 first = 0; first < kKeys; first += 64) {
    Stager<Rows, LdsK, kThreads> k({p[1], kHead, kKeys, kHead}, first, k_lds);
    k.load_global(0), v.load_global(first);
    sync_block();
    k.store_lds(), v.store_lds();
    sync_block();

    Scores s;
#pragma unroll
    for (u32 i = 0; i < kHeadSteps; ++i) s.mma(q[i], Scores::read_b(k_lds, i));
    s.map([&](float x, At at) CK_INLINE { return first + at.column < kKeys ? x : -infinity(); });

    RowValues<Scores> fade = top;
    const auto tile_top = row_reduce<Max>(s);
#pragma unroll
    for (int i = 0; i < top.kSlots; ++i) {
      top[i] = max_number(top[i], tile_top[i]);
      fade[i] = fast_exp2(fade[i] - top[i]);
    }
    s.map([&](float x, At at) CK_INLINE { return fast_exp2(x - top[at.slot]); });
    const auto tile_total = row_reduce<Add>(s);
#pragma unroll
    for (int i = 0; i < top.kSlots; ++i) total[i] = total[i] * fade[i] + tile_total[i];
    out.map([&](float x, At at) CK_INLINE { return x * fade[at.slot]; });

    const auto weights = as_operand<Output>(s);
#pragma unroll
    for (u32 i = 0; i < weights.kSteps; ++i) out.mma(weights[i], Output::read_b(v_lds, i, weights.order));
  }

  out.map([&](float x, At at) CK_INLINE {
    const u32 row = block_x() * kRows + at.row;
    if (row < kQueries && at.column < kWidth) store(p[3] + 4 * (row * kWidth + at.column), x / total[at.slot]);
    return x;
  });
})";

codegen::Source chain(const codegen::Target& target, int wave_rows, DType qk, DType v) {
  const auto mma = [&](std::string_view name, DType type) {
    return mma_source(name, instruction_for(target.hardware.isa, type, type, Math::standard),
                      target.hardware);
  };
  const std::string sizes = fmt::format(
      "constexpr u32 kQueries = {}, kKeys = {}, kHead = {}, kWidth = {}, kWaveRows = {};\n"
      "constexpr Type kTypeQK = Type::{}, kTypeV = Type::{};\n",
      kQueries, kKeys, kHead, kWidth, wave_rows, codegen::name_of(qk), codegen::name_of(v));
  return program(target, 4 * target.hardware.wave_size, {"tile/chain.hpp", "tile/stager.hpp"},
                 mma("MmaQK", qk) + mma("MmaPV", v) + sizes + std::string(kKernel));
}

class Chain : public OnDevice {
 protected:
  // Multiples of 1/8, which every type holds.
  std::vector<double> draw(int count) {
    std::vector<double> values(count);
    for (double& value : values) value = (static_cast<double>(random_() % 17) - 8) / 8;
    return values;
  }

  // Only the weights are rounded, each by at most `rounding` of itself, and no value exceeds 1.
  void check(DType qk, DType v_type, double rounding) {
    const std::vector<double> q = draw(kQueries * kHead), k = draw(kKeys * kHead),
                              v = draw(kKeys * kWidth);
    const Buffer queries(rig.platform(), qk, q), keys(rig.platform(), qk, k),
        values(rig.platform(), v_type, v);
    const Buffer output(rig.platform(), DType::f32, std::int64_t{kQueries} * kWidth);
    run(rig, chain(rig.target(), 32, qk, v_type), 2, 4 * rig.target().hardware.wave_size,
        {queries.data(), keys.data(), values.data(), output.data()});

    const std::vector<double> results = output.get();
    for (int row = 0; row < kQueries; ++row) {
      std::vector<double> sums(kWidth);
      double total = 0;
      for (int key = 0; key < kKeys; ++key) {
        double score = 0;
        for (int i = 0; i < kHead; ++i) score += q[row * kHead + i] * k[key * kHead + i];
        const double weight = std::exp2(score);
        total += weight;
        for (int i = 0; i < kWidth; ++i) sums[i] += weight * v[key * kWidth + i];
      }
      for (int i = 0; i < kWidth; ++i) {
        ASSERT_NEAR(results[row * kWidth + i], sums[i] / total, rounding + 1e-5)
            << "row " << row << ", column " << i;
      }
    }
  }

 private:
  std::minstd_rand random_;  // NOLINT(bugprone-random-generator-seed): a failure must repeat
};

TEST_P(Chain, GivesSoftmaxTimesValues) { check(DType::bf16, DType::bf16, 0x1p-8); }

INSTANTIATE_TEST_SUITE_P(, Chain, testing::ValuesIn(devices(simulated_families())), name_of_device);

using MixedChain = Chain;

TEST_P(MixedChain, TakesTwoInstructions) { check(DType::f8e4m3, DType::f16, 0x1p-10); }

INSTANTIATE_TEST_SUITE_P(, MixedChain,
                         testing::ValuesIn(devices({"sim:gfx950", "sim:gfx1100", "sim:gfx1201"})),
                         name_of_device);

using ChainCompiles = ForTarget;

TEST_P(ChainCompiles, WithNoScratch) {
  EXPECT_EQ(compiler.compile(target, chain(target, 16, DType::bf16, DType::bf16))
                .resources.at(0)
                .scratch_bytes,
            0);
}

INSTANTIATE_TEST_SUITE_P(, ChainCompiles, testing::Values("gfx942", "gfx1100", "gfx1201", "sm_90"),
                         name_of_device);

}  // namespace
}  // namespace ck_jit::test
