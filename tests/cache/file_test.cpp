#include <sys/stat.h>

#include <filesystem>

#include "cache/transfer.hpp"
#include "src/service/entries.hpp"
#include "tests/cache/samples.hpp"

namespace ck_jit::cache {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

struct CacheFile : testing::Test, rig::Sandbox {
  const std::string db = path("caches/a.db");
};

TEST_F(CacheFile, GivesBackWhatWasStored) {
  Entry entry = sample(1);
  entry.key.name = "'); DROP TABLE entries; --";
  entry.code = std::string(100000, '\0');
  put(db, {entry});
  const std::vector<Row> rows = File(db, Access::read).find(entry.key);
  ASSERT_EQ(rows.size(), 1U);
  EXPECT_EQ(rows[0].entry.code, entry.code);
  EXPECT_EQ(rows[0].entry.launch, entry.launch);
  EXPECT_LT(rows[0].stored_bytes, 100);
  EXPECT_THAT(rig::list_folder(path("caches")), ElementsAre("a.db"));
}

TEST_F(CacheFile, EveryPartOfTheKeyCounts) {
  put(db, {sample(1)});
  for (const auto part : {&Key::generator, &Key::arch, &Key::name, &Key::device, &Key::options}) {
    Key key = sample(1).key;
    key.*part += "x";
    EXPECT_THAT(File(db, Access::read).find(key), IsEmpty());
  }
}

TEST_F(CacheFile, ReadingCreatesNothing) {
  EXPECT_THAT(File(db, Access::update).find(sample(1).key), IsEmpty());
  EXPECT_FALSE(std::filesystem::exists(path("caches")));
}

TEST_F(CacheFile, TheChecksumCoversCodeLaunchDataAndKey) {
  for (const std::string change :
       {"code = (SELECT code FROM entries WHERE id = 2)", "launch = 'other'", "name = 'kernel_9'",
        "code = substr(code, 1, 50)", "code = 7"}) {
    std::filesystem::remove(db);
    put(db, {sample(1), sample(2)});
    rig::run_sql(db, "UPDATE entries SET " + change + " WHERE id = 1");
    EXPECT_THAT(intact_names(db), ElementsAre("kernel_2")) << change;
  }
}

TEST_F(CacheFile, EvictsTheLeastRecentlyUsedButNothingPinned) {
  put(db, {sample(1, true), sample(2), sample(3), sample(4), sample(5)});
  put(db, {sample(1)});  // stays pinned
  File file(db, Access::update);
  file.touch(file.find(sample(2).key).at(0).id);
  EXPECT_EQ(file.evict(file.bytes() - kSampleBytes * 3 / 2), 2);
  EXPECT_THAT(intact_names(db), ElementsAre("kernel_1", "kernel_2", "kernel_5"));
  file.evict(0);
  EXPECT_THAT(intact_names(db), ElementsAre("kernel_1"));
}

TEST_F(CacheFile, LeavesOtherFilesUntouched) {
  const auto expect_refused = [&](const std::string& why) {
    const std::string before = rig::read_file(db);
    EXPECT_THAT([&] { put(db, {sample(2)}); }, ThrowsMessage<Fault>(HasSubstr(why)));
    EXPECT_THROW(File::rebuild(db), Fault);
    EXPECT_THROW(export_file(CK_JIT_VERSION_1_FILE, db), Fault);
    EXPECT_EQ(rig::read_file(db), before);
    EXPECT_THAT(rig::list_folder(path("caches")), ElementsAre("a.db"));
    std::filesystem::remove(db);
  };
  put(db, {sample(1)});
  rig::run_sql(db, "PRAGMA user_version = 2");
  expect_refused("a newer release");
  put(db, {sample(1)});
  rig::run_sql(db, "PRAGMA user_version = 0");
  expect_refused("another release");
  rig::run_sql(db, "PRAGMA journal_mode = WAL; PRAGMA user_version = 1; CREATE TABLE entries (x)");
  expect_refused("not a ck_jit cache");
  rig::write_file(db, "x");
  expect_refused("not a ck_jit cache");

  mkfifo(db.c_str(), 0600);
  EXPECT_THAT([&] { put(db, {}); }, ThrowsMessage<Fault>(HasSubstr("not a plain file")));
}

TEST_F(CacheFile, RebuildingACutFileKeepsThePinnedEntriesThatRemain) {
  put(db, {sample(1, true), sample(2), sample(3, true)});
  const std::size_t kept = std::filesystem::file_size(db);
  put(db, {sample(4, true)});
  std::filesystem::resize_file(db, kept + 4096);
  EXPECT_THROW(intact_names(db), Fault);
  File::rebuild(db);
  EXPECT_THAT(intact_names(db), ElementsAre("kernel_1", "kernel_3"));
  EXPECT_THAT(File(db, Access::read).check_structure(), IsEmpty());
}

TEST_F(CacheFile, AFullDiskLosesNothingThatWasThere) {
  put(db, {sample(1)});
  for (int writes = 0; writes < 8; ++writes) {
    const rig::FullDisk full(writes);
    EXPECT_THROW(put(db, {sample(2)}), Fault);
  }
  EXPECT_THAT(File(db, Access::update).check_structure(), IsEmpty());
  EXPECT_THAT(intact_names(db), ElementsAre("kernel_1"));
}

TEST_F(CacheFile, ExportGivesTheSameBytesForTheSameContent) {
  put(db, {sample(1), sample(2), sample(3)});
  Entry later = sample(2, true);
  later.used = now();
  put(path("b.db"), {sample(4), sample(3), later});
  put(path("b.db"), {sample(1)});
  rig::run_sql(path("b.db"), "DELETE FROM entries WHERE name = 'kernel_4'");
  export_file(db, path("out/a"));
  export_file(path("b.db"), path("out/b"));
  export_file(path("out/b"), path("out/b"));
  EXPECT_TRUE(rig::read_file(path("out/a")) == rig::read_file(path("out/b")));
  EXPECT_THAT(rig::list_folder(path("out")), ElementsAre("a", "b"));
  EXPECT_EQ(File(path("out/a"), Access::read).problems().size(), 3U);
}

TEST_F(CacheFile, MergeTakesTheUnionAndTheLaterTuning) {
  Entry early = sample(1, true), late = sample(2, true);
  early.key.device = "a card";
  late.key = early.key;
  put(db, {early, sample(3)});
  put(path("b.db"), {late, sample(3), sample(4), sample(5)});
  rig::run_sql(path("b.db"), "UPDATE entries SET launch = '' WHERE name = 'kernel_5'");
  const Transferred counts = merge(path("b.db"), db);
  EXPECT_THAT((std::vector{counts.copied, counts.present, counts.damaged}), ElementsAre(2, 1, 1));
  EXPECT_THAT(intact_names(db), ElementsAre("kernel_1", "kernel_3", "kernel_4"));
  EXPECT_TRUE(File(db, Access::read).find(early.key).at(0).entry.code == late.code);

  early.launch = "another tile";
  put(path("c.db"), {early});
  EXPECT_EQ(merge(path("c.db"), db).overruled, 1);
}

Entry tuning(int time, const std::string& compiler = "compiler") {
  Entry entry = sample(time, true);
  entry.key = sample(0).key;
  entry.key.device = "a card";
  entry.compiler = compiler;
  return entry;
}

TEST_F(CacheFile, TheLaterTuningWinsThroughAnExportInEitherDirection) {
  const auto time_in = [](const std::string& file) {
    return File(file, Access::read).find(tuning(0).key).at(0).entry.used;
  };
  for (const char* compiler : {"compiler", "another"}) {
    const std::string early = path(compiler) + "/early", late = path(compiler) + "/late";
    put(early, {tuning(1)});
    put(late, {tuning(2, compiler)});
    export_file(early, early + ".out");
    export_file(late, late + ".out");
    merge(late + ".out", early);
    merge(early + ".out", late);
    export_file(early + ".out", late + ".out");
    export_file(late + ".out", early + ".out");
    for (const std::string& file : {early, late, early + ".out", late + ".out"})
      EXPECT_EQ(time_in(file), 2) << file;
  }
}

TEST_F(CacheFile, ADamagedTuningDoesNotHideAnIntactOneFromAnExport) {
  put(db, {tuning(1), tuning(2, "another")});
  rig::run_sql(db, "UPDATE entries SET code = 'x' WHERE used = 2");
  EXPECT_EQ(export_file(db, path("out")).copied, 1);
}

TEST_F(CacheFile, ExportKeepsWhatItsDestinationHeld) {
  put(db, {sample(1), sample(2)});
  EXPECT_EQ(export_file(path("absent"), db).present, 2);
  EXPECT_EQ(export_file(db, db, {"gfx1100"}).present, 2);
  put(path("b.db"), {sample(2), sample(3)});
  EXPECT_EQ(export_file(path("b.db"), db).present, 1);
  EXPECT_THAT(intact_names(db), ElementsAre("kernel_1", "kernel_2", "kernel_3"));
  EXPECT_EQ(File(db, Access::read).problems().size(), 3U);

  std::filesystem::resize_file(db, std::filesystem::file_size(db) / 2);
  const std::string damaged = rig::read_file(db);
  EXPECT_THROW(export_file(path("b.db"), db), Fault);
  EXPECT_TRUE(rig::read_file(db) == damaged);
  EXPECT_THAT(rig::list_folder(path("caches")), ElementsAre("a.db"));
}

TEST_F(CacheFile, ExportFollowsLinksAndKeepsTheMode) {
  namespace fs = std::filesystem;
  put(db, {sample(1)});
  fs::create_symlink("caches/next", path("link"));
  fs::create_symlink("out.db", path("caches/next"));
  export_file(db, path("link"));
  for (const auto mode : {fs::perms{0640}, fs::perms{0444}}) {
    fs::permissions(path("link"), mode);
    export_file(db, path("link"));
    EXPECT_EQ(fs::status(path("link")).permissions(), mode);
  }
  EXPECT_TRUE(fs::is_symlink(path("link")) && fs::is_symlink(path("caches/next")));
  EXPECT_THAT(intact_names(path("caches/out.db")), ElementsAre("kernel_1"));
}

TEST_F(CacheFile, FindsAKernelOfEveryGeneratorAndOptions) {
  Entry before = sample(1), after = sample(1);
  before.key.generator = "!", before.used = 3;
  after.key.generator = "~", after.key.options = "others", after.used = 2;
  put(db, {before, sample(1), after, sample(2)});
  std::vector<std::int64_t> times;
  for (const Row& row : File(db, Access::read).find_alike(sample(1).key))
    times.push_back(row.entry.used);
  EXPECT_THAT(times, ElementsAre(3, 2, 1));
}

// The file stays as it is for good: every later release must read it.
TEST(CacheFormat, Version1StillOpens) {
  const File file(CK_JIT_VERSION_1_FILE, Access::read);
  EXPECT_THAT(file.check_structure(), IsEmpty());
  int entries = 0;
  std::string generator;
  file.for_each([&](const Row& row) {
    ++entries;
    generator = row.entry.key.generator;
    EXPECT_TRUE(row.intact);
    EXPECT_EQ(file.find(row.entry.key).size(), 1U);
    const runtime::Binary binary = runtime::binary_of(row.entry);
    EXPECT_EQ(binary.code.substr(0, 4), "\177ELF");
    EXPECT_THAT(binary.code, HasSubstr(binary.entries.at(0) + ".kd"));
    EXPECT_GT(binary.resources.at(0).vector_registers, 0);
  });
  EXPECT_EQ(entries, 2);
  ASSERT_EQ(file.problems().size(), 1U);
  EXPECT_EQ(file.problems()[0].arch, "gfx942");
  EXPECT_EQ(file.problems()[0].text, "m=16; n=64; k=64; dtype=f16; layout=rcr");
  EXPECT_TRUE(file.is_stale("later", "later other"));
  EXPECT_FALSE(file.is_stale("other", "other " + generator));  // of another operation
}

}  // namespace
}  // namespace ck_jit::cache
