// How launches fill a card: the slices of the last round, and the choice among a bucket's kernels.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <queue>
#include <random>
#include <thread>

#include "codegen/common/last_result.hpp"
#include "codegen/gemm/family.hpp"
#include "codegen/gemm/problem_text.hpp"
#include "codegen/gemm/rounds.hpp"

namespace ck_jit::codegen {
namespace {

/// Gives each workgroup of the grid, in order, to the unit that is free first.
std::int64_t steps_when_dispatched(const Workload& work, const Rounds& way) {
  std::priority_queue<std::int64_t, std::vector<std::int64_t>, std::greater<>> free_at(
      std::greater<>(), std::vector<std::int64_t>(work.compute_units));
  std::int64_t end = 0;
  const auto dispatch = [&](std::int64_t count, std::int64_t steps) {
    for (; count > 0; --count) {
      const std::int64_t done = free_at.top() + steps;
      free_at.pop(), free_at.push(done);
      end = std::max(end, done);
    }
  };
  dispatch(work.tiles - way.split_tiles, work.steps);
  for (std::int64_t first = 0; first < work.steps; first += way.steps_per_split)
    dispatch(way.split_tiles, std::min(way.steps_per_split, work.steps - first));
  return end;
}

TEST(Rounds, CoverAllOfKAndTakeNoLongerThanTheySay) {
  std::mt19937 random(1);
  const auto up_to = [&](int most) { return static_cast<int>(random() % most + 1); };
  for (int turn = 0; turn < 300; ++turn) {
    const int units = up_to(304);
    const Workload work = {up_to(3 * units), up_to(200), units, 1, true, 0, up_to(4 * units)};
    for (const Rounds& way : WaysToDeal(work)) {
      ASSERT_EQ(way.splits, ceil_div(work.steps, way.steps_per_split));
      ASSERT_LE(way.split_tiles * way.splits, work.most_parts);
      ASSERT_LE(steps_when_dispatched(work, way), way.steps);
    }
  }
}

TEST(Rounds, FillEvenALoneLastRoundByFourFifths) {
  for (std::int64_t tiles = 1; tiles < 304; ++tiles) {
    const Workload work = {tiles, 2000, 304, 8, true, 0, std::int64_t{kMostSplitRounds} * 304};
    std::int64_t fewest = work.steps;
    for (const Rounds& way : WaysToDeal(work)) fewest = std::min(fewest, way.steps);
    EXPECT_GE(tiles * work.steps * 5, fewest * 304 * 4) << tiles;
  }
}

struct Shares {
  std::vector<double> useful, over_best;

  void add(const GemmFamily& family, const GemmProblem& p, int units) {
    const Sizes sizes = {p.m, p.n, p.k};
    GemmKernel kernel = family.usual_kernel(p);
    for (const Figure& figure : kernel.tile.loop->figures(kernel, sizes, p.batch, units)) {
      if (figure.name == "useful") useful.push_back(std::get<double>(figure.value));
    }
    const double chosen = kernel.seconds(sizes, p.batch, units);
    double best = chosen;
    for (const Tile& tile : all_tiles(kernel.target, kernel.signature)) {
      kernel.tile = tile;
      best = std::min(best, kernel.seconds(sizes, p.batch, units));
    }
    over_best.push_back(chosen / best);
  }
};

double mean(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double decile(std::vector<double> values, std::size_t which) {
  std::sort(values.begin(), values.end());
  return values.at(values.size() * which / 10);
}

/// Of Llama 3 8B's layers, from 144 to 8192 tokens.
Shares llama_shares(const char* name, int units, int points, std::int64_t batch) {
  const Target target = parse_target(name);
  Shares shares;
  for (const std::string layer :
       {"n=6144; k=4096", "n=4096; k=4096", "n=28672; k=4096", "n=4096; k=14336"}) {
    GemmProblem p = from_text("m=1; dtype=bf16; " + layer);
    const GemmFamily family(target, p, target.card_with(units));
    p.batch = batch;
    for (int i = 0; i < points; ++i) {
      p.m = std::lround(144 * std::pow(8192.0 / 144, (i + 0.5) / points));
      shares.add(family, p, units);
    }
  }
  return shares;
}

TEST(Choice, LeavesFewSlotsEmptyAtAnyNumberOfTokens) {
  for (const auto& [name, units] : {std::pair{"gfx942", 304}, {"gfx950", 256}}) {
    const Shares shares = llama_shares(name, units, 36, 1);
    EXPECT_GE(mean(shares.useful), 0.9) << name;
    EXPECT_GE(decile(shares.useful, 1), 0.8) << name;
    EXPECT_LE(mean(shares.over_best), 1.05) << name;
    EXPECT_LE(decile(shares.over_best, 9), 1.15) << name;
  }
}

TEST(Choice, IsNearTheBestForAnyBatchAndCard) {
  for (const auto& [units, batch] : {std::pair{80, 1}, {117, 1}, {304, 12}}) {
    const Shares shares = llama_shares("gfx942", units, 10, batch);
    EXPECT_LE(mean(shares.over_best), 1.05) << units;
    EXPECT_LE(decile(shares.over_best, 9), 1.15) << units;
  }
}

TEST(LastResult, ComputesOnceForARepeatedKeyAndNeverMixesThreads) {
  using Value = std::array<std::int64_t, 4>;
  LastResult<std::int64_t, Value> last;
  int computed = 0;
  for (const std::int64_t key : {0, 0, 0, 7, 7}) last.get(key, [&] { return Value{++computed}; });
  EXPECT_EQ(computed, 2);

  const auto ask = [&](std::int64_t first) {
    for (std::int64_t turn = 0; turn < 20000; ++turn) {
      const std::int64_t key = first + turn / 3 % 2;
      const Value right = {key, key, key, key};
      ASSERT_EQ(last.get(key, [&] { return right; }), right);
    }
  };
  std::thread other(ask, 10);
  ask(11);
  other.join();
}

}  // namespace
}  // namespace ck_jit::codegen
