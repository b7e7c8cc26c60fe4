#include "src/platform/sim/guarded_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

#include "codegen/common/errors.hpp"

namespace ck_jit::runtime::sim {

GuardedMemory::GuardedMemory(std::size_t bytes) : size_(bytes) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t usable = (bytes + page - 1) / page * page;
  mapped_ = usable + 2 * page;
  void* mapping =
      mmap(nullptr, mapped_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  mapping_ = static_cast<unsigned char*>(mapping);
  if (mapping == MAP_FAILED || mprotect(mapping_ + page, usable, PROT_READ | PROT_WRITE) != 0) {
    if (mapping != MAP_FAILED) munmap(mapping, mapped_);
    fail(Status::out_of_memory, "sim cannot allocate {} bytes", bytes);
  }
  data_ = mapping_ + page + usable - bytes;
}

GuardedMemory::~GuardedMemory() {
#ifdef __SANITIZE_ADDRESS__
  // A fiber's outermost frames never return, and their marks would outlast the mapping.
  ASAN_UNPOISON_MEMORY_REGION(mapping_, mapped_);
#endif
  munmap(mapping_, mapped_);
}

}  // namespace ck_jit::runtime::sim
