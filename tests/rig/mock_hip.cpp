#include "tests/rig/mock_hip.hpp"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <list>
#include <mutex>
#include <utility>

#include "tests/rig/mock_code_object.hpp"

namespace mock_hip {
namespace {

constexpr int kInvalidValue = 1, kOutOfMemory = 2, kInvalidConfiguration = 9, kInvalidDevice = 101,
              kNoBinaryForGpu = 209, kNotFound = 500, kLaunchFailure = 719,
              kCaptureUnsupported = 900;

struct Card {
  const char *name, *target;
  int compute_units;
  std::uint32_t machine;  // as the ELF header has it
  int chiplets = 1;
};
constexpr std::array<Card, 11> kCards = {{
    {"AMD Instinct MI300X", "gfx942:sramecc+:xnack-", 304, 0x4c, 8},
    {"AMD Radeon Graphics", "gfx1036", 1, 0x45},
    {"AMD Radeon RX 9070 XT", "gfx1201", 32, 0x4e},
    {"AMD Instinct MI210", "gfx90a:sramecc+:xnack-", 104, 0x3f},
    {"AMD Instinct MI250X", "gfx90a:sramecc+:xnack-", 110, 0x3f},
    {"AMD Instinct MI250X", "gfx90a:sramecc+:xnack+", 110, 0x3f},
    {"AMD Instinct MI355X", "gfx950:sramecc+:xnack-", 256, 0x4f, 8},
    {"AMD Instinct MI9999", "gfx9999", 64, 0},
    {"AMD Instinct MI300A", "gfx942:sramecc+:xnack+", 228, 0x4c, 6},
    {"AMD Instinct MI308X", "gfx942:sramecc+:xnack-", 80, 0x4c, 4},
    {"AMD Instinct MI300X", "gfx942:sramecc+:xnack-", 38, 0x4c},
}};

struct Module;
struct Function {
  const Module* module;
  std::string name;
  KernelLimits limits;
};
struct Module {
  const void* image;
  int device;
  std::list<Function> functions = {};
};

thread_local int current = 0, last_error = 0;
thread_local bool capturing = false;
thread_local void* captured_stream = nullptr;
thread_local unsigned long long capture_id = 0;
thread_local int capture_mode = 0;
std::atomic<unsigned long long> captures{0};
std::atomic<bool> torn_down{false};

struct Runtime {
  ~Runtime() { torn_down = true; }
  std::mutex mutex;
  std::vector<Launch> launches;
} runtime;

/// Where the real one crashes.
void insist(bool condition, const char* rule) {
  if (condition) return;
  std::fprintf(stderr, "mock HIP: %s\n", rule);
  std::abort();
}

int finish(int result) {
  insist(!torn_down, "called after its static destructors");
  ++controls().calls;
  if (result != 0) last_error = result;
  return result;
}

int unless_capturing() { return finish(capturing ? kCaptureUnsupported : 0); }

int describe(void* properties, int device, std::size_t arch_offset) {
  const Card& card = kCards.at(device);
  std::memcpy(properties, card.name, std::strlen(card.name) + 1);
  std::memcpy(static_cast<char*>(properties) + arch_offset, card.target,
              std::strlen(card.target) + 1);
  return finish(0);
}

int allocate(void** memory, std::size_t bytes) {
  if (controls().out_of_memory) return finish(kOutOfMemory);
  ++controls().allocations;
  controls().allocated_bytes += bytes;
  *memory = std::aligned_alloc(256, (bytes + 255) / 256 * 256);
  return finish(0);
}

int release(void* memory) {
  ++controls().frees;
  std::free(memory);
  return finish(0);
}

int make_token(void** token) {
  *token = std::malloc(1);
  return finish(0);
}

int drop_token(void* token) {
  std::free(token);
  return finish(0);
}

}  // namespace

Controls& controls() {
  static Controls shared;
  return shared;
}

std::vector<Launch> take_launches() {
  const std::lock_guard lock(runtime.mutex);
  return std::exchange(runtime.launches, {});
}

}  // namespace mock_hip

using namespace mock_hip;

