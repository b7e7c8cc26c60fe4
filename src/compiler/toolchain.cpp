#include "src/compiler/toolchain.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <cstdlib>

#include "src/options.hpp"
#include "src/system/digest.hpp"
#include "src/system/elf_file.hpp"
#include "src/system/paths.hpp"
#include "src/system/rocm.hpp"
#include "src/system/shared_library.hpp"

namespace ck_jit::runtime {
namespace {

using codegen::Toolchain;

constexpr int kOldestClang = 15;  // the first with _Float16 on x86-64
constexpr int kNewestClang = 40;

/// Version numbers will not do: hipRTC's is always 9.0, and comgr's ignores fixes.
std::string describe_build(const std::string& path) {
  const ElfSummary elf = summarize_elf(path);
  std::string text = elf.build_id;
  if (struct stat status{}; text.empty() && stat(path.c_str(), &status) == 0) {
    text = fmt::format("{} {}", status.st_size, status.st_mtime);
  }
  for (const std::string& soname : elf.needed) {
    if (soname.rfind("libLLVM", 0) != 0 && soname.rfind("libclang", 0) != 0) continue;
    std::vector<std::string> folders = distribution_library_folders();
    folders.insert(folders.begin(), {folder_of(path), folder_of(real_path(path)) + "/../lib",
                                     folder_of(path) + "/llvm/lib"});
    for (const std::string& folder : folders) {
      const std::string library = fmt::format("{}/{}", folder, soname);
      if (!is_file(library) || real_path(library) == real_path(path)) continue;
      text += describe_build(library);
      break;
    }
  }
  return text;
}

Installation found(std::vector<std::string> files) {
  std::string builds;
  for (const std::string& file : files) builds += describe_build(file);
  return {std::move(files), digest_of(builds), ""};
}

Installation find_hiprtc(const std::string& rocm_path) {
  const Rocm rocm = find_rocm(rocm_path);
  if (rocm.has_compiler()) return found({rocm.hiprtc, rocm.comgr});
  return {{}, "", "ROCm's compiler (libhiprtc and libamd_comgr) was not found: " + rocm.advice()};
}

Installation find_nvrtc() {
  if (std::string loaded = loaded_library_path("libnvrtc"); !loaded.empty()) return found({loaded});
  std::vector<std::string> folders;
  if (const std::string runtime = loaded_library_path("libcudart"); !runtime.empty()) {
    folders = {folder_of(runtime), folder_of(runtime) + "/../../cuda_nvrtc/lib"};  // as in wheels
  }
  for (const char* variable : {"CUDA_PATH", "CUDA_HOME", "CONDA_PREFIX"}) {
    const std::string root = environment(variable);
    if (!root.empty()) folders.insert(folders.end(), {root + "/lib64", root + "/lib"});
  }
  for (const auto& more :
       {split_paths(environment("LD_LIBRARY_PATH")),
        split_paths("/usr/local/cuda/lib64:/opt/cuda/lib64"), distribution_library_folders()}) {
    folders.insert(folders.end(), more.begin(), more.end());
  }
  for (const std::string& folder : folders) {
    if (std::string path = library_in(folder, "libnvrtc"); !path.empty()) return found({path});
  }
  return {{},
          "",
          fmt::format("NVRTC was not found: looked in {}. Install the CUDA toolkit, or set "
                      "CUDA_PATH to its folder",
                      join(folders, ", "))};
}

/// A clang with no version in its name, by the folder of its own headers.
bool is_new_enough(const std::string& clang) {
  for (const std::string& folder :
       matching_paths(folder_of(real_path(clang)), "/../lib*/clang/*")) {
    if (std::strtol(&folder[folder.rfind('/') + 1], nullptr, 10) >= kOldestClang) return true;
  }
  return false;
}

Installation find_clang(const std::string& rocm_path) {
  std::vector<std::string> folders = split_paths(environment("PATH"));
  folders.insert(folders.end(),
                 {"/usr/bin", (rocm_path.empty() ? "/opt/rocm" : rocm_path) + "/llvm/bin"});
  for (const std::string& folder : folders) {
    for (int version = kNewestClang; version >= kOldestClang; --version) {
      if (auto path = fmt::format("{}/clang++-{}", folder, version); is_file(path))
        return found({path});
    }
    if (auto path = folder + "/clang++"; is_file(path) && is_new_enough(path)) return found({path});
  }
  return {{},
          "",
          fmt::format("sim needs clang {} or newer, and none is on PATH. Install one, such as "
                      "Debian's clang-19",
                      kOldestClang)};
}

}  // namespace

Installation find_installation(Toolchain toolchain, const std::string& rocm_path) {
  if (toolchain == Toolchain::hiprtc) return find_hiprtc(rocm_path);
  return toolchain == Toolchain::nvrtc ? find_nvrtc() : find_clang(rocm_path);
}

std::vector<std::string> target_flags(const codegen::Target& target) {
  if (target.toolchain() == Toolchain::host_clang) return {"-shared", "-fPIC"};
  if (target.toolchain() == Toolchain::nvrtc) {
    // wgmma is among the features that only the "a" target has.
    const char* suffix = target.processor == "sm_90" ? "a" : "";
    return {"--gpu-architecture=" + target.processor + suffix, "--ptxas-options=-v",
            "--disable-warnings"};  // or they push the errors out of a message
  }
  return {"--offload-arch=" + target.id(),
          "-mcode-object-version=5",  // which loads on every ROCm that we support
          "-nogpuinc",
          "-nogpulib",  // no kernel calls the device libraries, and linking them takes 15 ms

          "-fuse-cuid=none"};  // or each compile gives other bytes
}

std::string hidden_flags(Toolchain toolchain) {
  if (toolchain != Toolchain::hiprtc) return {};
  return environment("HIPRTC_COMPILE_OPTIONS_APPEND") + '\n' +
         environment("AMD_COMGR_DRIVER_OPTIONS_APPEND");
}

std::string options_digest(const codegen::Target& target) {
  return digest_of(join(target_flags(target), "\n") + '\n' + hidden_flags(target.toolchain()));
}

}  // namespace ck_jit::runtime
