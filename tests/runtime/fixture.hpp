#pragma once

#include <gmock/gmock.h>
#include <ck_jit/ck_jit.hpp>

#include <cstring>
#include <string>

#include "codegen/gemm/family.hpp"
#include "codegen/gemm/operation.hpp"
#include "codegen/gemm/problem.hpp"
#include "codegen/gemm/problem_text.hpp"
#include "src/compiler/compiler.hpp"
#include "src/service/warm_file.hpp"
#include "src/system/paths.hpp"
#include "tests/rig/mock_hip.hpp"
#include "tests/rig/rig.hpp"

namespace ck_jit::runtime {

using rig::small_problem;
using rig::unread_operands;
using rig::WatchedContext;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// Matches a callable that throws an Error of this status, with `text` in its message.
inline auto FailsWith(Status status, const std::string& text) {
  return testing::Throws<Error>(AllOf(testing::Property(&Error::status, status),
                                      testing::Property(&Error::what, HasSubstr(text))));
}

/// Skips the test unless the compiler is installed.
template <codegen::Toolchain toolchain>
struct NeedsCompiler : testing::Test, rig::Sandbox {
  void SetUp() override {
    const std::string advice = Compiler().installation(toolchain).advice;
    if (!advice.empty()) GTEST_SKIP() << advice;
  }
};

/// The real compiler and real files, with the mock HIP's MI300X as the current device.
struct OnMockHip : NeedsCompiler<codegen::Toolchain::hiprtc> {
  OnMockHip() {
    hipSetDevice(mock_hip::mi300x);
    mock_hip::take_launches();
  }

  /// Runs the problem, and gives the first grid that it launched.
  static mock_hip::Launch run(Context& context, const GemmProblem& problem = small_problem(),
                              const GemmArgs& args = unread_operands()) {
    gemm(context, problem, args);
    return mock_hip::take_launches().at(0);
  }

  /// The counters and warnings of a new context after one product, as a new process would see them.
  struct Visit : Counters {
    rig::Strings messages;
  };
  static Visit visit(const std::vector<Option>& options = {},
                     const GemmProblem& problem = small_problem()) {
    WatchedContext context(options);
    run(context, problem);
    return {context.counters(), context.warnings()};
  }

  /// As ck-jit-warm does. Gives the path.
  static std::string warm(const std::string& file, const std::string& arch = "gfx942",
                          const GemmProblem& problem = small_problem()) {
    Compiler compiler;
    for (const auto& kernel :
         codegen::list_kernels(codegen::parse_target(arch), codegen::Gemm(problem))) {
      WarmFile(file).warm(request_for(kernel, codegen::to_text(codegen::resolve(problem))),
                          compiler);
    }
    return file;
  }
};

inline codegen::GemmParams params_of(const mock_hip::Launch& launch) {
  codegen::GemmParams params{};
  std::memcpy(&params, launch.argument.data(), std::min(sizeof params, launch.argument.size()));
  return params;
}

}  // namespace ck_jit::runtime
