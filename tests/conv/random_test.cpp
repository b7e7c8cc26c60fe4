// Seeded geometries on seeded kernels, whatever the cost model thinks of them.
#include <fmt/format.h>

#include <random>

#include "tests/conv/fixture.hpp"

namespace ck_jit::test {
namespace {

class Draw {
 public:
  explicit Draw(std::uint64_t seed) : random_(seed) {}

  std::size_t below(std::size_t count) { return random_() % count; }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

  std::string problem(bool only_halves) {
    const std::size_t pass = below(3);
    const int dims = one_of({1, 2, 2, 2, 3});
    const bool transposed = below(4) == 0, is_patch = below(8) == 0, is_dense = below(2) == 0;
    std::array<std::vector<std::size_t>, 7> x;
    auto& [size, kernel, stride, before, after, dilation, extra] = x;
    for (int i = 0; i < dims; ++i) {
      kernel.push_back(dims == 1 ? one_of({1, 2, 3, 4, 7, 16, 40})
                                 : one_of({1, 2, 3, 3, 3, dims == 2 ? 5 : 1}));
      stride.push_back(is_patch ? kernel.back() : is_dense ? 1 : one_of({1, 2, 2, 3}));
      dilation.push_back(is_patch ? 1 : one_of({1, 1, 1, 2, 3}));
      const std::size_t window = (kernel.back() - 1) * dilation.back() + 1;
      before.push_back(is_patch ? 0 : below(window + (transposed ? 0 : 1)));
      after.push_back(is_patch ? 0 : below(transposed ? window - before.back() : window + 1));
      extra.push_back(transposed ? below(stride.back()) : 0);
      const std::size_t padded = std::min(before.back() + after.back(), window - 1);
      size.push_back((transposed ? 1 : window - padded) + below(dims == 1   ? 150
                                                                : dims == 2 ? 18
                                                                            : 6) /
                                                              (transposed ? stride.back() : 1));
    }
    const int groups = one_of({1, 1, 1, 2, 3, 12});
    const auto channels = [&] {
      return groups *
             (groups > 3 ? one_of({1, 1, 2, 4}) : one_of({1, 3, 8, 12, 24, 48, 64, 64, 72}));
    };
    const char* type = only_halves || below(3) > 0 ? one_of({"f16", "bf16"})
                       : pass == 0 ? one_of({"f32", "f64", "i8", "f8e4m3", "f8e5m2fnuz"})
                                   : one_of({"f32", "f32", "f64"});
    std::string text = fmt::format(
        "{}dtype={}; batch={}; groups={}; transposed={}; size={}; kernel={}; stride={}; "
        "padding={}; "
        "padding_after={}; dilation={}; output_padding={}",
        kPasses[pass], type, one_of({1, 2, 3}), groups, transposed, fmt::join(size, "x"),
        fmt::join(kernel, "x"), fmt::join(stride, "x"), fmt::join(before, "x"),
        fmt::join(after, "x"), fmt::join(dilation, "x"), fmt::join(extra, "x"));
    text += fmt::format("; in_channels={}", channels());
    text += fmt::format("; out_channels={}", channels());
    text += kLayouts[below(2)];
    text += one_of({"", "", "", "; w_layout=first", "; w_layout=last"});
    text += one_of({"", "", "", "; out_dtype=f32"});
    if (pass != 2)
      text += one_of(
          {"", "; epilogue=acc + bias[n]", "; epilogue=relu(save(z[m,n], acc * s) + skip[m,n])"});
    return text;
  }

 private:
  std::mt19937_64 random_;
};

using RandomConvolutions = ConvOnDevice;

TEST_P(RandomConvolutions, AreRightOnAnyCandidate) {
  const std::string given = runtime::environment("CK_JIT_TEST_SEED");
  std::seed_seq name(GetParam().begin(), GetParam().end());
  Draw draw(given.empty() ? std::mt19937_64(name)() : std::stoull(given));
  for (int i = 0; i < (runs_all() ? 16 : 3); ++i) {
    const std::string text = draw.problem(rig.target().is_nvidia() && draw.below(4) > 0);
    const check::ConvTrialOptions options = {
        unset, {}, draw.one_of({0, 0, 0, 0, 1}), draw.one_of({0, 0, 0, 8, 3}), draw.below(16) == 0};
    EXPECT_TRUE(
        is_right(text, options, [&](const codegen::Family& family, const codegen::Call& call) {
          codegen::Kernels takers;
          for (const codegen::KernelPtr& kernel :
               draw.below(2) == 0 ? family.kernels(call.bucket) : family.candidates(call.bucket)) {
            if (kernel->accepts(call) && kernel->seconds(call) < HUGE_VAL) takers.push_back(kernel);
          }
          return takers.empty() ? family.generic() : takers[draw.below(takers.size())];
        }));
  }
}

INSTANTIATE_TEST_SUITE_P(, RandomConvolutions, testing::ValuesIn(devices(simulated_families())),
                         name_of_device);

}  // namespace
}  // namespace ck_jit::test
