#include "src/system/own_files.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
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

std::string in_own_folder(const std::filesystem::path& relative) {
  return (own_folder() / relative).lexically_normal();
}

/// The way to an installed folder, which differs for the library and for the programs.
std::filesystem::path way(const char* from_library, const char* from_program) {
  return own_library() != nullptr ? from_library : from_program;
}

}  // namespace

std::string own_folder() {
  link_map* map = own_library();
  // The link still names the folder of a program that has been replaced since it started.
  if (std::error_code ignored; map == nullptr)
    return folder_of(std::filesystem::read_symlink("/proc/self/exe", ignored));
  // The name may be relative to a working directory that has changed since. The origin is not.
  std::array<char, PATH_MAX> origin{};
  dlinfo(map, RTLD_DI_ORIGIN, origin.data());
  return folder_of(real_path(std::string(origin.data()) + "/" + basename(map->l_name)));
}

std::vector<std::string> helper_places() {
  const std::filesystem::path helper = "ck-jit-helper";
  std::vector<std::string> places = {
      in_own_folder(way(CK_JIT_LIBDIR_TO_LIBEXECDIR, CK_JIT_BINDIR_TO_LIBEXECDIR) / helper),
      in_own_folder("../libexec/ck_jit" / helper),  // in the build tree
      in_own_folder(helper)};                       // where an application has copied both
  places.erase(std::unique(places.begin(), places.end()), places.end());
  return places;
}

std::string blas_library() {
  const std::filesystem::path name = "libck_jit_blas.so";
  const std::string in_build_tree = in_own_folder("../lib" / name);
  const std::string installed = in_own_folder(CK_JIT_BINDIR_TO_LIBDIR / name);
  return std::filesystem::exists(in_build_tree) ? in_build_tree : installed;
}

std::string data_folder() {
  return in_own_folder(way(CK_JIT_LIBDIR_TO_DATADIR, CK_JIT_BINDIR_TO_DATADIR));
}

}  // namespace ck_jit::runtime
