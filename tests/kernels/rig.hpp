// Runs kernels on a device and checks them. By default the devices are simulated, one of each
// instruction set; CK_JIT_TEST_DEVICE=hip (or cuda) runs the same tests on the GPU.
#pragma once

#include <gtest/gtest.h>
#include <ck_jit/ck_jit.hpp>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "codegen/gemm/family.hpp"
#include "src/compiler/compiler.hpp"
#include "src/ops/gemm/trial.hpp"

namespace ck_jit::test {

/// The devices named, or CK_JIT_TEST_DEVICE alone.
std::vector<std::string> devices(const std::vector<std::string>& simulated);
/// One target of each instruction set, and one that the table does not know.
std::vector<std::string> families();
std::vector<std::string> simulated_families();
/// A device's or target's name as a test's may be spelt.
std::string test_name(std::string name);

/// A kernel that is loaded, whichever tile it has.
struct Loaded {
  codegen::GemmKernel kernel;
  std::unique_ptr<runtime::Module> module;
  std::optional<codegen::Schedule> schedule = {};  // in place of the cost model's
};

class Rig {
 public:
  explicit Rig(const std::string& device);

  runtime::Platform& platform() const { return platform_; }
  const codegen::Target& target() const { return target_; }
  Context& context() { return context_; }

  /// Through the public API, with the kernel that it chooses.
  testing::AssertionResult is_right(const GemmProblem& problem,
                                    const check::GemmTrialOptions& options = {});

  Loaded load(const codegen::GemmKernel& kernel) { return load(kernel, kernel.source()); }
  Loaded load(const codegen::GemmKernel& kernel, const codegen::Source& source);
  /// Runs a call that the kernel accepts, and waits for it.
  void launch(const Loaded& loaded, codegen::GemmParams call);
  /// With this very kernel, or with `fallback` where it does not accept the launch.
  testing::AssertionResult is_right(const Loaded& loaded, const GemmProblem& problem,
                                    const check::GemmTrialOptions& options,
                                    const Loaded* fallback = nullptr);

 private:
  runtime::Platform& platform_;
  runtime::DeviceInfo device_;
  codegen::Target target_;
  runtime::Compiler compiler_;
  Context context_;
};

/// Device memory of one type, for tests that spell out their values.
class Buffer {
 public:
  Buffer(runtime::Platform& platform, DType type, std::int64_t count);
  Buffer(runtime::Platform& platform, DType type, const std::vector<double>& values);

  void* data() const { return memory_.get(); }
  void set(std::int64_t first, const std::vector<double>& values);
  std::vector<double> get(std::int64_t first, std::int64_t count) const;
  std::vector<double> get() const { return get(0, count_); }

 private:
  runtime::Platform& platform_;
  DType type_;
  std::int64_t count_;
  std::shared_ptr<void> memory_;
};

class OnDevice : public testing::TestWithParam<std::string> {
 protected:
  Rig rig{GetParam()};
};

/// Skips a target that the compiler at hand does not know, and NVIDIA's where there is no NVRTC.
class ForTarget : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    try {
      compiler.check(target);
    } catch (const Error& error) {
      const bool no_nvrtc = target.is_nvidia() && error.status() == Status::no_compiler;
      if (error.status() != Status::unknown_target && !no_nvrtc) throw;
      GTEST_SKIP() << error.what();
    }
  }

  codegen::Target target = codegen::parse_target(GetParam());
  runtime::Compiler compiler;
};

inline std::string name_of_device(const testing::TestParamInfo<std::string>& info) {
  return test_name(info.param);
}

}  // namespace ck_jit::test
