// One compiler, as the helper drives it. Failures are thrown as ck_jit::Error.
#pragma once

#include <ck_jit/types.hpp>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "src/compiler/binary.hpp"

namespace ck_jit::helper {

using Strings = std::vector<std::string>;
using KernelResources = std::map<std::string, runtime::Resources>;

struct Output {
  std::string code;
  KernelResources kernels;
};

class Backend {
 public:
  virtual ~Backend() = default;
  virtual void check(const std::string& /*target*/) {}
  virtual Output compile(const std::string& target, const std::string& source, Strings flags) = 0;
  virtual std::string disassemble(const std::string& /*target*/, const std::string& /*code*/) {
    return {};
  }
};

std::unique_ptr<Backend> make_hiprtc(const std::string& hiprtc, const std::string& comgr);
std::unique_ptr<Backend> make_nvrtc(const std::string& nvrtc);
std::unique_ptr<Backend> make_clang(const std::string& clang);

/// With a null pointer after the last.
inline std::vector<const char*> c_strings(const Strings& strings) {
  std::vector<const char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& string : strings) pointers.push_back(string.c_str());
  pointers.push_back(nullptr);
  return pointers;
}

[[noreturn]] inline void fail_with_log(const std::string& compiler, const std::string& log) {
  constexpr std::size_t kMaxLog = 3000;
  throw Error(Status::compile_failed, compiler + " failed:\n" + log.substr(0, kMaxLog));
}

}  // namespace ck_jit::helper
