#include "src/platform/hip/hip_platform.hpp"

#include <array>
#include <cstdint>
#include <limits>
#include <utility>

#include "codegen/common/errors.hpp"
#include "src/options.hpp"
#include "src/platform/hip/hip_api.hpp"
#include "src/platform/hip/scratch.hpp"
#include "src/system/rocm.hpp"
#include "src/system/shared_library.hpp"

namespace ck_jit::runtime {
namespace {

using Handle = std::unique_ptr<void, int (*)(void*)>;

class Hip : public HipApi {
 public:
  explicit Hip(const SharedLibrary& library) : HipApi() {
#define CK_JIT_REQUIRE(name) library.require("hip" #name, name);
    CK_JIT_HIP_FUNCTIONS(CK_JIT_REQUIRE)
#undef CK_JIT_REQUIRE
    library.find("hipGetDevicePropertiesR0600", GetDevicePropertiesR0600);
  }

  /// From ROCm 7 a failure sticks, and the host's next check would blame its own launch for ours.
  void check(int result, const char* action) const {
    if (result == kSuccess) return;
    GetLastError();
    fail(result == kOutOfMemory ? Status::out_of_memory : Status::device_error,
         "HIP could not {}: {} (error {})", action, GetErrorString(result), result);
  }

  template <class... Parameters, class... Arguments>
  Handle make(const char* action, int (*destroy)(void*), int (*create)(void**, Parameters...),
              Arguments... arguments) const {
    void* handle = nullptr;
    check(create(&handle, arguments...), action);
    return {handle, destroy};
  }
};

class HipModule final : public Module {
 public:
  HipModule(const Hip& hip, std::string code, const std::vector<std::string>& entries)
      : hip_(hip),
        code_(std::move(code)),
        module_(
            hip.make("load the code object", hip.ModuleUnload, hip.ModuleLoadData, code_.data())) {
    for (const std::string& entry : entries) {
      hip.check(hip.ModuleGetFunction(&functions_.emplace_back(), module_.get(), entry.c_str()),
                "find the kernel in its code object");
    }
  }

  void launch(int entry, const codegen::Grid& grid, const void* argument, std::size_t bytes,
              Stream stream) const override {
    // Some releases cut a larger grid short in silence, and none checks it under capture.
    constexpr std::uint32_t kMaxOuterBlocks = 65535;
    const auto [x, y, z] = grid.blocks;
    if (std::uint64_t{x} * grid.threads > std::numeric_limits<std::uint32_t>::max() ||
        y > kMaxOuterBlocks || z > kMaxOuterBlocks) {
      fail(Status::internal_error, "a grid of {} x {} x {} blocks is too large for HIP", x, y, z);
    }
    std::array<void*, 5> extra = {reinterpret_cast<void*>(HipApi::kArgumentBuffer),
                                  const_cast<void*>(argument),
                                  reinterpret_cast<void*>(HipApi::kArgumentSize), &bytes,
                                  reinterpret_cast<void*>(HipApi::kArgumentEnd)};
    hip_.check(hip_.ModuleLaunchKernel(functions_.at(entry), x, y, z, grid.threads, 1, 1,
                                       grid.dynamic_lds_bytes, stream, nullptr, extra.data()),
               "launch the kernel (is the stream one of the current device's?)");
  }

 private:
  const Hip& hip_;
  std::string code_;  // HIP keeps a pointer to it
  Handle module_;
  std::vector<void*> functions_;
};

class HipGraph final : public Graph {
 public:
  HipGraph(const Hip& hip, const std::function<void(Stream)>& work)
      : hip_(hip),
        stream_(hip.make("create a stream", hip.StreamDestroy, hip.StreamCreateWithFlags,
                         HipApi::kStreamNonBlocking)),
        start_(hip.make("create an event", hip.EventDestroy, hip.EventCreate)),
        stop_(hip.make("create an event", hip.EventDestroy, hip.EventCreate)),
        graph_(record(work)),
        executable_(hip.make("instantiate a graph", hip.GraphExecDestroy, hip.GraphInstantiate,
                             graph_.get(), nullptr, nullptr, std::size_t{0})) {}

  double replay() override {
    hip_.check(hip_.EventRecord(start_.get(), stream_.get()), "record an event");
    hip_.check(hip_.GraphLaunch(executable_.get(), stream_.get()), "launch a graph");
    hip_.check(hip_.EventRecord(stop_.get(), stream_.get()), "record an event");
    hip_.check(hip_.EventSynchronize(stop_.get()), "run a graph");
    float milliseconds = 0;
    hip_.check(hip_.EventElapsedTime(&milliseconds, start_.get(), stop_.get()), "time a graph");
    return milliseconds * 1e-3;
  }

 private:
  Handle record(const std::function<void(Stream)>& work) const {
    hip_.check(hip_.StreamBeginCapture(stream_.get(), HipApi::kCaptureThreadLocal),
               "begin a capture");
    void* graph = nullptr;
    try {
      work(stream_.get());
    } catch (...) {
      if (hip_.StreamEndCapture(stream_.get(), &graph) == HipApi::kSuccess)
        hip_.GraphDestroy(graph);
      else
        hip_.GetLastError();
      throw;
    }
    hip_.check(hip_.StreamEndCapture(stream_.get(), &graph), "end a capture");
    return {graph, hip_.GraphDestroy};
  }

