#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ck_jit::runtime {

std::string folder_of(const std::string& path);
/// With links resolved; `path` itself if it does not exist.
std::string real_path(const std::string& path);
bool is_file(const std::string& path);
bool is_folder(const std::string& path);

/// The paths that start with `prefix`, taken as it is, and go on like the shell pattern `rest`.
/// The highest version comes first.
std::vector<std::string> matching_paths(const std::string& prefix, std::string_view rest);

/// The parts of a list such as PATH, less the empty ones.
std::vector<std::string> split_paths(std::string_view list);
std::string join(const std::vector<std::string>& parts, std::string_view separator);

/// The library `stem`.so in a folder, with the highest major version or none. Empty if absent.
std::string library_in(const std::string& folder, std::string_view stem);
/// Where this system's packages put libraries.
std::vector<std::string> distribution_library_folders();

bool is_on_network(const std::string& path);

/// The text of errno.
std::string last_system_error();

}  // namespace ck_jit::runtime
