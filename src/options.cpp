#include "src/options.hpp"

#include <strings.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <initializer_list>

#include "codegen/common/errors.hpp"
#include "src/system/paths.hpp"

namespace ck_jit::runtime {
namespace {

/// A value, and the option or variable that it came from.
struct Setting {
  std::string_view name;
  std::string text;

  int choice(std::initializer_list<const char*> choices) const {
    const auto* found = std::find_if(choices.begin(), choices.end(), [&](const char* choice) {
      return strcasecmp(choice, text.c_str()) == 0;
    });
    if (found != choices.end()) return static_cast<int>(found - choices.begin());
    reject("{} is '{}', but must be one of {}", name, text,
           join({choices.begin(), choices.end()}, ", "));
  }

  double number() const {
    constexpr double kMost = 1e9;
    double value = -1;
    const char* end = text.data() + text.size();
    if (std::from_chars(text.data(), end, value).ptr != end || !(value >= 0 && value <= kMost)) {
      reject("{} is '{}', but must be a number from 0 to {:.0f}", name, text, kMost);
    }
    return value;
  }

  LogLevel log_level() const {
    if (text == "0") return LogLevel::off;
    if (text == "1") return LogLevel::info;
    return static_cast<LogLevel>(choice({"off", "warning", "info", "debug"}));
  }
};

/// The host may change its working directory later.
std::string anchored(const std::string& path) {
  return path[0] == '/' || path == "off" ? path : real_path(".") + "/" + path;
}

std::vector<std::string> path_list(const std::string& text) {
  std::vector<std::string> paths = split_paths(text == "off" ? "" : text);
  std::transform(paths.begin(), paths.end(), paths.begin(), anchored);
  return paths;
}

struct Row {
  const char* name;
  const char* variable;
  void (*apply)(Options&, const Setting&);
};

using S = const Setting&;
constexpr std::array<Row, 12> kOptions = {{
    {"cache", "CK_JIT_CACHE", [](Options& o, S s) { o.cache = anchored(s.text); }},
    {"system_cache", "CK_JIT_SYSTEM_CACHE",
     [](Options& o, S s) { o.system_cache = path_list(s.text); }},
    {"cache_size", "CK_JIT_CACHE_SIZE",
     [](Options& o, S s) { o.cache_size = parse_byte_size(s.name, s.text); }},
    {"device", "CK_JIT_DEVICE", [](Options& o, S s) { o.device = s.text; }},
    {"on_miss", "CK_JIT_ON_MISS",
     [](Options& o, S s) {
       o.on_miss = static_cast<OnMiss>(s.choice({"compile", "background", "generic", "fail"}));
     }},
    {"record", "CK_JIT_RECORD", [](Options& o, S s) { o.record = anchored(s.text); }},
    {"log", "CK_JIT_LOG", [](Options& o, S s) { o.log = s.log_level(); }},
    {"rocm_path", "ROCM_PATH", [](Options& o, S s) { o.rocm_path = anchored(s.text); }},
    {"helper", "CK_JIT_HELPER", [](Options& o, S s) { o.helper = anchored(s.text); }},
    {"lock_timeout", "CK_JIT_LOCK_TIMEOUT", [](Options& o, S s) { o.lock_timeout = s.number(); }},
    {"compile_timeout", "CK_JIT_COMPILE_TIMEOUT",
     [](Options& o, S s) { o.compile_timeout = s.number(); }},
    {"max_kernels", "CK_JIT_MAX_KERNELS",
     [](Options& o, S s) { o.max_kernels = static_cast<std::uint64_t>(s.number()); }},
}};

void check_known(const std::string& name) {
  std::vector<std::string> names;
  for (const Row& row : kOptions) {
    if (name == row.name) return;
    names.emplace_back(row.name);
  }
  reject("there is no option '{}'; the options are {}", name, join(names, ", "));
}

}  // namespace

Options Options::from_environment(const Settings& settings) {
  for (const auto& setting : settings) check_known(setting.first);
  Options options;
  for (const Row& row : kOptions) {
    Setting setting{row.variable, environment(row.variable)};
    for (const auto& [name, value] : settings) {
      if (name == row.name) setting = {row.name, value};
    }
    if (!setting.text.empty()) row.apply(options, setting);
  }
  return options;
}

std::vector<std::string> Options::variables() {
  std::vector<std::string> names;
  names.reserve(kOptions.size());
  for (const Row& row : kOptions) names.emplace_back(row.variable);
  return names;
}

std::uint64_t parse_byte_size(std::string_view what, std::string_view text) {
  double count = -1;
  const char* begin = text.data();
  const char* end = begin + text.size();
  std::string unit;
  for (const char* c = std::from_chars(begin, end, count).ptr; c != end; ++c) {
    if (*c != ' ') unit += static_cast<char>(std::toupper(static_cast<unsigned char>(*c)));
  }
  constexpr double kMost = 0x1p62;
  for (const std::string prefix : {"", "K", "M", "G", "T"}) {
    const bool named = unit == prefix || unit == prefix + "B" || unit == prefix + "IB";
    if (named && count >= 0 && count <= kMost) return static_cast<std::uint64_t>(count);
    count *= 1024;
  }
  reject("{} is '{}', but must be a size such as 500M or 2G", what, text);
}

}  // namespace ck_jit::runtime
