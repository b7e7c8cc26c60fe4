// hipRTC and NVRTC have the same API, under two prefixes.
#pragma once

#include <cstddef>
#include <cstring>
#include <string>

#include "src/system/shared_library.hpp"
#include "tools/helper/backend.hpp"

namespace ck_jit::helper {

struct RtcApi {
  using Program = struct OpaqueProgram*;
  static constexpr int kSuccess = 0;

  int (*create)(Program*, const char*, const char*, int, const char**, const char**);
  int (*compile)(Program, int, const char**);
  int (*log_size)(Program, std::size_t*);
  int (*log)(Program, char*);
  int (*code_size)(Program, std::size_t*);
  int (*code)(Program, char*);
  int (*destroy)(Program*);
};

class Rtc {
 public:
  /// `prefix` is "hiprtc" or "nvrtc", and `product` is "Code", "CUBIN" or "PTX".
  Rtc(const std::string& path, const std::string& prefix, const std::string& product)
      : library({path}, Status::no_compiler) {
    const auto require = [&](const std::string& name, auto& function) {
      library.require((prefix + name).c_str(), function);
    };
    require("CreateProgram", api_.create);
    require("CompileProgram", api_.compile);
    require("GetProgramLogSize", api_.log_size);
    require("GetProgramLog", api_.log);
    require("Get" + product + "Size", api_.code_size);
    require("Get" + product, api_.code);
    require("DestroyProgram", api_.destroy);
  }

  struct Result {
    std::string code;  // empty if the compile failed
    std::string log;
  };

  Result compile(const std::string& source, const Strings& flags) const {
    RtcApi::Program program = nullptr;
    int status = api_.create(&program, source.c_str(), "kernel.cpp", 0, nullptr, nullptr);
    if (status != RtcApi::kSuccess) return {"", "error " + std::to_string(status)};
    const auto fetch = [&](auto size_of, auto copy) {
      std::size_t size = 0;
      size_of(program, &size);
      std::string bytes(size, '\0');
      if (size > 0) copy(program, bytes.data());
      return bytes;
    };
    status = api_.compile(program, static_cast<int>(flags.size()), c_strings(flags).data());
    Result result{"", fetch(api_.log_size, api_.log)};
    result.log.resize(std::strlen(result.log.c_str()));
    if (status == RtcApi::kSuccess)
      result.code = fetch(api_.code_size, api_.code);
    else if (result.log.empty())
      result.log = "error " + std::to_string(status);
    api_.destroy(&program);
    return result;
  }

  const runtime::SharedLibrary library;

 private:
  RtcApi api_{};
};

}  // namespace ck_jit::helper
