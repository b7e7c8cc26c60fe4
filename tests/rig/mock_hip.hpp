// A libamdhip64 with no GPU behind it. It computes nothing, but holds each call to the rules of
// the real one: the code object's target, the kernel's argument size and block size, the current
// device, stream capture, and errors that stick.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

extern "C" {
int hipSetDevice(int device);
int hipGetDevice(int* device);
int hipGetLastError();
int hipStreamBeginCapture(void* stream, int mode);
int hipStreamEndCapture(void* stream, void** graph);
int hipGraphDestroy(void* graph);
}

namespace mock_hip {

/// The devices, by number.
enum Gpu {
  mi300x,
  igpu_gfx1036,
  rx9070_gfx1201,
  mi210,
  mi250x,
  mi250x_xnack,
  mi355x,
  unheard_of,
  mi300a,
  mi308x,
  mi300x_cpx
};

struct Launch {
  std::string kernel;
  const void* module;
  int device;
  std::uint32_t elf_flags;
  void* stream;
  std::string argument;
  std::array<unsigned, 3> blocks;
  unsigned threads;
};

struct Controls {
  std::atomic<bool> fail_next_load{false};
  std::atomic<bool> out_of_memory{false};
  std::atomic<int> version{60342134};
  std::atomic<bool> keep_launches{true};  // if not, a launch costs next to nothing

  std::atomic<long> calls{0};  // but for hipGetDevice and launches
  std::atomic<long> loads{0}, unloads{0}, allocations{0}, frees{0}, stream_waits{0};
  std::atomic<std::size_t> allocated_bytes{0};
};

Controls& controls();
/// Those since the last call.
std::vector<Launch> take_launches();

}  // namespace mock_hip
