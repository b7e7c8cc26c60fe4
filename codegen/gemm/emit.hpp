// The part of a kernel's source that every main loop shares.
#pragma once

#include <string>
#include <string_view>

#include "codegen/common/source.hpp"
#include "codegen/gemm/kernel.hpp"

namespace ck_jit::codegen {

/// What an implicit or embedded GEMM adds to a main loop's source.
struct Extension {
  std::string name;  // of the kernel
  std::string params = "GemmParams";
  std::vector<std::string> ahead = {"gemm/params.hpp"};  // the templates that Config needs
  std::string declarations = {};                         // likewise
  std::string members = {};                              // of Config
  std::vector<std::string> files = {};                   // the templates after it
  std::string space = {};  // the namespace of Config, where a source has several

  std::string within(const std::string& text) const;
  std::string config() const { return space.empty() ? "Config" : space + "::Config"; }
};

/// With GEMM's options for the compiler, and the templates that a Config needs.
SourceWriter begin_source(const Target& target, const Signature& signature, std::string_view title);
inline SourceWriter begin_source(const GemmKernel& kernel) {
  return begin_source(kernel.target, kernel.signature, kernel.name());
}

/// Declares the struct Config: the signature and its expression, then a main loop's own members.
std::string config_source(const Signature& signature, std::string_view loop_members);

}  // namespace ck_jit::codegen
