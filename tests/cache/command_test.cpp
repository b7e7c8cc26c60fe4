// `ck-jit cache`, as a user runs it.
#include <filesystem>

#include "tests/cache/samples.hpp"

namespace ck_jit::cache {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::UnorderedElementsAre;

struct CacheCommand : testing::Test, rig::Sandbox {
  CacheCommand() {
    Entry stale = sample(3, true), other_arch = sample(4);
    stale.key.generator = "an older one";
    other_arch.key.arch = "gfx1100";
    other_arch.used = now();
    put(db, {sample(1, true), sample(2), stale, other_arch});
  }

  int run(rig::Strings words) {
    words.insert(words.begin(), {CK_JIT_PROGRAM, "cache"});
    const int status = rig::Child(words, path("output")).wait();
    output = rig::read_file(path("output"));
    return status;
  }

  const std::string db = default_cache();
  std::string output;
};

TEST_F(CacheCommand, ListsAndCounts) {
  EXPECT_EQ(run({"ls", "--arch", "gfx942"}), 0);
  EXPECT_THAT(output, AllOf(HasSubstr("kernel_1"), HasSubstr("stale"), Not(HasSubstr("kernel_4"))));
  EXPECT_EQ(run({"stats", "--json", db}), 0);
  EXPECT_THAT(output, AllOf(HasSubstr("\"entries\": 4"), HasSubstr("\"stale\": 1"),
                            HasSubstr("\"gfx1100\": 1")));
}

TEST_F(CacheCommand, NamesAMissingOrForeignFile) {
  EXPECT_EQ(run({"stats", path("typo.db")}), 2);
  EXPECT_THAT(output, HasSubstr("typo.db does not exist"));
  rig::write_file(path("notes.txt"), "mine");
  EXPECT_EQ(run({"merge", "--cache", path("notes.txt"), db}), 2);
  EXPECT_EQ(run({"check", "--repair", path("notes.txt")}), 2);
  EXPECT_THAT(output, HasSubstr("not a ck_jit cache"));
  EXPECT_EQ(rig::read_file(path("notes.txt")), "mine");
}

TEST_F(CacheCommand, ChecksAndRepairs) {
  EXPECT_EQ(run({"check"}), 0);
  rig::run_sql(db, "UPDATE entries SET code = 'x' WHERE name = 'kernel_2'");
  EXPECT_EQ(run({"check"}), 1);
  EXPECT_THAT(output, HasSubstr("kernel_2 for gfx942 is damaged"));
  EXPECT_EQ(run({"check", "--repair"}), 0);
  EXPECT_EQ(run({"check"}), 0);
  EXPECT_EQ(intact_names(db).size(), 3U);

  std::filesystem::resize_file(db, std::filesystem::file_size(db) / 2);
  EXPECT_EQ(run({"check"}), 1);
  EXPECT_EQ(run({"check", "--repair"}), 0);
  EXPECT_EQ(run({"check"}), 0);
}

TEST_F(CacheCommand, Prunes) {
  const std::string before = rig::read_file(db);
  EXPECT_EQ(run({"prune", "--all", "--dry-run"}), 0);
  EXPECT_EQ(run({"prune", "--max-size", "lots"}), 2);
  EXPECT_EQ(run({"prune", "", "--all"}), 2);
  EXPECT_TRUE(rig::read_file(db) == before);

  EXPECT_EQ(run({"prune", "--stale"}), 0);
  EXPECT_THAT(intact_names(db), ElementsAre("kernel_4", "kernel_1", "kernel_2"));
  EXPECT_LT(std::filesystem::file_size(db), before.size());
  EXPECT_EQ(File(db, Access::read).problems().size(), 4U);
  EXPECT_EQ(run({"prune", "--unused-days", "30"}), 0);
  EXPECT_THAT(intact_names(db), ElementsAre("kernel_4", "kernel_1"));
  EXPECT_EQ(run({"prune", "--max-size", "1K"}), 0);
  EXPECT_THAT(intact_names(db), ElementsAre("kernel_1"));
  EXPECT_EQ(run({"prune", "--all"}), 0);
  EXPECT_THAT(intact_names(db), IsEmpty());
}

TEST_F(CacheCommand, PruneKeepsWhatOtherReleasesWarmedAndTuned) {
  Entry compiled = sample(5), tuned = sample(6, true);
  tuned.key.device = "a card";
  const Entry renewed = tuned;
  compiled.key.generator = tuned.key.generator = "a newer one";
  put(db, {compiled, tuned});
  EXPECT_EQ(run({"prune", "--max-size", "1K", "--unused-days", "1"}), 0);
  EXPECT_THAT(intact_names(db), UnorderedElementsAre("kernel_1", "kernel_3", "kernel_6"));
  EXPECT_EQ(run({"prune", "--stale"}), 0);
  EXPECT_THAT(intact_names(db), UnorderedElementsAre("kernel_1", "kernel_6"));
  put(db, {renewed});
  EXPECT_EQ(run({"prune", "--stale"}), 0);
  EXPECT_THAT(intact_names(db), ElementsAre("kernel_1", "kernel_6"));
}

TEST_F(CacheCommand, ExportsAndMerges) {
  EXPECT_EQ(run({"export", "--arch", "gfx1100", "--output", path("one.db")}), 0);
  EXPECT_THAT(intact_names(path("one.db")), ElementsAre("kernel_4"));
  put(path("two.db"), {sample(7)});
  EXPECT_EQ(run({"merge", "--cache", path("both.db"), path("one.db"), path("two.db")}), 0);
  EXPECT_THAT(intact_names(path("both.db")), ElementsAre("kernel_4", "kernel_7"));
}

}  // namespace
}  // namespace ck_jit::cache
