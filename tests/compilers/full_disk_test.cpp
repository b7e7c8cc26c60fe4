// Compiles when the temporary folders are short of room.
#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "src/compiler/helper_process.hpp"
#include "tests/runtime/fixture.hpp"

namespace ck_jit::runtime {
namespace {

constexpr int kCannotMount = 77, kHidesTheBuild = 78;

struct FullFolder : testing::TestWithParam<std::string>, rig::Sandbox {
  void SetUp() override {
    const std::string advice = Compiler().installation(target.toolchain()).advice;
    if (!advice.empty()) GTEST_SKIP() << advice;
  }

  /// The error's message, or nothing.
  std::string compile(const Options::Settings& settings = {}) const {
    const char* kind = target.simulated     ? ""
                       : target.is_nvidia() ? "__global__"
                                            : "__attribute__((global))";
    try {
      Compiler(Options::from_environment(settings))
          .compile(target, {std::string("extern \"C\" ") + kind + " void k() {}", {}, {"k"}});
      return "";
    } catch (const Error& error) {
      return error.what();
    }
  }

  /// Compiles in a child that alone sees a tmpfs with these options on each folder.
  void expect_with_mounts(const rig::Strings& folders, const char* options,
                          const testing::Matcher<std::string>& outcome) const {
    rig::Child child([&] {
      const std::string user = "0 " + std::to_string(geteuid()) + " 1";
      const std::string group = "0 " + std::to_string(getegid()) + " 1";
      if (unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0) return kCannotMount;
      rig::write_file("/proc/self/setgroups", "deny");
      rig::write_file("/proc/self/uid_map", user);
      rig::write_file("/proc/self/gid_map", group);
      rig::Strings needed = Compiler().installation(target.toolchain()).files;
      needed.push_back(find_helper(""));
      for (const std::string& folder : folders) {
        if (mount("tmpfs", folder.c_str(), "tmpfs", 0, options) != 0) return kCannotMount;
      }
      if (!std::all_of(needed.begin(), needed.end(), is_file)) return kHidesTheBuild;
      const std::string message = compile();
      if (outcome.Matches(message)) return 0;
      std::cerr << "the compile gave: " << message << '\n';
      return 1;
    });
    const int status = child.wait();
    if (status == kCannotMount) GTEST_SKIP() << "cannot mount a small file system here";
    if (status == kHidesTheBuild) GTEST_SKIP() << "the build lies in a temporary folder";
    EXPECT_EQ(status, 0) << options;
  }

  const codegen::Target target = codegen::parse_target(GetParam());
};

TEST_P(FullFolder, IsPassedOver) {
  for (const char* options : {"size=4k", "nr_inodes=1", "nr_inodes=3"})
    expect_with_mounts({path("tmp")}, options, IsEmpty());
}

TEST_P(FullFolder, LittleRoomServesIfThereIsNoMore) {
  expect_with_mounts({path("tmp"), "/tmp", "/dev/shm"}, "size=12m", IsEmpty());
}

TEST_P(FullFolder, IsNamedIfAllAre) {
  const auto names_the_cause = AllOf(HasSubstr("temporary folder with room"), HasSubstr("/dev/shm"),
                                     HasSubstr("set TMPDIR"));
  expect_with_mounts({path("tmp"), "/tmp", "/dev/shm"}, "nr_inodes=1", names_the_cause);
  if (target.is_nvidia()) return;  // NVRTC writes no file
  for (const char* options : {"size=4k", "nr_inodes=3"})
    expect_with_mounts({path("tmp"), "/tmp", "/dev/shm"}, options, names_the_cause);
}

TEST_P(FullFolder, AQuotaThatOnlyTheCompilerMeetsIsPassedOverToo) {
  const std::string fails = "echo 'IO failure: Disk quota exceeded'; exit 1";
  const std::string script =
      "case $TMPDIR in " + real_path(path("tmp")) + "/*) " + fails + ";; esac; exec $real \"$@\"";
  EXPECT_EQ(compile({{"helper", helper("once", script)}}), "");
  EXPECT_THAT(compile({{"helper", helper("always", fails)}}),
              HasSubstr(real_path(path("tmp")) + " (Disk quota exceeded)"));
  EXPECT_THAT(rig::list_folder(path("tmp")), IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(, FullFolder, testing::Values("gfx908", "sim:gfx942", "sm_90"));

}  // namespace
}  // namespace ck_jit::runtime
