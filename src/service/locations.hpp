// Where a context's cache files are.
#pragma once

#include <string>
#include <vector>

#include "src/options.hpp"

namespace ck_jit::runtime {

/// The file that contexts with these options write to; its folder is made if it is the default
/// one. Throws an Error that says why there is none.
std::string writable_cache_path(const Options& options);

/// The read-only files that they consult.
std::vector<std::string> system_cache_paths(const Options& options);

/// The user's default file, if it lies on a network file system: it is then read, but the writing
/// is done on the node. Else empty.
std::string network_cache_path(const Options& options);

/// What the tools work on: that file if there is one, as every node reads it; else the writable
/// one.
std::string lasting_cache_path(const Options& options);

}  // namespace ck_jit::runtime
