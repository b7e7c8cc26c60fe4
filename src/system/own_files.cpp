#include "src/system/own_files.hpp"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <climits>
#include <cstring>
#include <filesystem>

#include "src/system/paths.hpp"

namespace ck_jit::runtime {
namespace {

/// Null if this code is linked into a program.
link_map* own_library() {
  static const char kAnchor = 0;
  Dl_info info{};
  link_map* map = nullptr;
  dladdr1(&kAnchor, &info, reinterpret_cast<void**>(&map), RTLD_DL_LINKMAP);
  return map == nullptr || map->l_name[0] == '\0' ? nullptr : map;
}

std::string from_own_folder(const std::string& relative) {
  return (std::filesystem::path(own_folder()) / relative).lexically_normal();
}

}  // namespace

std::string own_folder() {
  link_map* map = own_library();
  if (map == nullptr) return folder_of(real_path("/proc/self/exe"));
  // The name may be relative to a working directory that has changed since. The origin is not.
  std::array<char, PATH_MAX> origin{};
  dlinfo(map, RTLD_DI_ORIGIN, origin.data());
  return folder_of(real_path(std::string(origin.data()) + "/" + basename(map->l_name)));
}

std::vector<std::string> helper_places() {
  constexpr const char* kInBuildTree = "../libexec/ck_jit";
  const std::string installed =
      own_library() != nullptr ? CK_JIT_LIBDIR_TO_LIBEXECDIR : CK_JIT_BINDIR_TO_LIBEXECDIR;
  std::vector<std::string> places = {installed};
  if (installed != kInBuildTree) places.emplace_back(kInBuildTree);
  places.emplace_back(".");  // for applications that copy their libraries into one folder
  for (std::string& place : places) place = from_own_folder(place + "/ck-jit-helper");
  return places;
}

std::string data_folder() {
  const char* const from_library = CK_JIT_LIBDIR_TO_DATADIR;
  const char* const from_program = CK_JIT_BINDIR_TO_DATADIR;
  return from_own_folder(own_library() != nullptr ? from_library : from_program);
}

}  // namespace ck_jit::runtime