  const Hip& hip_;
  Handle stream_, start_, stop_, graph_, executable_;
};

class HipPlatform final : public Platform {
 public:
  explicit HipPlatform(const SharedLibrary& library) : hip_(library) {
    if (int count = 0; hip_.GetDeviceCount(&count) == HipApi::kSuccess && count > 0) {
      scratch_ = std::vector<HipScratch>(count);
      return;
    }
    hip_.GetLastError();
    fail(Status::no_device, "{} sees no AMD GPU (is /dev/kfd there, and may this user open it?)",
         library.path());
  }

  std::string_view name() const override { return "hip"; }
  int device_count() override { return static_cast<int>(scratch_.size()); }

  int current_device() override {
    int device = 0;
    hip_.check(hip_.GetDevice(&device), "tell the current device");
    return device;
  }

  DeviceInfo describe(int device) override {
    alignas(std::max_align_t) std::array<char, HipApi::kPropertiesBytes> properties{};
    const bool recent = hip_.GetDevicePropertiesR0600 != nullptr;
    const auto get = recent ? hip_.GetDevicePropertiesR0600 : hip_.GetDeviceProperties;
    hip_.check(get(properties.data(), device), "describe the device");
    DeviceInfo info{&properties.at(recent ? HipApi::kArchOffsetR0600 : HipApi::kArchOffset),
                    properties.data(), 0};
    if (info.target.rfind("gfx", 0) != 0) {
      fail(Status::no_device, "HIP names no gfx target for device {} ({})", device, info.model);
    }
    count_units(device, info);
    return info;
  }

  std::unique_ptr<Module> load(std::string code, const std::vector<std::string>& entries) override {
    try {
      return std::make_unique<HipModule>(hip_, std::move(code), entries);
    } catch (const Error& error) {
      const std::string disguise = environment("HSA_OVERRIDE_GFX_VERSION");
      if (disguise.empty()) throw;
      fail(error.status(), "{}. HSA_OVERRIDE_GFX_VERSION={} hides what this GPU is", error.what(),
           disguise);
    }
  }

  void* borrow_scratch(std::size_t bytes, Stream stream) override {
    return scratch_.at(current_device()).borrow(hip_, bytes, stream);
  }
  void return_scratch(void* memory, Stream /*stream*/) noexcept override {
    for (HipScratch& scratch : scratch_) scratch.give_back(memory);
  }

  void* allocate(std::size_t bytes) override {
    return hip_.make("allocate memory", hip_.Free, hip_.Malloc, bytes).release();
  }
  void free(void* memory) noexcept override {
    if (hip_.Free(memory) != HipApi::kSuccess) hip_.GetLastError();
  }

  void copy_to_device(void* to, const void* from, std::size_t bytes) override {
    copy(to, from, bytes, HipApi::kHostToDevice);
  }
  void copy_to_host(void* to, const void* from, std::size_t bytes) override {
    copy(to, from, bytes, HipApi::kDeviceToHost);
  }
  void copy_on_device(void* to, const void* from, std::size_t bytes) override {
    copy(to, from, bytes, HipApi::kDeviceToDevice);
  }

  void synchronize() override { hip_.check(hip_.DeviceSynchronize(), "finish the device's work"); }

  std::unique_ptr<Graph> capture(const std::function<void(Stream)>& work) override {
    return std::make_unique<HipGraph>(hip_, work);
  }

 private:
  void count_units(int device, DeviceInfo& info) const {
    const codegen::Target target = codegen::parse_target(info.target);
    hip_.check(hip_.DeviceGetAttribute(&info.multiprocessors, HipApi::kMultiprocessorCount, device),
               "count the compute units");
    // On RDNA HIP counts WGPs, unless told otherwise, but our workgroups each stay on one CU.
    const std::string wgp_mode = environment("GPU_ENABLE_WGP_MODE");
    const bool in_pairs = is_rdna(target.hardware.isa) && wgp_mode != "0" && wgp_mode != "false";
    info.compute_units = info.multiprocessors * (in_pairs ? 2 : 1);

    info.chiplets = target.card_with(info.compute_units).chiplets;
    int version = 0;
    hip_.check(hip_.RuntimeGetVersion(&version), "tell its version");
    if (target.hardware.chiplets == 1 || version < HipApi::kFirstVersionWithXccs) return;
    int counted = 0;
    if (hip_.DeviceGetAttribute(&counted, HipApi::kNumberOfXccs, device) != HipApi::kSuccess)
      hip_.GetLastError();
    if (counted > 0) info.chiplets = counted;
  }

  /// hipMemcpy alone waits for no non-blocking stream, and may return before the device has the
  /// data.
  void copy(void* to, const void* from, std::size_t bytes, int kind) {
    synchronize();
    hip_.check(hip_.Memcpy(to, from, bytes, kind), "copy memory");
    synchronize();
  }

  Hip hip_;
  std::vector<HipScratch> scratch_;  // by device
};

SharedLibrary open_hip(const std::string& rocm_path) {
  const Rocm rocm = find_rocm(rocm_path);
  if (rocm.hip.empty())
    fail(Status::no_device, "HIP (libamdhip64) was not found: {}", rocm.advice());
  try {
    return {{rocm.hip}, Status::no_device};
  } catch (const Error& error) {
    const bool old_runtime =
        std::string_view(error.what()).find("libstdc++") != std::string_view::npos;
    fail(Status::no_device, "HIP did not load: {}{}", error.what(),
         old_runtime ? ". Put the libstdc++ that came with it on LD_LIBRARY_PATH" : "");
  }
}

}  // namespace

std::unique_ptr<Platform> make_hip_platform(const std::string& rocm_path) {
  return std::make_unique<HipPlatform>(open_hip(rocm_path));
}

}  // namespace ck_jit::runtime