extern "C" {

int hipGetDeviceCount(int* count) {
  *count = kCards.size();
  return finish(0);
}
int hipSetDevice(int device) {
  if (device < 0 || device >= int{kCards.size()}) return finish(kInvalidDevice);
  current = device;
  return finish(0);
}
int hipGetDevice(int* device) {
  *device = current;
  return 0;
}
int hipGetDeviceProperties(void* properties, int device) {
  return describe(properties, device, 396);
}
int hipGetDevicePropertiesR0600(void* properties, int device) {
  return describe(properties, device, 1160);
}
int hipDeviceGetAttribute(int* value, int attribute, int device) {
  const bool counts_chiplets = attribute == 10018 && controls().version >= 70000000;
  if (attribute != 63 && !counts_chiplets) return finish(kInvalidValue);
  *value = counts_chiplets ? kCards.at(device).chiplets : kCards.at(device).compute_units;
  return finish(0);
}
int hipRuntimeGetVersion(int* version) {
  *version = controls().version;
  return finish(0);
}
const char* hipGetErrorString(int error) {
  return error == kNoBinaryForGpu ? "no kernel image is available" : "refused";
}
int hipGetLastError() { return std::exchange(last_error, 0); }

int hipModuleLoadData(void** module, const void* image) {
  const Card& card = kCards.at(current);
  if (controls().fail_next_load.exchange(false)) return finish(kNoBinaryForGpu);
  if (!runs_on(image, card.machine, std::strstr(card.target, "xnack+") != nullptr))
    return finish(kNoBinaryForGpu);
  ++controls().loads;
  *module = new Module{image, current};
  return finish(0);
}

int hipModuleGetFunction(void** function, void* handle, const char* name) {
  auto& module = *static_cast<Module*>(handle);
  insist(module.device == current, "hipModuleGetFunction with another device current");
  const auto kernels = kernels_in(module.image);
  if (kernels.count(name) == 0) return finish(kNotFound);
  *function = &module.functions.emplace_back(Function{&module, name, kernels.at(name)});
  return finish(0);
}

int hipModuleUnload(void* module) {
  ++controls().unloads;
  delete static_cast<Module*>(module);
  return unless_capturing();
}

int hipModuleLaunchKernel(void* handle, unsigned x, unsigned y, unsigned z, unsigned threads,
                          unsigned threads_y, unsigned threads_z, unsigned /*lds*/, void* stream,
                          void** parameters, void** extra) {
  const auto& function = *static_cast<const Function*>(handle);
  const auto marker = [&](int index) { return reinterpret_cast<std::uintptr_t>(extra[index]); };
  if (parameters != nullptr || marker(0) != 1 || marker(2) != 2 || marker(4) != 3)
    return finish(kInvalidValue);
  const std::size_t bytes = *static_cast<std::size_t*>(extra[3]);
  if (bytes != function.limits.argument_bytes) return finish(kInvalidValue);
  if (x == 0 || y == 0 || z == 0) return finish(kInvalidConfiguration);
  if (threads * threads_y * threads_z > function.limits.max_threads) return finish(kLaunchFailure);
  if (function.module->device != current) return finish(kInvalidDevice);
  if (!controls().keep_launches.load(std::memory_order_relaxed)) return 0;

  const void* image = function.module->image;
  insist(std::memcmp(image, "\177ELF", 4) == 0, "the image was freed while its module was loaded");
  const std::lock_guard lock(runtime.mutex);
  runtime.launches.push_back({function.name,
                              function.module,
                              current,
                              elf_flags(image),
                              stream,
                              std::string(static_cast<const char*>(extra[1]), bytes),
                              {x, y, z},
                              threads});
  return 0;
}

int hipMalloc(void** memory, std::size_t bytes) {
  return capturing && capture_mode != 2 ? unless_capturing() : allocate(memory, bytes);
}
int hipFree(void* memory) { return capturing ? unless_capturing() : release(memory); }
int hipMemcpy(void* to, const void* from, std::size_t bytes, int /*kind*/) {
  if (bytes > 0) std::memcpy(to, from, bytes);
  return unless_capturing();
}
int hipDeviceSynchronize() { return unless_capturing(); }

int hipStreamCreateWithFlags(void** stream, unsigned /*flags*/) { return make_token(stream); }
int hipStreamDestroy(void* stream) { return drop_token(stream); }
int hipStreamSynchronize(void* /*stream*/) {
  ++controls().stream_waits;
  return unless_capturing();
}
int hipThreadExchangeStreamCaptureMode(int* mode) {
  std::swap(*mode, capture_mode);
  return finish(0);
}
int hipStreamGetCaptureInfo(void* stream, int* status, unsigned long long* id) {
  *status = capturing && stream == captured_stream ? 1 : 0;
  if (*status != 0) *id = capture_id;
  return finish(0);
}
int hipStreamBeginCapture(void* stream, int /*mode*/) {
  captured_stream = stream, capture_id = captures++;
  return finish(std::exchange(capturing, true) ? kInvalidValue : 0);
}
int hipStreamEndCapture(void* /*stream*/, void** graph) {
  return std::exchange(capturing, false) ? make_token(graph) : finish(kInvalidValue);
}
int hipGraphInstantiate(void** executable, void* /*graph*/, void** /*node*/, char* /*log*/,
                        std::size_t /*size*/) {
  return make_token(executable);
}
int hipGraphLaunch(void* /*executable*/, void* /*stream*/) { return unless_capturing(); }
int hipGraphDestroy(void* graph) { return drop_token(graph); }
int hipGraphExecDestroy(void* executable) { return drop_token(executable); }
int hipEventCreate(void** event) { return make_token(event); }
int hipEventRecord(void* /*event*/, void* /*stream*/) { return finish(0); }
int hipEventSynchronize(void* /*event*/) { return unless_capturing(); }
int hipEventElapsedTime(float* milliseconds, void* /*start*/, void* /*stop*/) {
  *milliseconds = 1;
  return finish(0);
}
int hipEventDestroy(void* event) { return drop_token(event); }

// For tests in other languages.

int mock_hip_take_launches(int* last_device, void** last_stream) {
  const std::vector<Launch> launches = take_launches();
  if (!launches.empty())
    *last_device = launches.back().device, *last_stream = launches.back().stream;
  return static_cast<int>(launches.size());
}
int mock_hip_take_stream_waits() { return static_cast<int>(controls().stream_waits.exchange(0)); }

}  // extern "C"
