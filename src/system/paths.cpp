#include "src/system/paths.hpp"

#include <glob.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <system_error>

namespace ck_jit::runtime {
namespace {

constexpr int kHighestMajorVersion = 20;

constexpr std::array<std::uint32_t, 11> kNetworkFileSystems = {
    0x6969,      // NFS
    0x0BD00BD0,  // Lustre
    0x47504653,  // GPFS
    0x19830326,  // BeeGFS
    0x00C36400,  // Ceph
    0xAAD7AAEA,  // PanFS
    0x18031977,  // Weka
    0x5346414F,  // AFS
    0x517B,      // SMB
    0xFE534D42,  // SMB2
    0xFF534D42,  // CIFS
};

}  // namespace

std::string folder_of(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "." : path.substr(0, std::max<std::size_t>(slash, 1));
}

std::string real_path(const std::string& path) {
  std::array<char, PATH_MAX> resolved{};
  return realpath(path.c_str(), resolved.data()) != nullptr ? resolved.data() : path;
}

bool is_file(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

bool is_folder(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

std::vector<std::string> matching_paths(const std::string& prefix, std::string_view rest) {
  std::string pattern;
  for (const char c : prefix) {
    if (std::strchr("*?[\\", c) != nullptr) pattern += '\\';
    pattern += c;
  }
  pattern += rest;
  glob_t found{};
  glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  std::sort(paths.begin(), paths.end(),
            [](const auto& x, const auto& y) { return strverscmp(x.c_str(), y.c_str()) > 0; });
  return paths;
}

std::vector<std::string> split_paths(std::string_view list) {
  std::vector<std::string> parts;
  while (!list.empty()) {
    const std::string_view part = list.substr(0, list.find(':'));
    if (!part.empty()) parts.emplace_back(part);
    list.remove_prefix(std::min(list.size(), part.size() + 1));
  }
  return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) {
    if (&part != parts.data()) text += separator;
    text += part;
  }
  return text;
}

std::string library_in(const std::string& folder, std::string_view stem) {
  if (!is_folder(folder)) return {};
  std::string bare = folder + "/" + std::string(stem) + ".so";
  if (is_file(bare)) return bare;
  // Asking for each name is quicker than listing a folder such as /usr/lib.
  for (int major = kHighestMajorVersion; major > 0; --major) {
    if (std::string path = bare + "." + std::to_string(major); is_file(path)) return path;
  }
  return {};
}

std::vector<std::string> distribution_library_folders() {
  return {"/usr/lib/" CK_JIT_LIBRARY_ARCHITECTURE, "/usr/lib64", "/usr/lib", "/usr/local/lib"};
}

bool is_on_network(const std::string& path) {
  struct statfs status{};
  return statfs(path.c_str(), &status) == 0 &&
         std::count(kNetworkFileSystems.begin(), kNetworkFileSystems.end(),
                    static_cast<std::uint32_t>(status.f_type)) > 0;
}

std::string last_system_error() { return std::generic_category().message(errno); }

}  // namespace ck_jit::runtime
