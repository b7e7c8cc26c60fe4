#include "src/service/locations.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "cache/file.hpp"
#include "codegen/common/errors.hpp"
#include "src/system/own_files.hpp"
#include "src/system/paths.hpp"

namespace ck_jit::runtime {
namespace {

/// The format is in the name, so that releases of different formats can share a folder.
std::string file_in(const std::string& folder) {
  return fmt::format("{}/kernels-v{}.db", folder, cache::kFormatVersion);
}

/// Empty if there is no home. A relative path counts as none, as the XDG specification has it.
std::string cache_home() {
  if (std::string home = environment("XDG_CACHE_HOME"); home[0] == '/') return home;
  const std::string home = environment("HOME");
  return home[0] == '/' ? home + "/.cache" : "";
}

void make_private_folder(const std::string& folder) {
  if (mkdir(folder.c_str(), S_IRWXU) == 0 || errno == EEXIST) return;
  reject("the cache folder {} cannot be made ({})", folder, last_system_error());
}

/// Anyone can take a name in /tmp, and whoever writes our cache chooses the code that we run.
std::string node_local_folder(Folders folders) {
  std::string temporary = environment("TMPDIR");
  if (!is_folder(temporary) || is_on_network(temporary)) temporary = "/tmp";
  std::string folder = fmt::format("{}/ck_jit-{}", real_path(temporary), geteuid());
  if (folders == Folders::make) make_private_folder(folder);
  struct stat status{};
  const bool exists = lstat(folder.c_str(), &status) == 0;
  if (!exists && folders == Folders::leave) return folder;
  if (!exists || !S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
      (status.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
    reject("the cache folder {} is a link, another user's, or open to others", folder);
  }
  return folder;
}

std::string users_folder(Folders folders) {
  const std::string home = cache_home();
  if (home.empty()) reject("there is no cache folder, as neither HOME nor XDG_CACHE_HOME is set");
  std::string folder = home + "/ck_jit";
  // A HOME that is missing, as on some compute nodes, is not ours to make.
  const bool named = home == environment("XDG_CACHE_HOME");
  if (!named && !is_folder(folder_of(home)))
    reject("the cache folder {} cannot be made, as HOME does not exist", folder);
  if (folders == Folders::leave) return folder;
  std::error_code ignored;
  if (named) std::filesystem::create_directories(folder_of(home), ignored);
  make_private_folder(home);
  make_private_folder(folder);
  return folder;
}

}  // namespace

std::string nearest_folder(std::string path) {
  while (!is_folder(path) && path != folder_of(path)) path = folder_of(path);
  return path;
}

std::string cache_file_at(const std::string& path) {
  return (!path.empty() && path.back() == '/') || is_folder(path) ? file_in(path) : path;
}

std::string lasting_cache_path(const Options& options, Folders folders) {
  if (options.cache == "off") reject("the writable cache is turned off");
  return options.cache.empty() ? file_in(users_folder(folders)) : cache_file_at(options.cache);
}

std::string network_cache_path(const Options& options) {
  const std::string home = cache_home(), folder = home + "/ck_jit";
  const bool shared =
      options.cache.empty() && !home.empty() && is_on_network(nearest_folder(folder));
  return shared ? file_in(folder) : "";
}

std::string writable_cache_path(const Options& options, Folders folders) {
  if (network_cache_path(options).empty()) return lasting_cache_path(options, folders);
  return file_in(node_local_folder(folders));
}

std::vector<std::string> system_cache_paths(const Options& options) {
  std::vector<std::string> places;
  if (options.system_cache) {
    places = *options.system_cache;
  } else if (const std::string folder = data_folder(); is_folder(folder)) {
    places = {folder};
  }
  std::vector<std::string> files;
  for (const std::string& place : places) {
    const auto found = is_folder(place) ? matching_paths(place, "/*.db") : std::vector{place};
    files.insert(files.end(), found.begin(), found.end());
  }
  return files;
}

}  // namespace ck_jit::runtime
