// Runs the programs as a user would: from a shell, in a folder of their own.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "src/options.hpp"
#include "src/system/rocm.hpp"

namespace ck_jit::tools {

using testing::HasSubstr;

struct Result {
  int status = 0;
  std::string out, errors;

  /// The number after the first mention of a key in JSON; -1 if there is none.
  long number(const std::string& key) const {
    const std::size_t at = out.find('"' + key + "\":");
    return at == std::string::npos ? -1 : std::strtol(&out[at + key.size() + 3], nullptr, 10);
  }
};

class Shell : public testing::Test {
 protected:
  Shell() {
    if (mkdtemp(folder_.data()) == nullptr) throw std::runtime_error("no folder for the test");
  }
  ~Shell() override {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  std::string path(const std::string& name) const { return folder_ + "/" + name; }
  bool exists(const std::string& name) const { return std::filesystem::exists(path(name)); }

  void write(const std::string& name, const std::string& content) const {
    std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
    std::ofstream(path(name)) << content;
  }

  std::string read(const std::string& name) const {
    std::ostringstream content;
    content << std::ifstream(path(name)).rdbuf();
    return content.str();
  }

  Result run(const std::string& script) const {
    write("script",
          "cd \"$(dirname \"$0\")\"\n"
          "unset CK_JIT_DEVICE CK_JIT_ON_MISS CK_JIT_RECORD COLUMNS\n"
          "export CK_JIT_CACHE=$PWD/own.db CK_JIT_SYSTEM_CACHE=\n"
          "export PATH='" CK_JIT_PROGRAMS "':$PATH EXAMPLES='" CK_JIT_EXAMPLES
          "'\n"
          "exec >out 2>errors </dev/null\n" +
              script + "\n");
    // NOLINTNEXTLINE(bugprone-command-processor): a shell is what users have
    const int status = std::system(("bash '" + path("script") + "'").c_str());
    return {WEXITSTATUS(status), read("out"), read("errors")};
  }

 private:
  std::string folder_ = testing::TempDir() + "ck_jit_XXXXXX";
};

class ShellWithRocm : public Shell {
 protected:
  void SetUp() override {
    const runtime::Rocm rocm = runtime::find_rocm(runtime::Options::from_environment().rocm_path);
    if (!rocm.has_compiler()) GTEST_SKIP() << "there is no ROCm: " << rocm.advice();
  }
};

}  // namespace ck_jit::tools
