// Outputs that share memory are refused, and those that only interleave are not.
#include "codegen/common/overlap.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>
#include <set>

#include "codegen/gemm/family.hpp"
#include "codegen/gemm/problem_text.hpp"

namespace ck_jit::codegen {
namespace {

using testing::HasSubstr;

std::multiset<std::uint64_t> bytes_in(const StridedView& view) {
  std::multiset<std::uint64_t> bytes;
  const auto& [x, y, z] = view.axes;
  for (std::int64_t i = 0; i < x.count * y.count * z.count * view.bytes; ++i) {
    const std::int64_t run = i / view.bytes;
    bytes.insert(view.address + i % view.bytes + run % x.count * x.stride +
                 run / x.count % y.count * y.stride + run / x.count / y.count * z.stride);
  }
  return bytes;
}

TEST(Overlap, AgreesWithCountingEveryByte) {
  std::mt19937 random(5);  // NOLINT(bugprone-random-generator-seed): a failure must repeat
  const auto below = [&](int limit) { return static_cast<std::int64_t>(random() % limit); };
  const auto draw = [&] {
    StridedView view = {static_cast<std::uint64_t>(below(60)), below(3) + 1};
    for (StridedView::Axis& axis : view.axes) axis = {below(3) + 1, below(40)};
    return view;
  };
  int overlapping = 0;
  for (int turn = 0; turn < 4000; ++turn) {
    const StridedView x = draw(), y = draw();
    const auto xs = bytes_in(x), ys = bytes_in(y);
    const bool shares = std::any_of(xs.begin(), xs.end(), [&](auto at) { return ys.count(at); });
    const bool repeats = std::adjacent_find(xs.begin(), xs.end()) != xs.end();
    ASSERT_EQ(overlap_of(x, y), shares ? Overlap::some : Overlap::none) << turn;
    ASSERT_EQ(overlap_within(x), repeats ? Overlap::some : Overlap::none) << turn;
    overlapping += shares ? 1 : 0;
  }
  EXPECT_THAT(overlapping, testing::AllOf(testing::Gt(500), testing::Lt(3500)));
}

TEST(Overlap, HugeInterleavedViewsAreDecided) {
  const StridedView left = {0, 4096, {{{1 << 30, 8192}, {100, std::int64_t{1} << 43}}}};
  StridedView right = left;
  right.address = 4096;
  EXPECT_EQ(overlap_of(left, right), Overlap::none);
  EXPECT_EQ(overlap_within(left), Overlap::none);
  right.address = 4095 + 8192 * 1000;
  EXPECT_EQ(overlap_of(left, right), Overlap::some);
}

// The error, if any, of an f32 launch with operands at these elements of one buffer.
std::string fault(const std::string& fields, int a, int b, int d, int other = -1) {
  static float memory[1 << 16];
  const GemmProblem problem = from_text("m=99; n=16; k=16; dtype=f32; " + fields);
  GemmArgs args;
  args.a = memory + a, args.b = memory + b, args.d = memory + d;
  if (other >= 0 && problem.epilogue.empty()) args.c = memory + other, args.beta = 1;
  if (!problem.epilogue.empty()) args.operands = {operand("x", memory + other)};
  const GemmFamily family(parse_target("gfx942"), problem);
  GemmParams call;
  try {
    family.bind(problem, detail::to_c(args), call);
    family.check_overlap(call);
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

TEST(LaunchOverlap, DMayInterleaveWithAButShareNothing) {
  EXPECT_EQ(fault("lda=32; ldd=32", 0, 9000, 16), "");
  EXPECT_THAT(fault("lda=32; ldd=32", 0, 9000, 32), HasSubstr("D overlaps A"));
  EXPECT_THAT(fault("lda=32; ldd=32", 0, 9000, 17), HasSubstr("D overlaps A"));
  EXPECT_THAT(fault("layout=rcc", 0, 9000, 9255), HasSubstr("D overlaps B"));
  EXPECT_EQ(fault("layout=rcc", 0, 9000, 9256), "");
  EXPECT_THAT(fault("pointer_arrays=true", 0, 9000, 0), HasSubstr("D overlaps A"));
}

TEST(LaunchOverlap, MembersOfDMayInterleaveButShareNothing) {
  EXPECT_EQ(fault("batch=2; ldd=32; stride_d=16", 0, 9000, 20000), "");
  EXPECT_THAT(fault("batch=2; ldd=32; stride_d=15", 0, 9000, 20000), HasSubstr("itself"));
}

TEST(LaunchOverlap, OnlyAMatrixThatIsExactlyDMayBeUpdatedInPlace) {
  for (const char* fields : {"layout=rcr", "epilogue=acc + x[m,n]"}) {
    EXPECT_EQ(fault(fields, 0, 9000, 20000, 20000), "");
    EXPECT_THAT(fault(fields, 0, 9000, 20000, 20016), HasSubstr("D overlaps"));
  }
  EXPECT_THAT(fault("c_layout=c", 0, 9000, 20000, 20000), HasSubstr("D overlaps C"));
  EXPECT_THAT(fault("epilogue=acc + x[n]", 0, 9000, 20000, 20000), HasSubstr("D overlaps x"));
  EXPECT_THAT(fault("epilogue=save(x[m,n], acc)", 0, 9000, 20000, 20000), HasSubstr("overlaps"));
  EXPECT_THAT(fault("epilogue=save(x[m,n], acc)", 0, 9000, 20000, 0), HasSubstr("x overlaps A"));
}

}  // namespace
}  // namespace ck_jit::codegen
