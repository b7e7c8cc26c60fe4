// Memory that ends at a page which faults, so that an access past its end cannot go unnoticed.
#pragma once

#include <cstddef>

namespace ck_jit::runtime::sim {

class GuardedMemory {
 public:
  /// Its pages take no room until they are touched. There is a guard before the first one, too.
  explicit GuardedMemory(std::size_t bytes);
  ~GuardedMemory();
  GuardedMemory(const GuardedMemory&) = delete;
  GuardedMemory& operator=(const GuardedMemory&) = delete;

  unsigned char* data() const { return data_; }
  std::size_t size() const { return size_; }

 private:
  std::size_t size_, mapped_;
  unsigned char* mapping_;
  unsigned char* data_;
};

}  // namespace ck_jit::runtime::sim
