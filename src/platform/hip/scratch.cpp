#include "src/platform/hip/scratch.hpp"

#include <cstdint>

namespace ck_jit::runtime {
namespace {

constexpr std::size_t kLeastBytes = std::size_t{256} << 10;

/// Null if HIP has no memory. hipMalloc would end any capture in progress, but in relaxed mode.
void* allocate(const HipApi& hip, std::size_t bytes) {
  int mode = HipApi::kCaptureRelaxed;
  hip.ThreadExchangeStreamCaptureMode(&mode);
  void* memory = nullptr;
  const bool failed = hip.Malloc(&memory, bytes) != HipApi::kSuccess;
  if (failed) hip.GetLastError();
  hip.ThreadExchangeStreamCaptureMode(&mode);
  return failed ? nullptr : memory;
}

}  // namespace

bool HipScratch::Owner::operator==(const Owner& other) const {
  return stream == other.stream && thread == other.thread && captured == other.captured &&
         capture == other.capture;
}

void* HipScratch::borrow(const HipApi& hip, std::size_t bytes, Stream stream) {
  const auto handle = reinterpret_cast<std::uintptr_t>(stream);
  Owner owner;
  owner.stream = stream;
  if (handle == HipApi::kPerThreadStream) owner.thread = std::this_thread::get_id();
  if (handle > HipApi::kLegacyStream) {
    int status = HipApi::kNotCapturing;
    if (hip.StreamGetCaptureInfo(stream, &status, &owner.capture) != HipApi::kSuccess) {
      hip.GetLastError();
      return nullptr;
    }
    owner.captured = status != HipApi::kNotCapturing;
    if (!owner.captured) owner.capture = 0;
  }

  Blocks& blocks = owner.captured ? of_graphs_ : of_streams_;
  for (Block* block = blocks.first; block != nullptr; block = block->next) {
    if (block->owner == owner && block->bytes >= bytes && !block->borrowed.exchange(true)) {
      return block->memory;
    }
  }
  return add(hip, blocks, owner, bytes);
}

void* HipScratch::add(const HipApi& hip, Blocks& blocks, const Owner& owner, std::size_t bytes) {
  // With sizes that double, what an owner has outgrown is less than what it uses.
  std::size_t rounded = kLeastBytes;
  while (rounded < bytes) rounded *= 2;
  std::size_t held = blocks.bytes;
  do {
    if (rounded > kMostBytes - held) return nullptr;
  } while (!blocks.bytes.compare_exchange_weak(held, held + rounded));

  void* memory = allocate(hip, rounded);
  if (memory == nullptr) {
    blocks.bytes -= rounded;
    return nullptr;
  }
  auto* block = new Block{owner, memory, rounded, {true}, blocks.first};
  while (!blocks.first.compare_exchange_weak(block->next, block)) {
  }
  return memory;
}

void HipScratch::give_back(const void* memory) noexcept {
  for (const Blocks* blocks : {&of_streams_, &of_graphs_}) {
    for (Block* block = blocks->first; block != nullptr; block = block->next) {
      if (block->memory != memory) continue;
      block->borrowed = false;
      return;
    }
  }
}

}  // namespace ck_jit::runtime
