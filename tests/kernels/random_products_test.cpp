// Seeded random problems, each on a random one of its candidate tiles and on the generic kernel.
#include <random>
#include <set>

#include "codegen/common/dtype.hpp"
#include "codegen/gemm/problem.hpp"
#include "codegen/gemm/problem_text.hpp"
#include "tests/kernels/rig.hpp"

namespace ck_jit::test {
namespace {

using codegen::round_up;

class Dice {
 public:
  explicit Dice(const std::string& seed) {
    const std::string text = seed + runtime::environment("CK_JIT_TEST_SEED");
    std::seed_seq sequence(text.begin(), text.end());
    engine_.seed(sequence);
  }

  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(engine_() % (high - low + 1));
  }
  bool one_in(int count) { return between(1, count) == 1; }
  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices[engine_() % choices.size()];
  }
  Layout layout() { return one_in(2) ? Layout::row_major : Layout::col_major; }

  /// Mostly ragged and a little over a tile, at times tiny or round.
  std::int64_t size(std::int64_t most) {
    if (one_in(8)) return between(1, 9);
    return one_in(4) ? round_up(between(1, most), 64) : between(10, most);
  }

 private:
  std::mt19937_64 engine_;
};

// Everything that a launch may change without another kernel.
check::GemmTrialOptions random_launch(Dice& dice, GemmProblem& p) {
  const auto redraw = [&](std::int64_t& size, const SizeRange& range, std::int64_t unit) {
    if (range.sizing == Sizing::dynamic) size = round_up(dice.size(280), unit);
  };
  redraw(p.m, p.m_range, 1);
  redraw(p.n, p.n_range, 1);
  redraw(p.k, p.k_range, codegen::unit_of_k(p));
  const bool gated = codegen::epilogue_of(p).gated;
  const auto pad = [&](Matrix& x, std::int64_t rows, std::int64_t columns) {
    const std::int64_t packed = x.layout == Layout::row_major ? columns : rows;
    x.ld = dice.one_in(2) ? 0 : packed + dice.between(1, 9) * codegen::packing_of(x.dtype);
    x.stride = x.outer_stride = unset;
  };
  pad(p.a, p.m, p.k);
  pad(p.b, p.k, gated ? 2 * p.n : p.n);
  pad(p.c, p.m, p.n);
  pad(p.d, p.m, p.n);

  const bool batched = p.groups.grouping != Grouping::depth && p.m * p.n < 15000 && dice.one_in(3);
  p.batch = batched ? dice.between(2, 3) : 1;
  p.outer_batch = batched ? dice.between(1, 2) : 1;
  p.pointer_arrays = batched && dice.one_in(3);
  if (!p.pointer_arrays && dice.one_in(3)) p.b.stride = 0;
  if (!p.pointer_arrays && dice.one_in(4)) p.a.outer_stride = 0;

  check::GemmTrialOptions launch;
  launch.seed = dice.between(1, 1000000);
  launch.alpha = dice.one_in(12) ? 0 : dice.pick<double>({1, 1, -2, 0.375});
  launch.beta = gated ? 0 : dice.pick<double>({0, 0, 1, -0.75});
  launch.c_is_d =
      p.c.dtype == p.d.dtype && p.c.layout == p.d.layout && launch.beta != 0 && dice.one_in(2);
  if (launch.c_is_d) p.c.ld = p.d.ld;
  if (dice.one_in(3)) launch.offsets = {1, 1, 1, 1, 1, 1};
  launch.device_scalars = dice.one_in(2);
  launch.varying_operands = dice.one_in(2);
  launch.operand_padding = dice.between(0, 1) * 3;
  return launch;
}

