#include "src/service/claim.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <filesystem>
#include <thread>

#include "cache/database.hpp"
#include "src/system/digest.hpp"
#include "src/system/paths.hpp"

namespace ck_jit::runtime {
namespace {

constexpr off_t kFirstByte = off_t{1} << 61;
constexpr std::chrono::milliseconds kRetry{5};

/// Open-file locks belong to the descriptor, so they keep threads apart as well as processes.
int set_lock(const Descriptor& file, short type, off_t start, off_t length) {
  struct flock range{};
  range.l_type = type;
  range.l_whence = SEEK_SET;
  range.l_start = start;
  range.l_len = length;
  return fcntl(file.get(), F_OFD_SETLK, &range) == 0 ? 0 : errno;
}

}  // namespace

Claim::Claim(const std::string& path, const cache::Key& key, Seconds patience,
             const Compiler& compiler) {
  if (path.empty()) return;
  std::error_code ignored;
  std::filesystem::create_directories(folder_of(path), ignored);
  file_ = Descriptor([&] { return open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, DEFFILEMODE); });

  const std::uint64_t hash = hash_of(join({key.generator, key.arch, key.name, key.options}, "\n"));
  const off_t byte = kFirstByte + static_cast<off_t>(hash % kFirstByte);
  const auto start = Clock::now();
  while (file_ && !compiler.cancelled() && !timed_out_) {
    const int error = set_lock(file_, F_WRLCK, byte, 1);
    if (error != EAGAIN && error != EACCES) return;
    std::this_thread::sleep_for(kRetry);
    timed_out_ = Clock::now() - start > patience;
  }
}

Claim::~Claim() {
  if (!file_) return;
  set_lock(file_, F_UNLCK, 0, 0);
  const cache::ConnectionLock no_other_thread_has_it_open;
  file_ = Descriptor();
}

}  // namespace ck_jit::runtime
