// Each place where ROCm is looked for, in a folder that stands for the root of the file system.
#include "src/system/rocm.hpp"

#include <dlfcn.h>
#include <gmock/gmock.h>

#include <filesystem>

#include "src/system/paths.hpp"
#include "tests/rig/rig.hpp"

namespace ck_jit::runtime {
namespace {

namespace fs = std::filesystem;
using testing::Contains;
using testing::HasSubstr;

struct Discovery : testing::Test, rig::Sandbox {
  Discovery() {
    for (const char* name : {"LD_LIBRARY_PATH", "CONDA_PREFIX", "VIRTUAL_ENV"})
      set_variable(name, {});
  }
  ~Discovery() override {
    if (loaded != nullptr) dlclose(loaded);
  }

  void put(const std::string& file) const {
    fs::create_directories(folder_of(path(file)));
    fs::copy_file(CK_JIT_STAND_IN, path(file));
  }
  void install(const std::string& folder, const std::string& suffix = ".so.6") const {
    for (const char* stem : {"/libamdhip64", "/libhiprtc", "/libamd_comgr"})
      put(folder + stem + suffix);
  }
  void load(const std::string& file) {
    loaded = dlopen(path(file).c_str(), RTLD_NOW);
    ASSERT_NE(loaded, nullptr) << dlerror();
  }
  Rocm find() const { return find_rocm(rocm_path, folder_of(path("opt"))); }

  void expect_found(const std::string& folder, const char* origin) const {
    const Rocm rocm = find();
    EXPECT_EQ(rocm.origin, origin);
    for (const std::string& file : {rocm.hip, rocm.hiprtc, rocm.comgr})
      EXPECT_EQ(folder_of(file), path(folder));
  }

  std::string rocm_path;
  void* loaded = nullptr;
};

TEST_F(Discovery, EachPlaceIsFoundAndComesBeforeThoseAboveIt) {
  const auto add = [&](const std::string& folder, const char* origin,
                       const char* suffix = ".so.6") {
    SCOPED_TRACE(folder);
    install(folder, suffix);
    expect_found(folder, origin);
  };
  add("opt/dtk-24.04/lib", "DTK");
  add("opt/dtk/lib64", "DTK");
  add("usr/local/lib/python3.11/dist-packages/torch/lib", "a PyTorch wheel", ".so");
  add(".local/lib/python3.11/site-packages/torch/lib", "a PyTorch wheel", ".so");
  set_variable("CONDA_PREFIX", path("conda"));
  add("conda/lib/python3.12/site-packages/_rocm_sdk_core/lib", "a PyTorch wheel", ".so.7");
  set_variable("VIRTUAL_ENV", path("venv [1]"));
  add("venv [1]/lib/python3.12/site-packages/torch/lib", "a PyTorch wheel", ".so");
  add("conda/lib", "the conda prefix");
  add("usr/lib64", "the distribution");
  add("opt/rocm-6.4.1/lib", "/opt/rocm");
  add("opt/rocm-6.10.0/lib", "/opt/rocm");
  add("opt/rocm/lib", "/opt/rocm");
  set_variable("LD_LIBRARY_PATH", "/nowhere:" + path("module/lib"));
  add("module/lib", "LD_LIBRARY_PATH");
  rocm_path = path("chosen");
  add("chosen/lib", "ROCM_PATH");

  install("framework");
  load("framework/libamdhip64.so.6");
  expect_found("framework", "already loaded");
}

TEST_F(Discovery, ALoadedHipWithNoCompilerBesideItKeepsItsPlace) {
  install("opt/rocm/lib");
  put("wheel.libs/libamdhip64-1a2b3c4d.so");
  load("wheel.libs/libamdhip64-1a2b3c4d.so");
  EXPECT_EQ(find().hip, path("wheel.libs/libamdhip64-1a2b3c4d.so"));
  EXPECT_EQ(find().hiprtc, path("opt/rocm/lib/libhiprtc.so.6"));
}

TEST_F(Discovery, TheOldLayoutHasHipInAFolderOfItsOwnAndHiprtcInsideIt) {
  put("opt/dtk/hip/lib/libamdhip64.so");
  put("opt/dtk/lib64/libamd_comgr.so");
  const auto expect_origin = [&](const char* origin) {
    EXPECT_EQ(find().origin, origin);
    EXPECT_EQ(find().hiprtc, path("opt/dtk/hip/lib/libamdhip64.so"));
    EXPECT_EQ(find().comgr, path("opt/dtk/lib64/libamd_comgr.so"));
  };
  expect_origin("DTK");
  rocm_path = path("opt/dtk");
  expect_origin("ROCM_PATH");
  rocm_path = path("nowhere");
  load("opt/dtk/hip/lib/libamdhip64.so");
  expect_origin("already loaded");
}

TEST_F(Discovery, ComgrMayHaveAPrefixOfItsOwn) {
  put("store/hip/lib/libamdhip64.so.6");
  put("store/hip/lib/libhiprtc.so.6");
  put("store/comgr/lib/libamd_comgr.so.2");
  rocm_path = path("store/hip");
  EXPECT_EQ(real_path(find().comgr), path("store/comgr/lib/libamd_comgr.so.2"));
}

TEST_F(Discovery, ADistributionsRocmThatIsTooOldIsPassedOver) {
  install("usr/lib64", ".so.5.2.21153");
  fs::create_symlink("libamdhip64.so.5.2.21153", path("usr/lib64/libamdhip64.so.5"));
  install("opt/dtk/lib");
  expect_found("opt/dtk/lib", "DTK");
  EXPECT_THAT(find().searched, Contains(path("usr/lib64 (before 5.7)")));
}

TEST_F(Discovery, AWrongRocmPathEndsTheSearchAndIsNamed) {
  install("opt/rocm/lib");
  rocm_path = path("mistyped");
  EXPECT_FALSE(find().has_compiler());
  EXPECT_THAT(find().advice(), HasSubstr(path("mistyped/lib")));
}

TEST_F(Discovery, WithNothingThereItSaysWhereItLooked) {
  set_variable("CONDA_PREFIX", path("conda"));
  fs::create_directories(path("conda/lib/python3.12/site-packages"));
  for (const char* folder : {"opt/rocm/lib", "usr/lib64", "conda/lib", "opt/dtk/hip/lib",
                             "conda/lib/python3.12/site-packages/torch/lib"}) {
    EXPECT_THAT(find().advice(), HasSubstr(path(folder)));
  }
}

}  // namespace
}  // namespace ck_jit::runtime