GemmProblem random_problem(Dice& dice, const std::string& fields, const codegen::Target& target) {
  GemmProblem p = codegen::from_text("m=1; n=1; k=0; " + fields);
  if (fields.find("layout=") == std::string::npos) {
    p.a.layout = codegen::packing_of(p.a.dtype) > 1 ? Layout::row_major : dice.layout();
    p.b.layout = codegen::packing_of(p.b.dtype) > 1 ? Layout::col_major : dice.layout();
  }
  p.c.layout = p.d.layout = dice.one_in(4) ? Layout::col_major : Layout::row_major;
  if (dice.one_in(6)) p.c = {DType::f32, dice.layout()};
  p.a_scale.layout = dice.layout();
  p.b_scale.layout = dice.layout();
  // NVIDIA's fast loops take only round sizes, and would otherwise seldom run.
  const std::int64_t unit = target.is_nvidia() && dice.one_in(2) ? 32 : 1;
  p.m = round_up(dice.size(280), unit);
  p.n = round_up(dice.size(280), unit);
  p.k = round_up(dice.size(dice.one_in(4) ? 1500 : 330), std::max(unit, codegen::unit_of_k(p)));
  for (SizeRange* range : {&p.m_range, &p.n_range, &p.k_range}) {
    *range = dice.one_in(2) ? dynamic() : fixed();
  }
  return p;
}

struct Case {
  const char* name;
  std::vector<std::string> choices;  // of fields
};

// clang-format off
const Case kTypes[] = {
    {"f64", {"dtype=f64"}},
    {"f32", {"dtype=f32", "dtype=f32; out_dtype=f64", "dtype=f32; math=tf32"}},
    {"f16", {"dtype=f16", "dtype=f16; out_dtype=f32", "dtype=f16; math=keep_denormals", "dtype=f16; math=flush_denormals"}},
    {"bf16", {"dtype=bf16", "dtype=bf16; out_dtype=f32"}},
    {"i8", {"dtype=i8"}},
    {"ocp", {"dtype=f8e4m3", "dtype=f8e5m2; out_dtype=f32", "dtype=f8e4m3; b_dtype=f8e5m2", "dtype=f8e5m2; b_dtype=f8e4m3"}},
    {"fnuz", {"dtype=f8e4m3fnuz", "dtype=f8e5m2fnuz; out_dtype=f32", "dtype=f8e4m3fnuz; b_dtype=f8e5m2fnuz", "dtype=f8e5m2fnuz; b_dtype=f8e4m3fnuz"}},
};

