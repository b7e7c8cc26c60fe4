// A context's settings. Each has a name, "on_miss", and a variable, CK_JIT_ON_MISS.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "src/system/process_state.hpp"

namespace ck_jit::runtime {

enum class OnMiss { compile, background, generic, fail };
enum class LogLevel { off, warning, info, debug };

struct Options {
  std::string cache;  // the writable file; empty: the user's own; "off": none
  std::optional<std::vector<std::string>> system_cache;  // unset: those beside the library
  std::uint64_t cache_size = std::uint64_t{1} << 30;
  std::string device;  // "hip", "cuda", "sim:gfx942"; empty: the GPU that is there
  OnMiss on_miss = OnMiss::compile;
  std::string record;
  LogLevel log = LogLevel::warning;
  std::string rocm_path;
  std::string helper;        // the compile helper; empty: the one installed with the library
  double lock_timeout = 20;  // seconds to wait for another process's compile
  double compile_timeout = 300;
  std::uint64_t max_kernels = 8192;  // loaded by gemm(), which then turns to the generic ones

  using Settings = std::vector<std::pair<std::string, std::string>>;
  /// The defaults, overridden by the environment, overridden by `settings`.
  static Options from_environment(const Settings& settings = {});
  static std::vector<std::string> variables();
};

/// Reads "4096", "512K", "64MB" or "1.5GiB", all in powers of 1024. `what` names it in the error.
std::uint64_t parse_byte_size(std::string_view what, std::string_view text);

}  // namespace ck_jit::runtime
