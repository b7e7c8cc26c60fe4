// Finds and identifies the compilers without running them.
#pragma once

#include <string>
#include <vector>

#include "codegen/common/target.hpp"

namespace ck_jit::runtime {

struct Installation {
  /// hipRTC and comgr; NVRTC; or clang. Empty if the compiler was not found.
  std::vector<std::string> files;
  /// Tells one build of the compiler from another, wherever it is installed.
  std::string identity;
  /// If it was not found: where we looked, and the remedy.
  std::string advice;
};

Installation find_installation(codegen::Toolchain toolchain, const std::string& rocm_path);

/// The flags that come before Source::options.
std::vector<std::string> target_flags(const codegen::Target& target);

/// The flags that the compiler takes from the environment.
std::string hidden_flags(codegen::Toolchain toolchain);

/// A digest of both.
std::string options_digest(const codegen::Target& target);

}  // namespace ck_jit::runtime
