#include "src/system/rocm.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "src/options.hpp"
#include "src/system/elf_file.hpp"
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

std::string first_in(const Folders& folders, std::string_view stem) {
  for (const std::string& folder : folders) {
    if (std::string path = library_in(folder, stem); !path.empty()) return path;
  }
  return {};
}

/// Spack and Nix give comgr a prefix of its own, which hipRTC's run path names.
std::string comgr_for(const std::string& hiprtc, const Folders& folders) {
  const std::string beside = first_in(folders, "libamd_comgr");
  return beside.empty() ? first_in(summarize_elf(hiprtc).run_path, "libamd_comgr") : beside;
}

bool is_too_old(const std::string& library) {
  const std::string file = real_path(library);
  const std::size_t version = file.rfind(".so.5.");
  return version != std::string::npos && strverscmp(&file[version], ".so.5.7") < 0;
}

/// The active one, and the one that ck_jit lies in, whose programs may run without activation.
Folders conda_prefixes() {
  Folders prefixes = {environment("CONDA_PREFIX")};
  for (std::string folder = own_folder(); folder.size() > 1; folder = folder_of(folder)) {
    if (!is_folder(folder + "/conda-meta")) continue;
    if (folder != prefixes[0]) prefixes.push_back(folder);
    break;
  }
  return prefixes;
}

/// Where pip may have put a PyTorch: beside ck_jit, in the active environment, the user's or the
/// system's.
Folders python_package_folders(const std::string& root) {
  Folders folders;
  if (const std::string own = own_folder(); own.find("-packages/") != std::string::npos) {
    folders.push_back(own.substr(0, own.rfind("-packages/")) + "-packages");
  }
  const std::string home = environment("HOME");
  for (const std::string& prefix : {environment("VIRTUAL_ENV"), environment("CONDA_PREFIX"),
                                    home.empty() ? "" : home + "/.local", root + "/usr/local"}) {
    if (prefix.empty()) continue;
    const Folders found = matching_paths(prefix, "/lib*/python3*/*-packages");
    folders.insert(folders.end(), found.begin(), found.end());
  }
  return folders;
}

class Search {
 public:
  /// Takes HIP, and the compiler, from the first place that has it.
  void look(const char* origin, const Folders& folders) {
    if (!rocm.hip.empty() && rocm.has_compiler()) return;
    const std::string hip = first_in(folders, "libamdhip64");
    const bool too_old = std::strcmp(origin, kDistribution) == 0 && is_too_old(hip);
    for (const std::string& folder : folders) {
      rocm.searched.push_back(too_old && folder == folder_of(hip) ? folder + " (before 5.7)"
                                                                  : folder);
    }
    if (too_old) return;

    if (rocm.hip.empty()) rocm.hip = hip;
    if (!rocm.has_compiler()) {
      std::string hiprtc = first_in(folders, "libhiprtc");
      if (hiprtc.empty()) hiprtc = hip;  // which held hipRTC too, before ROCm 7
      const std::string comgr = hiprtc.empty() ? "" : comgr_for(hiprtc, folders);
      if (!comgr.empty()) rocm.hiprtc = hiprtc, rocm.comgr = comgr;
    }
    if (rocm.origin.empty() && (!rocm.hip.empty() || rocm.has_compiler())) rocm.origin = origin;
  }

  /// In `root`, then in the likes of `root`-6.3.3, the newest first.
  void look_in_releases(const char* origin, const std::string& root) {
    look(origin, folders_under(root));
    for (const std::string& release : matching_paths(root, "-[0-9]*")) {
      look(origin, folders_under(release));
    }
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

Rocm find_rocm(const std::string& rocm_path, const std::string& root) {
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
  search.look_in_releases("/opt/rocm", root + "/opt/rocm");
  Folders distribution = distribution_library_folders();
  for (std::string& folder : distribution) folder.insert(0, root);
  search.look(Search::kDistribution, distribution);
  for (const std::string& prefix : conda_prefixes()) {
    search.look("the conda prefix", folders_under(prefix));
  }
  for (const std::string& packages : python_package_folders(root)) search.look_in_wheels(packages);
  search.look_in_releases("DTK", root + "/opt/dtk");
  search.look("the build's default", folders_under(CK_JIT_DEFAULT_ROCM));
  return search.rocm;
}

}  // namespace ck_jit::runtime
