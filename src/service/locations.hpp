// Where a context's cache files are.
#pragma once

#include <string>
#include <vector>

#include "src/options.hpp"

namespace ck_jit::runtime {

/// Whether to make the default cache's folders. Whoever only looks leaves no trace.
enum class Folders { make, leave };

/// The path if it is a folder, else the first above it that exists: where it would be made.
std::string nearest_folder(std::string path);

/// The cache that a path names: itself, or the one in it if it is a folder.
std::string cache_file_at(const std::string& path);

/// The file that contexts with these options write to. Throws an Error that says why there is none.
std::string writable_cache_path(const Options& options, Folders folders = Folders::make);

/// The read-only files that they consult.
std::vector<std::string> system_cache_paths(const Options& options);

/// The user's default file, if it lies on a network file system: it is then read, but the writing
/// is done on the node. Else empty.
std::string network_cache_path(const Options& options);

/// What the tools work on: that file if there is one, as every node reads it; else the writable
/// one.
std::string lasting_cache_path(const Options& options, Folders folders = Folders::make);

}  // namespace ck_jit::runtime
