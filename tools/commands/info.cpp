// What ck_jit finds on this machine and, where it finds nothing, where it looked.
#include <ck_jit/ck_jit.h>
#include <unistd.h>

#include "codegen/common/launch.hpp"
#include "src/compiler/helper_process.hpp"
#include "src/compiler/toolchain.hpp"
#include "src/platform/select.hpp"
#include "src/service/locations.hpp"
#include "src/system/rocm.hpp"
#include "tools/cli/problem_options.hpp"
#include "tools/commands/commands.hpp"

namespace ck_jit::tools {
namespace {

using runtime::Options;

Value or_nothing(const std::string& text) { return text.empty() ? Value() : Value(text); }

Record describe_rocm(const Options& options, bool json) {
  const runtime::Rocm rocm = runtime::find_rocm(options.rocm_path);
  Record record = {{"found", rocm.has_compiler()},
                   {"origin", or_nothing(rocm.origin)},
                   {"hip", or_nothing(rocm.hip)},
                   {"hiprtc", or_nothing(rocm.hiprtc)},
                   {"comgr", or_nothing(rocm.comgr)}};
  if (json) record["searched"] = rocm.searched;
  if (!rocm.has_compiler()) record["advice"] = rocm.advice();
  return record;
}

Record describe_compilers(const Options& options, bool json) {
  const Value missing = json ? Value() : Value("not found");
  Record record = Record::object();
  for (const auto& [name, toolchain] : {std::pair{"hip", codegen::Toolchain::hiprtc},
                                        {"cuda", codegen::Toolchain::nvrtc},
                                        {"sim", codegen::Toolchain::host_clang}}) {
    const runtime::Installation found = runtime::find_installation(toolchain, options.rocm_path);
    record[name] = found.files.empty() ? missing : Value(found.files.front());
  }
  try {
    record["helper"] = runtime::find_helper(options.helper);
  } catch (const Error& error) {
    record.update({{"helper", missing}, {"advice", error.what()}});
  }
  return record;
}

Record describe_devices(const Options& options, bool json) {
  try {
    runtime::Platform& platform = runtime::select_platform(options);
    Record record = {{"platform", platform.name()}, {"count", platform.device_count()}};
    std::vector<Record> list;
    for (int i = 0; i < platform.device_count(); ++i) {
      list.push_back(describe_device(platform, i));
      if (!json) record[std::to_string(i)] = list.back();
    }
    if (json) record["list"] = list;
    return record;
  } catch (const Error& error) {
    if (error.status() != Status::no_device) throw;
    return {
        {"platform", {}}, {"count", 0}, {"list", std::vector<Record>()}, {"advice", error.what()}};
  }
}

Record describe_caches(const Options& options) {
  Record record = {{"writable", {}}, {"system", runtime::system_cache_paths(options)}};
  try {
    const std::string path = runtime::writable_cache_path(options, runtime::Folders::leave);
    record["writable"] = path;
    const std::string folder = runtime::nearest_folder(path);
    if (access(folder.c_str(), W_OK) != 0) {
      record["advice"] = folder + " cannot be written; CK_JIT_CACHE can name another file";
    }
  } catch (const Error& error) {
    record["advice"] = error.what();
  }
  return record;
}

/// The variables that are set, of those that change what is compiled or where it runs.
Record describe_environment() {
  std::vector<std::string> names = Options::variables();
  names.insert(names.end(), {"HSA_OVERRIDE_GFX_VERSION", "HSA_XNACK", "HIP_VISIBLE_DEVICES",
                             "ROCR_VISIBLE_DEVICES", "HIPRTC_COMPILE_OPTIONS_APPEND",
                             "AMD_COMGR_DRIVER_OPTIONS_APPEND", "GPU_ENABLE_WGP_MODE"});
  Record record = Record::object();
  for (const std::string& name : names) {
    const std::string value = runtime::environment(name.c_str());
    if (!value.empty()) record[name] = value;
  }
  return record;
}

int print_info(const Options& options, bool json) {
  const Record sections = {{"ck_jit", Record{{"version", ck_jit_version()},
                                             {"generator", codegen::generator_digests()}}},
                           {"rocm", describe_rocm(options, json)},
                           {"compilers", describe_compilers(options, json)},
                           {"devices", describe_devices(options, json)},
                           {"caches", describe_caches(options)},
                           {"environment", describe_environment()}};
  json ? print_json(sections) : print_fields(sections);
  return kSuccess;
}

}  // namespace

void add_info(Command& program) {
  Command& command = program.subcommand("info", "Show the ROCm, compilers, GPUs and caches found");
  auto& device = command.make<std::string>();
  auto& json = command.make<bool>();
  add_device_option(command, device);
  command.flag("--json", json, "Print JSON");
  command.on_run(
      [&] { return print_info(Options::from_environment(device_settings(device)), json); });
}

}  // namespace ck_jit::tools