const Case kFeatures[] = {
    {"epilogue", {"dtype=bf16; epilogue=gelu(acc + bias[n]) + residual[m,n]",
                  "dtype=f16; epilogue=gelu_tanh(save(before[m,n], acc * s + shift[m])); operand_types=before:f32:c s:f32",
                  "dtype=f32; epilogue=mask[m,n] > 0 ? clamp(tanh(acc / 8), -0.5, 0.5) : sigmoid(acc) + exp(-abs(acc)); operand_types=mask:i8",
                  "dtype=f64; epilogue=gelu(acc / 4) + silu(acc) + max(tanh(acc / 64), min(x[n], relu(acc)))",
                  "dtype=bf16; out_dtype=f8e4m3; epilogue=acc * s; operand_types=s:f32"}},
    {"gated", {"dtype=bf16; epilogue=swiglu", "dtype=f16; epilogue=gelu(gate + b1[n]) * (up + b2[n])",
               "dtype=f8e4m3; epilogue=geglu; a_scale=channel; b_scale=channel"}},
    {"scales", {"dtype=i8; a_scale=channel; b_scale=channel", "dtype=f8e4m3fnuz; a_scale=tensor; b_scale=tensor",
                "dtype=f8e4m3; a_scale=channel; b_scale=tensor:bf16; epilogue=acc + bias[n]"}},
    {"block_scales", {"dtype=f8e4m3; a_scale=group:128; b_scale=block:128", "dtype=f8e4m3fnuz; a_scale=group:128; b_scale=block:128",
                      "dtype=i8; a_scale=channel; b_scale=group:256", "dtype=f8e4m3; a_scale=group:128; b_scale=block:128; epilogue=swiglu"}},
    {"four_bit_weights", {"dtype=f16; b_dtype=u4; b_scale=group:128:f16:zeros", "dtype=bf16; b_dtype=u4; b_scale=group:32:bf16",
                          "dtype=bf16; b_dtype=u4; b_scale=channel", "dtype=f16; b_dtype=u4; b_scale=group:64:f16; epilogue=swiglu"}},
    {"byte_weights", {"dtype=f16; b_dtype=i8; b_scale=channel", "dtype=bf16; b_dtype=i8; b_scale=group:64:zeros",
                      "dtype=bf16; b_dtype=f8e4m3; b_scale=block:128", "dtype=f16; b_dtype=f8e5m2fnuz; b_scale=tensor"}},
    {"groups", {"dtype=bf16; groups=7", "dtype=f16; groups=3; epilogue=silu(gate + bias[n]) * up * weight[m]",
                "dtype=f8e4m3; groups=5; a_scale=group:128; b_scale=block:128", "dtype=i8; groups=4; a_scale=tensor; b_scale=tensor",
                "dtype=bf16; b_dtype=u4; groups=3; b_scale=group:32:bf16:zeros"}},
    {"depth_groups", {"dtype=bf16; layout=crr; groups=5; grouping=k", "dtype=f16; layout=crr; groups=2; grouping=k; out_dtype=f32",
                      "dtype=f32; groups=9; grouping=k; epilogue=acc * s[n]", "dtype=f8e4m3; layout=crr; groups=3; grouping=k; a_scale=tensor; b_scale=channel"}},
    {"short_groups", {"dtype=f8e4m3; a_scale=group:32; b_scale=group:32", "dtype=f8e4m3fnuz; a_scale=group:64:bf16; b_scale=block:64",
                      "dtype=i8; a_scale=group:32; b_scale=channel", "dtype=f8e4m3; a_scale=group:128:f8e8m0; b_scale=block:128:f8e8m0"}},
    {"mx_weights", {"dtype=bf16; b_dtype=f4e2m1; b_scale=group:32:f8e8m0", "dtype=f16; b_dtype=f4e2m1; b_scale=group:32:f8e8m0",
                    "dtype=bf16; b_dtype=f4e2m1; b_scale=group:16:f8e4m3", "dtype=f16; b_dtype=f4e2m1; b_scale=group:16:f8e4m3; epilogue=acc * global; operand_types=global:f32",
                    "dtype=bf16; b_dtype=f8e5m2; b_scale=group:32:f8e8m0", "dtype=bf16; b_dtype=f4e2m1; groups=4; b_scale=group:32:f8e8m0; epilogue=swiglu",
                    "dtype=bf16; b_dtype=f4e2m1; b_scale=group:64"}},
    {"mx_operands", {"dtype=f4e2m1; a_scale=group:32:f8e8m0; b_scale=group:32:f8e8m0", "dtype=f8e4m3; a_scale=group:32:f8e8m0; b_scale=group:32:f8e8m0",
                     "dtype=f8e4m3; b_dtype=f4e2m1; a_scale=group:32:f8e8m0; b_scale=group:32:f8e8m0",
                     "dtype=f4e2m1; b_dtype=f8e5m2; a_scale=group:32:f8e8m0; b_scale=block:32", "dtype=f4e2m1; a_scale=group:16:f8e4m3; b_scale=group:16:f8e4m3"}},
    {"f32_activations", {"dtype=f32; b_dtype=bf16", "dtype=f32; b_dtype=f16; math=tf32", "dtype=f32; b_dtype=i8; b_scale=group:32:f16",
                         "dtype=f32; b_dtype=u4; b_scale=group:32:f16:zeros", "dtype=f32; b_dtype=f4e2m1; b_scale=group:32:f8e8m0"}},
    {"amax", {"dtype=f8e4m3; b_dtype=f8e5m2; out_dtype=f8e4m3; epilogue=save_amax(amax, acc) * s; operand_types=s:f32",
              "dtype=bf16; groups=3; epilogue=save_amax(largest, swiglu)"}},
};
// clang-format on

void expect_right_launches(Rig& rig, Dice& dice, GemmProblem problem,
                           const codegen::GemmKernel& kernel) {
  const Loaded special = rig.load(kernel);
  const Loaded generic = rig.load(codegen::GemmFamily(rig.target(), problem).generic_kernel());
  for (int launch = 0; launch < 5; ++launch) {
    const check::GemmTrialOptions options = random_launch(dice, problem);
    EXPECT_TRUE(rig.is_right(launch < 4 ? special : generic, problem, options, &generic));
  }
}

std::vector<codegen::GemmKernel> candidates_of(const Rig& rig, const GemmProblem& problem) {
  const codegen::GemmFamily family(rig.target(), problem);
  return family.candidates(family.bucket_count() - 1);
}

class RandomProducts : public testing::TestWithParam<std::tuple<std::string, Case>> {};

