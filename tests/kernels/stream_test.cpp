// The streaming loop: right at every edge and with every feature, and what its machine code does.
#include <fmt/format.h>

#include "codegen/gemm/stream/stream_loop.hpp"
#include "tests/kernels/loops.hpp"

namespace ck_jit::test {
namespace {

using codegen::from_text;
using codegen::GemmKernel;

bool sweeps() { return !runtime::environment("CK_JIT_TEST_ALL").empty(); }

// Each has a partial tile along m, n and k, and more turns than waves.
constexpr const char* kLayers[] = {
    "m=13; n=77; k=1301; dtype=bf16; epilogue=gelu(acc / 32 + bias[n]) + residual[m,n]; batch=2",
    "m=5; n=45; k=2432; dtype=f8e4m3fnuz; a_scale=group:128; b_scale=block:128; groups=3",
    "m=35; n=41; k=2432; dtype=f16; b_dtype=u4; b_scale=group:128:f16:zeros; epilogue=swiglu",
    "m=3; n=150; k=2432; dtype=f8e4m3; a_scale=group:128; b_scale=block:128; epilogue=swiglu",
    "m=17; n=33; k=1312; dtype=bf16; b_dtype=u4; b_scale=group:32:bf16:zeros; layout=rcc",
    "m=9; n=50; k=2437 in 1..; dtype=i8; a_scale=channel; b_scale=channel",
    "m=2; n=19; k=1320 in 1..; dtype=f16; b_dtype=u4; b_scale=channel:zeros",
    "m=7; n=144; k=1280; dtype=f8e4m3; b_dtype=f8e5m2; b_scale=block:128; epilogue=geglu",
    "m=20; n=70; k=2560 in 0..; dtype=i8; a_scale=group:256; b_scale=group:256",
    "m=4; n=40; k=1344; dtype=bf16; b_dtype=i8; b_scale=group:64:zeros; groups=4",
    "m=16; n=70; k=1344; dtype=f16; b_dtype=f8e4m3; b_scale=block:96",
    "m=6; n=35; k=701; dtype=f32; math=tf32; batch=2; pointer_arrays=true",
    "m=13; n=77; k=2882; dtype=bf16; b_dtype=f4e2m1; b_scale=group:32:f8e8m0; groups=3",
    "m=5; n=41; k=1328; dtype=f16; b_dtype=f4e2m1; b_scale=group:16:f8e4m3:r; epilogue=swiglu",
    ("m=19; n=50; k=1310; dtype=f8e4m3; b_dtype=f4e2m1; a_scale=group:32:f8e8m0; "
     "b_scale=group:32:f8e8m0"),
    "m=3; n=50; k=1336; dtype=f32; b_dtype=u4; b_scale=group:128:f16:zeros",
    "m=9; n=70; k=1301; dtype=f8e4m3; a_scale=group:32; b_scale=group:32",
    "m=7; n=35; k=701; dtype=f32; b_dtype=f16; epilogue=save_amax(largest, acc)",
};

std::vector<std::string> matrix_and_dot_cards() {
  std::vector<std::string> cards = {"sim:gfx90a", "sim:gfx942",  "sim:gfx1100",
                                    "sim:gfx950", "sim:gfx1201", "sim:gfx1030"};
  if (sweeps())
    cards.insert(cards.end(), {"sim:gfx906", "sim:gfx908", "sim:gfx1250", "sim:gfx936"});
  return cards;
}

using Streaming = OnDevice;

TEST_P(Streaming, IsRightAtEveryEdgeWithEveryFeature) {
  if (rig.target().hardware.isa == codegen::Isa::hopper) GTEST_SKIP() << "Hopper has its own way";
  // Compiling is what takes the time, so by default the devices share the layers among them.
  const std::vector<std::string> all = matrix_and_dot_cards();
  const std::size_t own = std::find(all.begin(), all.end(), GetParam()) - all.begin();
  const bool every = sweeps() || !rig.target().simulated;
  for (std::size_t i = 0; i < std::size(kLayers); ++i) {
    if (!every && i % 6 != own % 6) continue;
    GemmProblem p = from_text(kLayers[i]);
    check::GemmTrialOptions options;
    options.alpha = -0.5;
    options.beta = p.epilogue.find("glu") == std::string::npos ? 2 : 0;
    if (rig.target().is_nvidia()) {
      p.k -= p.k % 32, p.pointer_arrays = false;
    } else if (p.b.dtype != DType::u4) {
      options.offsets = {1, 1, 1, 1};
    }
    const std::vector<GemmKernel> kernels = kernels_of(codegen::stream_loop(), rig.target(), p);
    if (every && kernels.empty()) continue;  // the card has too few registers
    ASSERT_FALSE(kernels.empty()) << kLayers[i];
    const Loaded loaded = rig.load(kernels[(7 * i + own) % kernels.size()]);
    EXPECT_TRUE(rig.is_right(loaded, p, options));
    options.alpha = 0;
    EXPECT_TRUE(rig.is_right(loaded, p, options));
  }
}

INSTANTIATE_TEST_SUITE_P(, Streaming, testing::ValuesIn(devices(matrix_and_dot_cards())),
                         name_of_device);

class StreamingCode : public ForTarget {
 protected:
  Listing loop_of(const GemmKernel& kernel) {
    const runtime::Binary binary = compiler.compile(target, kernel.source());
    EXPECT_EQ(binary.resources.at(0).spills + binary.resources.at(0).scratch_bytes, 0)
        << kernel.name();
    return innermost_loop(compiler.disassemble(target, binary));
  }

