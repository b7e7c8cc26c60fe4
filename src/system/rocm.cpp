#include "src/system/rocm.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "src/options.hpp"
#include "src/system/own_files.hpp"
#include "src/system/paths.hpp"
#include "src/system/shared_library.hpp"

namespace ck_jit::runtime {
namespace {

using Folders = std::vector<std::string>;

/// hip/lib is the layout before ROCm 5.2, which Hygon's DTK keeps.
Folders folders_under(const std::string& root) {
  if (root.empty()) return {};
  return {root + "/lib", root + "/lib64", root + "/hip/lib"};
}

bool is_too_old(const std::string& library) {
  const std::string file = real_path(library);
  const std::size_t version = file.rfind(".so.5.");
  return version != std::string::npos && strverscmp(&file[version], ".so.5.7") < 0;
}

class Search {
 public:
  /// Takes HIP, and the compiler, from the first place that has it.
  void look(const char* origin, const Folders& folders) {
    if (!rocm.hip.empty() && rocm.has_compiler()) return;
    const auto first = [&](std::string_view stem) {
      for (const std::string& folder : folders) {
        if (std::string path = library_in(folder, stem); !path.empty()) return path;
      }
      return std::string();
    };
    const std::string hip = first("libamdhip64");
    const bool too_old = std::strcmp(origin, kDistribution) == 0 && is_too_old(hip);
    for (const std::string& folder : folders) {
      rocm.searched.push_back(too_old && folder == folder_of(hip) ? folder + " (before 5.7)"
                                                                  : folder);
    }
    if (too_old) return;

    if (rocm.hip.empty()) rocm.hip = hip;
    if (!rocm.has_compiler()) {
      std::string hiprtc = first("libhiprtc");
      if (hiprtc.empty()) hiprtc = hip;  // which held hipRTC too, before ROCm 7
      const std::string comgr = hiprtc.empty() ? "" : first("libamd_comgr");
      if (!comgr.empty()) rocm.hiprtc = hiprtc, rocm.comgr = comgr;
    }
    if (rocm.origin.empty() && (!rocm.hip.empty() || rocm.has_compiler())) rocm.origin = origin;
  }

  void look_in_wheels(const std::string& packages) {
    look("a PyTorch wheel", {packages + "/torch/lib", packages + "/_rocm_sdk_core/lib"});
  }

  static constexpr const char* kDistribution = "the distribution";
  Rocm rocm;
};

}  // namespace

std::string Rocm::advice() const {
  return fmt::format("looked in {}. Install ROCm 5.7 or newer, or set ROCM_PATH to its folder",
                     join(searched, ", "));
}

Rocm find_rocm(const std::string& rocm_path) {
  Search search;
  if (const std::string loaded = loaded_library_path("libamdhip64"); !loaded.empty()) {
    search.rocm.hip = loaded;
    const std::string folder = folder_of(loaded);
    Folders folders = {folder};
    if (const std::string parent = folder_of(folder);
        parent.substr(parent.rfind('/') + 1) == "hip") {
      folders = folders_under(folder_of(parent));
    }
    search.look("already loaded", folders);
  }
  if (!rocm_path.empty()) {
    search.look("ROCM_PATH", folders_under(rocm_path));
    return search.rocm;
  }

  search.look("LD_LIBRARY_PATH", split_paths(environment("LD_LIBRARY_PATH")));
  search.look("/opt/rocm", folders_under("/opt/rocm"));
  search.look(Search::kDistribution, distribution_library_folders());
  search.look("the conda prefix", folders_under(environment("CONDA_PREFIX")));
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const std::string prefix = environment(variable);
    if (prefix.empty()) continue;
    for (const std::string& packages : matching_paths(prefix, "/lib/python*/site-packages")) {
      search.look_in_wheels(packages);
    }
  }
  if (const std::string own = own_folder(); own.find("-packages/") != std::string::npos) {
    search.look_in_wheels(own.substr(0, own.rfind("-packages/")) + "-packages");
  }
  search.look("DTK", folders_under("/opt/dtk"));
  search.look("the build's default", folders_under(CK_JIT_DEFAULT_ROCM));
  return search.rocm;
}

}  // namespace ck_jit::runtime
