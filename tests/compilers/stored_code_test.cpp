// Code that was never checked for hazards is a miss, wherever it is stored.
#include "cache/file.hpp"
#include "cache/transfer.hpp"
#include "src/compiler/hazards.hpp"
#include "tests/runtime/fixture.hpp"

namespace ck_jit::runtime {
namespace {

struct UncheckedCode : OnMockHip {
  /// Leaves each entry with the code as hipRTC gave it.
  static void remove_marks(const std::string& path) {
    cache::File file(path, cache::Access::update);
    std::vector<cache::Entry> entries;
    file.for_each([&](const cache::Row& row) { entries.push_back(row.entry); });
    ASSERT_THAT(entries, Not(IsEmpty()));
    for (cache::Entry& entry : entries) {
      entry.code.resize(entry.code.size() - kCheckedMark.size());
      file.store(entry);
    }
  }

  static void expect_miss(std::vector<Option> options) {
    options.push_back({"on_miss", "fail"});
    EXPECT_THAT([&] { visit(options); }, FailsWith(Status::cache_miss, "no cache has"));
  }
};

TEST_F(UncheckedCode, InAWarmedFileIsAMissUntilItIsWarmedAgain) {
  const std::string file = warm(path("warmed.db"));
  remove_marks(file);
  expect_miss({{"system_cache", file}});
  expect_miss({{"system_cache", file}, {"rocm_path", path("no-rocm")}});
  cache::export_file(file, path("exported.db"), {});
  expect_miss({{"cache", path("exported.db")}});

  const codegen::KernelPtr kernel =
      codegen::list_kernels(codegen::parse_target("gfx942"), codegen::Gemm(small_problem()))
          .front();
  EXPECT_EQ(WarmFile(file).holds(request_for(kernel, "")), WarmFile::Held::no);
  warm(file);
  EXPECT_EQ(visit({{"system_cache", file}, {"on_miss", "fail"}}).system_cache_hits, 1U);
}

TEST_F(UncheckedCode, InTheUsersCacheIsCompiledAgainOnce) {
  visit();
  remove_marks(default_cache());
  expect_miss({});
  EXPECT_EQ(visit().compiles, 1U);
  EXPECT_EQ(visit().compiles, 0U);
}

}  // namespace
}  // namespace ck_jit::runtime