  GemmKernel narrow_kernel(const std::string& fields) const {
    const std::vector<GemmKernel> kernels =
        kernels_of(codegen::stream_loop(), target, from_text("m=16; n=7168; k=8192; " + fields));
    return *std::find_if(kernels.begin(), kernels.end(),
                         [](const GemmKernel& kernel) { return kernel.tile.n == 32; });
  }

  // Half of a turn's loads stay in flight at every wait, and nothing touches LDS.
  static void expect_streaming(const Listing& loop) {
    ASSERT_GT(loop.matrix(), 0);
    EXPECT_EQ(loop.count("ds_") + loop.count("s_barrier"), 0);
    int waits = 0;
    for (const std::string& line : loop.lines) {
      for (const std::string_view counter : {"vmcnt(", "s_wait_loadcnt "}) {
        const std::size_t at = line.find(counter);
        if (at == std::string::npos) continue;
        ++waits;
        EXPECT_GE(2 * std::stoi(line.substr(at + counter.size()), nullptr, 0),
                  loop.count("global_load"));
      }
    }
    EXPECT_GT(waits, 0);
  }
};

TEST_P(StreamingCode, PlainWeightsTakeNoVectorArithmetic) {
  const Listing loop = loop_of(narrow_kernel("dtype=bf16"));
  expect_streaming(loop);
  EXPECT_EQ(loop.valu(), 0);
}

TEST_P(StreamingCode, BlockScalesKeepThePrefetch) {
  const std::string type = GetParam() == "gfx942"    ? "f8e4m3fnuz"
                           : GetParam() == "gfx1100" ? "i8"
                                                     : "f8e4m3";
  expect_streaming(loop_of(narrow_kernel("a_scale=group:128; b_scale=block:128; dtype=" + type)));
}

TEST_P(StreamingCode, AFourBitWeightTakesAboutTwoInstructions) {
  // With its share of the scaling. Only CDNA has packed f32 arithmetic, and none has bf16's.
  const double for_bf16 = is_cdna(target.hardware.isa) ? 2.15 : 2.3;
  for (const auto& [type, most] : {std::pair{"f16", 1.8}, {"bf16", for_bf16}}) {
    const GemmKernel kernel =
        narrow_kernel(fmt::format("dtype={0}; b_dtype=u4; b_scale=group:128:{0}:zeros", type));
    const Listing loop = loop_of(kernel);
    expect_streaming(loop);
    // Both halves of an RDNA 3 wave hold every weight.
    const int lanes = GetParam() == "gfx1100" ? 16 : target.hardware.wave_size;
    EXPECT_LE(loop.valu(), most * kernel.tile.n * kernel.tile.k / lanes) << kernel.name();
  }
}

TEST_P(StreamingCode, AFourBitFloatTakesAtMostTwoAndAHalf) {
  const int lanes = GetParam() == "gfx1100" ? 16 : target.hardware.wave_size;
  for (const char* type : {"f16", "bf16"}) {
    for (const char* scale : {"32:f8e8m0", "16:f8e4m3"}) {
      const GemmKernel kernel =
          narrow_kernel(fmt::format("dtype={}; b_dtype=f4e2m1; b_scale=group:{}", type, scale));
      EXPECT_LE(loop_of(kernel).valu(), 2.5 * kernel.tile.n * kernel.tile.k / lanes)
          << kernel.name();
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, StreamingCode, testing::Values("gfx942", "gfx950", "gfx1100", "gfx1201"),
                         name_of_device);

using StreamingMenu = StreamingCode;

TEST_P(StreamingMenu, HasNoTileThatSpills) {
  if (!sweeps()) GTEST_SKIP() << "slow; run tools/test --all";
  for (const char* layer : kLayers) {
    for (const GemmKernel& kernel : kernels_of(codegen::stream_loop(), target, from_text(layer))) {
      if (kernel.tile.cluster_k == 4) loop_of(kernel);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, StreamingMenu, testing::Values("gfx906", "gfx942", "gfx1100"),
                         name_of_device);

}  // namespace
}  // namespace ck_jit::test
