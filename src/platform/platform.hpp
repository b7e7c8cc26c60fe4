// What the runtime needs of a GPU's driver. hip, cuda and sim implement it.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "codegen/common/launch.hpp"
#include "codegen/common/target.hpp"

namespace ck_jit::runtime {

using Stream = void*;  // the caller's hipStream_t or CUstream; null is the default stream

struct DeviceInfo {
  std::string target;  // as parse_target() takes it: "gfx90a:sramecc+:xnack-", "sim:gfx942"
  std::string model;   // "AMD Instinct MI300X"
  int compute_units = 0;
  int chiplets = 1;
  int multiprocessors =
      compute_units;  // as the driver counts them: on RDNA, pairs of compute units

  codegen::Card card() const { return {compute_units, chiplets}; }
};

/// Code loaded on one device. Destroying it unloads it.
class Module {
 public:
  virtual ~Module() = default;
  virtual void launch(int entry, const codegen::Grid& grid, const void* argument, std::size_t bytes,
                      Stream stream) const = 0;
};

/// Work that was captured from a stream.
class Graph {
 public:
  virtual ~Graph() = default;
  /// Runs it once, waits, and gives the device's time in seconds.
  virtual double replay() = 0;
};

/// Every member may be called from any thread, acts on that thread's current device, and reports
/// a failure as an Error.
class Platform {
 public:
  virtual ~Platform() = default;

  virtual std::string_view name() const = 0;
  virtual int device_count() = 0;
  virtual int current_device() = 0;
  virtual DeviceInfo describe(int device) = 0;

  virtual std::unique_ptr<Module> load(std::string code,
                                       const std::vector<std::string>& entries) = 0;
  /// Only Hopper's kernels ask for this.
  virtual codegen::TensorMap encode(const codegen::TensorView& view);

  /// Memory for the launches that this thread queues on `stream` until it returns it. No other
  /// launch that may overlap those gets it, in a graph's replays either. Null if there is none to
  /// be had. Neither call waits for the device.
  virtual void* borrow_scratch(std::size_t bytes, Stream stream) = 0;
  virtual void return_scratch(void* memory, Stream stream) noexcept = 0;

  // A launch needs none of the rest; checking, timing and tuning do.

  virtual void* allocate(std::size_t bytes) = 0;
  virtual void free(void* memory) noexcept = 0;
  /// The copies wait for the device, and return when they are done.
  virtual void copy_to_device(void* to, const void* from, std::size_t bytes) = 0;
  virtual void copy_to_host(void* to, const void* from, std::size_t bytes) = 0;
  virtual void copy_on_device(void* to, const void* from, std::size_t bytes) = 0;
  virtual void synchronize() = 0;
  /// Captures what `work` launches on the stream that it is given.
  virtual std::unique_ptr<Graph> capture(const std::function<void(Stream)>& work) = 0;
};

}  // namespace ck_jit::runtime
