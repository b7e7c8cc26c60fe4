#include "src/platform/sim/sim_platform.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstring>
#include <map>
#include <mutex>

#include "codegen/common/errors.hpp"
#include "src/platform/named_card.hpp"
#include "src/platform/sim/grid_runner.hpp"
#include "src/platform/sim/guarded_memory.hpp"

namespace ck_jit::runtime {
namespace {

// While a thread captures, what it launches or frees waits here.
thread_local std::vector<std::function<void()>>* captured_launches = nullptr;
thread_local std::vector<std::shared_ptr<void>>* captured_memory = nullptr;

// The loader takes a name that it has seen for the library that it loaded by it, and descriptors
// are reused. So each load spells the path anew, with its number in binary as "/" and "./".
std::string unique_path(int descriptor) {
  static std::atomic<std::uint64_t> loads{0};
  std::string path = "/proc/self/fd/";
  for (std::uint64_t bits = ++loads; bits != 0; bits /= 2) path += bits % 2 != 0 ? "./" : "/";
  return path + std::to_string(descriptor);
}

class SimModule final : public Module {
 public:
  SimModule(const codegen::Hardware& hardware, sim::Traffic* traffic, const std::string& code,
            const std::vector<std::string>& names)
      : hardware_(hardware), traffic_(traffic), library_(open(code), dlclose) {
    for (const std::string& name : names) {
      entries_.push_back(reinterpret_cast<sim::Entry>(dlsym(library_.get(), name.c_str())));
      if (entries_.back() == nullptr) fail(Status::device_error, "sim found no kernel {}", name);
    }
  }

  void launch(int entry, const codegen::Grid& grid, const void* argument, std::size_t bytes,
              Stream /*stream*/) const override {
    if (captured_launches == nullptr) {
      return sim::run_grid(hardware_, entries_.at(entry), grid, argument, traffic_);
    }
    captured_launches->emplace_back(
        [this, entry, grid, copy = std::string(static_cast<const char*>(argument), bytes)] {
          launch(entry, grid, copy.data(), copy.size(), nullptr);
        });
  }

 private:
  static void* open(const std::string& code) {
    const int file = memfd_create("ck_jit_sim", MFD_CLOEXEC);
    const bool written = write(file, code.data(), code.size()) == static_cast<ssize_t>(code.size());
    void* library = written ? dlopen(unique_path(file).c_str(), RTLD_NOW) : nullptr;
    const std::string why = library != nullptr ? "" : written ? dlerror() : std::strerror(errno);
    close(file);
    if (library == nullptr) fail(Status::device_error, "sim cannot load a kernel: {}", why);
    return library;
  }

  codegen::Hardware hardware_;
  sim::Traffic* traffic_;
  std::unique_ptr<void, int (*)(void*)> library_;
  std::vector<sim::Entry> entries_;
};

struct SimGraph final : Graph {
  std::vector<std::function<void()>> launches;
  std::vector<std::shared_ptr<void>> memory;

  double replay() override {
    const auto start = std::chrono::steady_clock::now();
    for (const auto& launch : launches) launch();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
};

class SimPlatform final : public Platform {
 public:
  SimPlatform(NamedCard card, sim::Traffic* traffic) : card_(std::move(card)), traffic_(traffic) {}

  std::string_view name() const override { return "sim"; }
  int device_count() override { return 1; }
  int current_device() override { return 0; }
  DeviceInfo describe(int /*device*/) override { return card_.info("simulated"); }

  std::unique_ptr<Module> load(std::string code, const std::vector<std::string>& entries) override {
    return std::make_unique<SimModule>(card_.target.hardware, traffic_, code, entries);
  }

  void* borrow_scratch(std::size_t bytes, Stream /*stream*/) override {
    return std::memset(allocate(bytes), 0xff, bytes);
  }

  void return_scratch(void* memory, Stream /*stream*/) noexcept override {
    if (captured_memory == nullptr) return free(memory);
    captured_memory->emplace_back(memory, [this](void* held) { free(held); });
  }

  void* allocate(std::size_t bytes) override {
    auto memory = std::make_unique<sim::GuardedMemory>(bytes);
    const std::lock_guard lock(mutex_);
    void* data = memory->data();
    allocations_[data] = std::move(memory);
    return data;
  }

  void free(void* memory) noexcept override {
    const std::lock_guard lock(mutex_);
    allocations_.erase(memory);
  }

  void copy_to_device(void* to, const void* from, std::size_t bytes) override {
    copy_on_device(to, from, bytes);
  }
  void copy_to_host(void* to, const void* from, std::size_t bytes) override {
    copy_on_device(to, from, bytes);
  }
  void copy_on_device(void* to, const void* from, std::size_t bytes) override {
    if (bytes != 0) std::memcpy(to, from, bytes);
  }
  void synchronize() override {}

  std::unique_ptr<Graph> capture(const std::function<void(Stream)>& work) override {
    auto graph = std::make_unique<SimGraph>();
    const std::shared_ptr<void> end_capture(nullptr, [](void*) {
      captured_launches = nullptr;
      captured_memory = nullptr;
    });
    captured_launches = &graph->launches;
    captured_memory = &graph->memory;
    work(nullptr);
    return graph;
  }

 private:
  NamedCard card_;
  sim::Traffic* traffic_;
  std::mutex mutex_;
  std::map<void*, std::unique_ptr<sim::GuardedMemory>> allocations_;
};

}  // namespace

std::unique_ptr<Platform> make_sim_platform(std::string_view device, sim::Traffic* traffic) {
  NamedCard card = read_card(device);
  if (!card.target.simulated) reject("'{}' is no simulated device; write sim:gfx942", device);
  return std::make_unique<SimPlatform>(std::move(card), traffic);
}

}  // namespace ck_jit::runtime
