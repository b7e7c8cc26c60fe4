// Compilers work in files, and leave them behind when they die. So each helper gets a folder.
#pragma once

#include <map>
#include <string>

namespace ck_jit::runtime {

/// Temporary folders that cannot serve, each with the reason.
using UnusableFolders = std::map<std::string, std::string>;

/// Makes one in TMPDIR, /tmp or /dev/shm, preferring those with room and passing over `unusable`.
/// Empty if it cannot; `unusable` then holds them all.
std::string make_scratch_folder(UnusableFolders& unusable);

/// Why a compile in `folder` that failed with this message may have lacked room. Empty if it did
/// not.
std::string want_of_room(const std::string& folder, const std::string& message);

/// The cause and the remedy.
std::string advice_on(const UnusableFolders& unusable);

}  // namespace ck_jit::runtime
