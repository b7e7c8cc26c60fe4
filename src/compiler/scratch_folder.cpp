#include "src/compiler/scratch_folder.hpp"

#include <fmt/format.h>
#include <sys/statvfs.h>

#include <cstdint>
#include <cstdlib>
#include <vector>

#include "src/compiler/protocol.hpp"
#include "src/options.hpp"
#include "src/system/paths.hpp"

namespace ck_jit::runtime {
namespace {

// Several times what one compile takes.
constexpr std::uint64_t kAmpleBytes = 16 << 20, kAmpleFiles = 256;

/// Empty if there is ample room.
std::string shortage_in(const std::string& folder) {
  struct statvfs disk{};
  if (statvfs(folder.c_str(), &disk) != 0) return {};
  // A total of 0 means that there is no limit.
  if (const std::uint64_t bytes = disk.f_bavail * disk.f_frsize;
      disk.f_blocks > 0 && bytes < kAmpleBytes) {
    return fmt::format("its disk is full, with {} KiB free", bytes >> 10);
  }
  if (disk.f_files > 0 && disk.f_favail < kAmpleFiles)
    return fmt::format("its disk is full, with {} inodes free", disk.f_favail);
  return {};
}

}  // namespace

std::string make_scratch_folder(UnusableFolders& unusable) {
  std::vector<std::string> parents, cramped;
  for (const std::string& name :
       {environment("TMPDIR"), std::string("/tmp"), std::string("/dev/shm")})
    (shortage_in(name).empty() ? parents : cramped).push_back(name);
  parents.insert(parents.end(), cramped.begin(), cramped.end());
  for (const std::string& name : parents) {
    const std::string parent = real_path(name);
    if (parent.empty() || unusable.count(parent) > 0) continue;
    std::string folder = fmt::format("{}/{}XXXXXX", parent, protocol::kScratchPrefix);
    if (mkdtemp(folder.data()) != nullptr) return folder;
    unusable.emplace(parent, last_system_error());
  }
  return {};
}

std::string want_of_room(const std::string& folder, const std::string& message) {
  // A quota shows only in the message. A linker that maps its output dies without a word.
  for (const char* reason : {"No space left on device", "Disk quota exceeded"}) {
    if (message.find(reason) != std::string::npos) return reason;
  }
  return shortage_in(folder);
}

std::string advice_on(const UnusableFolders& unusable) {
  std::vector<std::string> reasons;
  for (const auto& [folder, reason] : unusable)
    reasons.push_back(fmt::format("{} ({})", folder, reason));
  return fmt::format(
      "the compiler needs a temporary folder with room, and cannot use {}. Free some space, or set "
      "TMPDIR to a writable folder that has some",
      join(reasons, " or "));
}

}  // namespace ck_jit::runtime
