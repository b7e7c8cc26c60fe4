// Group norm, with channels first and last, against the float64 reference.
#include <random>

#include "tests/rows/fixture.hpp"

namespace ck_jit::test {
namespace {

std::string group_norm_of(const std::string& fields) {
  return "op=group_norm; weight=f32; bias=f16; " + fields;
}

using GroupsOnEachWave = RowsOnDevice;

TEST_P(GroupsOnEachWave, LargeImagesAreSliced) {
  EXPECT_TRUE(is_right(group_norm_of("m=2; n=1001; channels=80; groups=8; channels_last=true; "
                                     "dtype=f16; epilogue=silu(y * s[m,c])"),
                       {unset, unset, 0, 8, 100}));
  EXPECT_TRUE(
      is_right(group_norm_of("m=2; n=4104; channels=10; groups=2; dtype=bf16; backward=true")));
}

INSTANTIATE_TEST_SUITE_P(, GroupsOnEachWave, row_devices(), name_of_device);

using GroupNorm = RowsOnDevice;

TEST_P(GroupNorm, AGroupMayBeWiderThanAWorkgroup) {
  EXPECT_TRUE(is_right(group_norm_of("m=2; n=30; channels=1402; groups=2; dtype=f32")));
  EXPECT_TRUE(is_right_with_no_workspace(group_norm_of(
      "m=3; n=30; channels=1402; groups=2; dtype=f32; channels_last=true; backward=true")));
}

TEST_P(GroupNorm, RandomProblemsAreRight) {
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  const auto up_to = [&](int bits) {
    return 1 + static_cast<std::int64_t>(random() % (2U << random() % bits));
  };
  const bool all = !runtime::environment("CK_JIT_TEST_ALL").empty();
  for (int i = 0; i < (all ? 40 : 4); ++i) {
    const std::int64_t groups = up_to(6), size = up_to(7), n = up_to(10) << random() % 4;
    const std::string text = group_norm_of(
        fmt::format("m={}; n={}; channels={}; groups={}; channels_last={}; backward={}; dtype={}",
                    up_to(2), std::min(n, 200000 / (groups * size)), groups * size, groups, i % 2,
                    i / 2 % 2, random() % 2 == 0 ? "f16" : "f32"));
    EXPECT_TRUE(is_right(text, {unset, unset, up_to(1) - 1, 8, 10, true, random()}));
  }
}

INSTANTIATE_TEST_SUITE_P(, GroupNorm, one_device(), name_of_device);

}  // namespace
}  // namespace ck_jit::test