TEST_P(RandomProducts, AreRight) {
  const auto& [device, kind] = GetParam();
  Rig rig(device);
  Dice dice(device + kind.name);
  // Compiling is what takes the time, so by default the families share the choices among them.
  const bool all = !rig.target().simulated || !runtime::environment("CK_JIT_TEST_ALL").empty();
  for (const std::string& fields : all ? kind.choices : std::vector{dice.pick(kind.choices)}) {
    const GemmProblem problem = random_problem(dice, fields, rig.target());
    expect_right_launches(rig, dice, problem, dice.pick(candidates_of(rig, problem)));
  }
}

using codegen::Tile;
using Trait = bool (*)(const Tile&);

const Trait kTraits[] = {
    [](const Tile& t) { return t.splits && !t.swapped; },
    [](const Tile& t) { return t.splits && t.swapped; },
    [](const Tile& t) { return t.swapped; },
    [](const Tile& t) { return t.cluster_k > 1; },
    [](const Tile& t) { return t.cluster_m * t.cluster_n > 1; },
    [](const Tile& t) { return t.waves_n > 1; },
    [](const Tile& t) { return t.residents > 1; },
    [](const Tile& t) { return t.trims; },
    [](const Tile& t) { return t.ring; },
    [](const Tile& t) { return t.direct; },
};

// A trait that few tiles have would seldom meet each feature by chance.
TEST_P(RandomProducts, AreRightWithEachTraitOfATile) {
  const auto& [device, kind] = GetParam();
  Rig rig(device);
  if (rig.target().simulated && runtime::environment("CK_JIT_TEST_ALL").empty())
    GTEST_SKIP() << "slow on sim; run tools/test --all";
  Dice dice(device + kind.name);
  for (const std::string& fields : kind.choices) {
    for (const Trait has_trait : kTraits) {
      // The layouts decide which main loops a problem may have, and each should get its turn.
      std::set<const codegen::MainLoop*> tried;
      for (int draw = 0; draw < 16; ++draw) {
        GemmProblem problem = random_problem(dice, fields, rig.target());
        problem.k += 1024, problem.k_range = fixed();  // deep enough to split, and to lap a ring
        std::vector<codegen::GemmKernel> kernels;
        for (const codegen::GemmKernel& kernel : candidates_of(rig, problem)) {
          if (has_trait(kernel.tile) && tried.count(kernel.tile.loop) == 0)
            kernels.push_back(kernel);
        }
        if (kernels.empty()) continue;
        const codegen::GemmKernel kernel = dice.pick(kernels);
        tried.insert(kernel.tile.loop);
        expect_right_launches(rig, dice, problem, kernel);
      }
    }
  }
}

std::string name_of_case(const testing::TestParamInfo<RandomProducts::ParamType>& info) {
  return test_name(std::get<0>(info.param) + "_" + std::get<1>(info.param).name);
}

void PrintTo(const Case& kind, std::ostream* out) { *out << kind.name; }

INSTANTIATE_TEST_SUITE_P(Types, RandomProducts,
                         testing::Combine(testing::ValuesIn(devices(simulated_families())),
                                          testing::ValuesIn(kTypes)),
                         name_of_case);

INSTANTIATE_TEST_SUITE_P(Features, RandomProducts,
                         testing::Combine(testing::ValuesIn(devices({"sim:gfx906", "sim:gfx90a",
                                                                     "sim:gfx942", "sim:gfx950",
                                                                     "sim:gfx1030", "sim:gfx1100",
                                                                     "sim:gfx1201"})),
                                          testing::ValuesIn(kFeatures)),
                         name_of_case);

// `sim` cannot show what the real compiler makes of a kernel.
using RandomFeatures = ForTarget;

TEST_P(RandomFeatures, Compile) {
  if (runtime::environment("CK_JIT_TEST_ALL").empty()) GTEST_SKIP() << "slow; run tools/test --all";
  Dice dice(GetParam());
  for (const Case& kind : kFeatures) {
    for (const std::string& fields : kind.choices) {
      const codegen::GemmFamily family(target, random_problem(dice, fields, target));
      for (const codegen::GemmKernel& kernel :
           {dice.pick(family.candidates(family.bucket_count() - 1)), family.generic_kernel()}) {
        EXPECT_NO_THROW(compiler.compile(target, kernel.source())) << kernel.name();
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, RandomFeatures, testing::ValuesIn(families()), name_of_device);

}  // namespace
}  // namespace ck_jit::test
