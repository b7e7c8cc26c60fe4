#include "src/service/locations.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "cache/file.hpp"
#include "codegen/errors.hpp"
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
std::string node_local_folder() {
  std::string temporary = environment("TMPDIR");
  if (!is_folder(temporary) || is_on_network(temporary)) temporary = "/tmp";
  std::string folder = fmt::format("{}/ck_jit-{}", real_path(temporary), geteuid());
  make_private_folder(folder);
  struct stat status{};
  if (lstat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) ||
      status.st_uid != geteuid() || (status.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
    reject("the cache folder {} is a link, another user's, or open to others", folder);
  }
  return folder;
}

}  // namespace

std::string writable_cache_path(const Options& options) {
  if (options.cache == "off") reject("the writable cache is turned off");
  if (!options.cache.empty()) {
    const bool folder = options.cache.back() == '/' || is_folder(options.cache);
    return folder ? file_in(options.cache) : options.cache;
  }
  const std::string home = cache_home();
  if (home.empty()) reject("there is no cache folder, as neither HOME nor XDG_CACHE_HOME is set");
  // A HOME that is missing, as on some compute nodes, is not ours to make.
  std::error_code ignored;
  if (home == environment("XDG_CACHE_HOME"))
    std::filesystem::create_directories(folder_of(home), ignored);
  make_private_folder(home);
  const std::string folder = home + "/ck_jit";
  make_private_folder(folder);
  return file_in(is_on_network(folder) ? node_local_folder() : folder);
}

std::string network_cache_path(const Options& options) {
  const std::string folder = cache_home() + "/ck_jit";
  return options.cache.empty() && is_on_network(folder) ? file_in(folder) : "";
}

std::string lasting_cache_path(const Options& options) {
  const std::string writable = writable_cache_path(options), shared = network_cache_path(options);
  return shared.empty() ? writable : shared;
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
