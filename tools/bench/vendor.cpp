#include "tools/bench/vendor.hpp"

#include "codegen/common/errors.hpp"
#include "src/options.hpp"
#include "src/system/paths.hpp"
#include "src/system/rocm.hpp"

namespace ck_jit::tools {

runtime::SharedLibrary open_rocm_library(const std::string& stem) {
  const runtime::Rocm rocm = runtime::find_rocm(runtime::Options::from_environment().rocm_path);
  const std::string beside = runtime::library_in(runtime::folder_of(rocm.hip), stem);
  return {stem, {beside.empty() ? stem + ".so" : beside}, Status::no_device};
}

runtime::SharedLibrary open_cuda_library(const std::string& stem) {
  std::vector<std::string> candidates;
  for (const std::string& folder : {runtime::environment("CUDA_PATH") + "/lib64/", std::string(),
                                    std::string("/usr/local/cuda/lib64/")}) {
    for (const int version : {13, 12})
      candidates.push_back(fmt::format("{}{}.so.{}", folder, stem, version));
  }
  return {stem, candidates, Status::no_device};
}

void require_success(std::string_view library, int status, const char* action) {
  if (status != 0) fail(Status::device_error, "{} cannot {} (status {})", library, action, status);
}

}  // namespace ck_jit::tools
