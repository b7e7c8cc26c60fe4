// Which file serves which kernel, and what becomes of a file's faults.
#include <sqlite3.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <filesystem>
#include <list>

#include "cache/file.hpp"
#include "src/service/kernel_service.hpp"
#include "tests/runtime/fixture.hpp"

// Stands in for libc's, so that a folder called "nfs" is on NFS.
extern "C" int statfs(const char* path, struct statfs* status) noexcept {  // NOLINT: libc's names
  const int result = static_cast<int>(syscall(SYS_statfs, path, status));
  if (std::strstr(path, "/nfs/") != nullptr) status->f_type = 0x6969;
  return result;
}

namespace ck_jit::runtime {
namespace {

namespace fs = std::filesystem;
using Caches = OnMockHip;

/// Gives every entry of a file another generator or compiler, as if that had stored it.
void reseal(const std::string& path, const std::function<void(cache::Entry&)>& change) {
  std::vector<cache::Entry> entries;
  cache::File(path, cache::Access::read).for_each([&](const cache::Row& row) {
    entries.push_back(row.entry);
  });
  fs::remove(path);
  cache::File file(path, cache::Access::create);
  for (cache::Entry& entry : entries) {
    change(entry);
    file.store(entry);
  }
}

TEST_F(Caches, ASecondContextHitsAndStartsNoCompiler) {
  EXPECT_EQ(visit().compiles, 1U);
  const Visit second = visit({{"helper", path("none")}});
  EXPECT_EQ(second.user_cache_hits, 1U);
  EXPECT_THAT(second.messages, IsEmpty());
  EXPECT_EQ(fs::status(path(".cache/ck_jit")).permissions(), fs::perms::owner_all);
  EXPECT_THAT(rig::list_folder(path(".cache/ck_jit")), ElementsAre("kernels-v1.db"));
  EXPECT_THAT(rig::list_folder(path("tmp")), IsEmpty());
}

TEST_F(Caches, TheWritableFileFollowsXdgAndItsOwnVariable) {
  set_variable("XDG_CACHE_HOME", path("x/d/g"));
  visit();
  set_variable("CK_JIT_CACHE", path("x/d/g/ck_jit"));  // a folder will do
  EXPECT_EQ(visit().user_cache_hits, 1U);
  EXPECT_EQ(visit({{"cache", path("new folder/it's?mode=ro")}}).compiles, 1U);
  EXPECT_THAT(rig::list_folder(path("new folder")), ElementsAre("it's?mode=ro"));
}

TEST_F(Caches, APreWarmedFileWorksAloneInAReadOnlyFolderWithNoCompiler) {
  const std::string bytes = rig::read_file(warm(path("made.db")));
  for (const char* folder : {"shipped/", "nfs/"}) {
    const std::string file = path(folder) + "copy.db";
    rig::write_file(file, bytes);
    const rig::ReadOnlyFolder read_only(path(folder));
    for (const char* option : {"system_cache", "cache"}) {
      const Visit result =
          visit({{option, file}, {"rocm_path", path("no rocm")}, {"on_miss", "fail"}});
      EXPECT_EQ(result.system_cache_hits + result.user_cache_hits, 1U);
      EXPECT_THAT(result.messages, IsEmpty());
    }
    EXPECT_THAT(rig::list_folder(path(folder)), ElementsAre("copy.db"));
    EXPECT_TRUE(rig::read_file(file) == bytes);
  }
}

TEST_F(Caches, ManyReadersOfAPreWarmedFileWriteNothingAndWaitForNothing) {
  const std::string file = warm(path("shipped/model.db"));
  const auto written = fs::last_write_time(file);
  std::list<rig::Child> readers;
  for (int i = 0; i < 64; ++i) {
    readers.emplace_back([&] {
      return visit({{"system_cache", file}, {"lock_timeout", "0"}}).system_cache_hits == 1 ? 0 : 1;
    });
  }
  for (rig::Child& reader : readers) EXPECT_EQ(reader.wait(), 0);
  EXPECT_EQ(fs::last_write_time(file), written);
  EXPECT_FALSE(is_file(default_cache()));
}

TEST_F(Caches, OneFileServesEveryCardAndModeOfAnArchitecture) {
  const std::string file = warm(path("bare.db"), "gfx90a");
  for (const int card : {mock_hip::mi210, mock_hip::mi250x, mock_hip::mi250x_xnack}) {
    hipSetDevice(card);
    EXPECT_EQ(visit({{"system_cache", path("absent.db") + ":" + file}, {"on_miss", "fail"}})
                  .system_cache_hits,
              1U);
  }
}

TEST_F(Caches, CodeForOneModeServesOnlyThatMode) {
  Context context{{"system_cache", warm(path("xnack.db"), "gfx90a:xnack+")}, {"on_miss", "fail"}};
  hipSetDevice(mock_hip::mi250x_xnack);
  EXPECT_EQ(run(context).elf_flags & 0x300, 0x300U);
  hipSetDevice(mock_hip::mi250x);
  EXPECT_THAT([&] { run(context); }, FailsWith(Status::cache_miss, "gfx90a"));
}

TEST_F(Caches, AnotherGeneratorFlagOrCompilerMisses) {
  const auto hits = [] {
    try {
      return visit({{"on_miss", "fail"}}).user_cache_hits == 1;
    } catch (const Error&) {
      return false;
    }
  };
  visit();
  set_variable("HIPRTC_COMPILE_OPTIONS_APPEND", "-DX");
  EXPECT_FALSE(hits());
  set_variable("HIPRTC_COMPILE_OPTIONS_APPEND", {});
  EXPECT_TRUE(hits());
  const auto toggle_generator = [](cache::Entry& entry) { entry.key.generator[0] ^= 1; };
  reseal(default_cache(), toggle_generator);
  EXPECT_FALSE(hits());
  reseal(default_cache(), toggle_generator);
  EXPECT_TRUE(hits());

  reseal(default_cache(), [](cache::Entry& entry) { entry.compiler = "another build"; });
  EXPECT_FALSE(hits());
  EXPECT_EQ(visit({{"system_cache", default_cache()}, {"cache", "off"}}).system_cache_hits, 1U);
  EXPECT_EQ(visit().compiles, 1U);
  EXPECT_EQ(visit().compiles, 0U);
  int entries = 0;  // two installations that share a file both keep their hits
  cache::File(default_cache(), cache::Access::read).for_each([&](const cache::Row&) { ++entries; });
  EXPECT_EQ(entries, 2);
}

TEST_F(Caches, WarmingPinsWhatAnApplicationCompiled) {
  visit();
  reseal(default_cache(), [](cache::Entry& entry) { entry.compiler = "another build"; });
  warm(default_cache());
  visit({{"cache_size", "1"}}, small_problem(128));
  EXPECT_EQ(visit({{"on_miss", "fail"}}).user_cache_hits, 1U);
}

TEST_F(Caches, OtherFlagsCostAWarmedKernelNoHitWhereNoneCanBeCompiled) {
  const std::string file = warm(path("shipped.db"));
  set_variable("HIPRTC_COMPILE_OPTIONS_APPEND", "-DX");
  for (const Option& limit : {Option{"on_miss", "fail"}, Option{"rocm_path", path("no rocm")}}) {
    const Visit result = visit({{"system_cache", file}, limit});
    EXPECT_EQ(result.system_cache_hits, 1U);
    EXPECT_THAT(result.messages, ElementsAre(HasSubstr("other compiler flags")));
  }
  EXPECT_EQ(visit({{"system_cache", file}}).compiles, 1U);
}

TEST_F(Caches, AStaleFileSaysSoAndKeepsItsProblems) {
  const std::string file = warm(path("old.db"));
  reseal(file, [](cache::Entry& entry) { entry.key.generator = "an older one"; });
  const Visit result = visit({{"system_cache", file}});
  EXPECT_EQ(result.compiles, 1U);
  EXPECT_THAT(result.messages, ElementsAre(HasSubstr("old.db is stale")));
  EXPECT_EQ(WarmFile(file).problems().at(0).text, "m=16; n=64; k=64; dtype=f16; layout=rcr");
}

TEST_F(Caches, DamageGivesOneWarningAndHeals) {
  visit();
  const std::string healthy = rig::read_file(default_cache());
  const std::vector<std::function<void()>> harms = {
      [&] { rig::write_file(default_cache(), healthy.substr(0, healthy.size() / 2)); },
      [&] {
        rig::run_sql(default_cache(),
                     "UPDATE entries SET code = substr(code, 1, 900) || 'x' || substr(code, 902)");
      },
      [&] { rig::run_sql(default_cache(), "ALTER TABLE entries DROP COLUMN launch"); }};
  for (const auto& harm : harms) {
    harm();
    const Visit result = visit();
    EXPECT_EQ(result.compiles, 1U);
    EXPECT_THAT(result.messages,
                ElementsAre(AllOf(HasSubstr(default_cache()), HasSubstr("damaged"))));
    EXPECT_EQ(visit().user_cache_hits, 1U);
  }
}

TEST_F(Caches, AFileThatIsNotOursIsNeverWritten) {
  const std::string bytes = rig::noise(1, 30000);
  rig::write_file(default_cache(), bytes);
  WatchedContext context;
  run(context), run(context, small_problem(128));
  EXPECT_THAT(context.warnings(),
              ElementsAre(AllOf(HasSubstr("not a ck_jit cache"), HasSubstr("CK_JIT_CACHE"))));
  EXPECT_TRUE(rig::read_file(default_cache()) == bytes);
}

TEST_F(Caches, ALockedFileIsWaitedForOnlyOnce) {
  rig::fill_cache(default_cache(), 0, 1, {"code", {}, {}, {}});
  const rig::Child holder([&] {
    sqlite3* database = nullptr;
    sqlite3_open(default_cache().c_str(), &database);
    sqlite3_exec(database, "BEGIN EXCLUSIVE", nullptr, nullptr, nullptr);
    rig::write_file(path("locked"), "");
    return pause();
  });
  ASSERT_TRUE(rig::eventually([&] { return is_file(path("locked")); }));
  const Visit result = visit({{"lock_timeout", "0.2"}});
  EXPECT_EQ(result.compiles, 1U);
  EXPECT_THAT(result.messages, ElementsAre(HasSubstr("locked by another process")));
}

TEST_F(Caches, WithNowhereToWriteTheProductStillRuns) {
  const auto expect_warning = [](const std::string& text) {
    EXPECT_THAT(visit().messages, ElementsAre(AllOf(HasSubstr(text), HasSubstr("CK_JIT_CACHE"))));
  };
  {
    const rig::FullDisk full(3);
    expect_warning("full");
  }
  {
    fs::create_directory(path("sealed"));
    const rig::ReadOnlyFolder read_only(path("sealed"));
    set_variable("HOME", path("sealed"));
    expect_warning(path("sealed"));
  }
  set_variable("HOME", path("absent"));
  expect_warning(path("absent"));
  EXPECT_FALSE(fs::exists(path("absent")));
  set_variable("HOME", {});
  expect_warning("HOME");
}

TEST_F(Caches, AHomeOnTheNetworkIsReadButWrittenOnTheNode) {
  const std::string local = path("tmp/ck_jit-" + std::to_string(geteuid()));
  const std::string shared = warm(path("nfs/.cache/ck_jit/kernels-v1.db"));
  const std::string before = rig::read_file(shared);
  set_variable("HOME", path("nfs"));
  EXPECT_EQ(visit().compiles, 0U);
  EXPECT_EQ(visit({}, small_problem(128)).compiles, 1U);
  EXPECT_EQ(visit({}, small_problem(128)).user_cache_hits, 1U);
  EXPECT_TRUE(rig::read_file(shared) == before);
  EXPECT_EQ(lasting_cache_path(Options()), shared);
  EXPECT_EQ(fs::status(local).permissions(), fs::perms::owner_all);

  const auto is_refused = [&] {
    try {
      writable_cache_path(Options());
      return false;
    } catch (const Error&) {
      return true;
    }
  };
  fs::permissions(local, fs::perms::all);
  EXPECT_TRUE(is_refused());
  fs::permissions(local, fs::perms::owner_all);
  fs::rename(local, path("elsewhere"));
  fs::create_directory_symlink(path("elsewhere"), local);
  EXPECT_TRUE(is_refused());
  fs::remove(local);
  fs::rename(path("elsewhere"), local);
  EXPECT_FALSE(is_refused());
  if (chown(local.c_str(), geteuid() + 1, -1) == 0) {
    EXPECT_TRUE(is_refused());
  }
}

TEST_F(Caches, AnEarlierTuningResultNeverReplacesALaterOne) {
  const Options options = Options::from_environment();
  Compiler compiler;
  Monitor monitor(LogLevel::off);
  Layers layers(options, compiler, monitor);
  KernelRequest request = rig::tiny_request(0);
  request.device = "a card";
  layers.store(request, {"code", {}, {}, "later"}, 2);
  layers.store(request, {"code", {}, {}, "earlier"}, 1);
  EXPECT_EQ(layers.find_tuning(request).value_or(StoredTuning()).variant, "later");
}

TEST_F(Caches, TheFileStaysWithinItsCapAndKeepsWhatIsInUse) {
  const Options options = Options::from_environment({{"cache_size", "200K"}});
  Compiler compiler;
  Monitor monitor(LogLevel::off);
  Layers layers(options, compiler, monitor);
  const auto has = [&](int number) {
    return layers.find(rig::tiny_request(number), {rig::tiny_request(0).target}, {}).has_value();
  };
  for (int number = 0; number < 100; ++number) {
    layers.store(rig::tiny_request(number), {rig::noise(number, 10000), {}, {}, {}});
    ASSERT_TRUE(has(0));
  }
  EXPECT_FALSE(has(1));
  EXPECT_TRUE(has(99));
  EXPECT_LE(fs::file_size(default_cache()), 220U << 10);
}

}  // namespace
}  // namespace ck_jit::runtime
