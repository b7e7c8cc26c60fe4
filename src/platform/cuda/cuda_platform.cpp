#include "src/platform/cuda/cuda_platform.hpp"

#include <array>
#include <mutex>
#include <utility>

#include "codegen/common/errors.hpp"
#include "codegen/common/target.hpp"
#include "src/platform/cuda/driver.hpp"

namespace ck_jit::runtime {
namespace {

using cuda::Address;
using cuda::check;
using cuda::driver;
using cuda::Handle;

// What a pool keeps across a synchronisation. Mapping memory anew takes longer than most products.
constexpr std::uint64_t kPoolKeepsBytes = std::uint64_t{256} << 20;

using Owned = std::unique_ptr<void, cuda::Result (*)(Handle)>;

template <class... Parameters, class... Arguments>
Owned create(const char* action, cuda::Result (*destroy)(Handle),
             cuda::Result (*make)(Handle*, Parameters...), Arguments... arguments) {
  Handle handle = nullptr;
  check(make(&handle, arguments...), action);
  return {handle, destroy};
}

/// Lets this thread load code and make pools while some stream is being captured.
class RelaxedCapture {
 public:
  RelaxedCapture() { driver().exchange_capture_mode(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { driver().exchange_capture_mode(&mode_); }

 private:
  int mode_ = cuda::kCaptureRelaxed;
};

/// Gives the thread a context if it has none, and returns its device.
int enter_context() {
  int device = 0;
  if (driver().context_device(&device) == 0) return device;
  Handle primary = nullptr;
  check(driver().retain_primary_context(&primary, 0), "open the GPU");
  check(driver().set_context(primary), "open the GPU");
  return 0;
}

int attribute_of(int device, int attribute) {
  int value = 0;
  check(driver().device_attribute(&value, attribute, device), "query the GPU");
  return value;
}

/// A library rather than a module: its kernels run in every context of the device.
class CudaModule final : public Module {
 public:
  CudaModule(const std::string& code, const std::vector<std::string>& entries, int device,
             bool starts_early)
      : starts_early_(starts_early),
        library_(create("load a kernel", driver().unload_library, driver().load_library,
                        code.c_str(), nullptr, nullptr, 0U, nullptr, nullptr, 0U)) {
    const int shared_bytes = attribute_of(device, cuda::kDeviceSharedBytesOptIn);
    for (const std::string& entry : entries) {
      Handle kernel = nullptr;
      check(driver().library_kernel(&kernel, library_.get(), entry.c_str()), "find a kernel");
      // Loading is lazy, and a launch must not be the one to wait for it.
      Handle function = nullptr;
      check(driver().kernel_function(&function, kernel), "load a kernel");
      int static_bytes = 0;
      check(
          driver().kernel_attribute(&static_bytes, cuda::kKernelStaticSharedBytes, kernel, device),
          "query a kernel");
      check(driver().set_kernel_attribute(cuda::kKernelMaxDynamicSharedBytes,
                                          shared_bytes - static_bytes, kernel, device),
            "give a kernel its shared memory");
      kernels_.push_back(kernel);
    }
  }

  void launch(int entry, const codegen::Grid& grid, const void* argument, std::size_t /*bytes*/,
              Stream stream) const override {
    enter_context();
    std::array<cuda::LaunchAttribute, 2> attributes;
    unsigned count = 0;
    if (grid.cluster > 1)
      attributes[count++] = {cuda::kLaunchClusterDimension, {grid.cluster, 1, 1}};
    if (starts_early_) attributes[count++] = {cuda::kLaunchStartsEarly, {1}};
    const cuda::LaunchConfig config = {{grid.blocks[0], grid.blocks[1], grid.blocks[2]},
                                       {grid.threads, 1, 1},
                                       grid.dynamic_lds_bytes,
                                       stream,
                                       attributes.data(),
                                       count};
    void* arguments = const_cast<void*>(argument);
    check(driver().launch(&config, kernels_.at(entry), &arguments, nullptr), "launch a kernel");
  }

 private:
  bool starts_early_;
  Owned library_;
  std::vector<Handle> kernels_;
};

class CudaGraph final : public Graph {
 public:
  explicit CudaGraph(const std::function<void(Stream)>& work) {
    check(driver().begin_capture(stream_.get(), cuda::kCaptureRelaxed), "begin a capture");
    Handle captured = nullptr;
    try {
      work(stream_.get());
    } catch (...) {
      if (driver().end_capture(stream_.get(), &captured) == 0) driver().destroy_graph(captured);
      throw;
    }
    check(driver().end_capture(stream_.get(), &captured), "end a capture");
    const Owned graph(captured, driver().destroy_graph);
    executable_ = create("instantiate a graph", driver().destroy_executable_graph,
                         driver().instantiate_graph, captured, 0ULL);
  }

  double replay() override {
    check(driver().record_event(start_.get(), stream_.get()), "record an event");
    check(driver().launch_graph(executable_.get(), stream_.get()), "launch a graph");
    check(driver().record_event(stop_.get(), stream_.get()), "record an event");
    check(driver().wait_for_event(stop_.get()), "run a graph");
    float milliseconds = 0;
    check(driver().elapsed_milliseconds(&milliseconds, start_.get(), stop_.get()), "time a graph");
    return milliseconds * 1e-3;
  }

 private:
  static Owned event() {
    return create("create an event", driver().destroy_event, driver().create_event, 0U);
  }

  Owned stream_ = create("create a stream", driver().destroy_stream, driver().create_stream,
                         cuda::kStreamNonBlocking);
  Owned start_ = event(), stop_ = event();
  Owned executable_{nullptr, nullptr};
};

int tensor_type(const codegen::TensorView& view) {
  if (view.rounds_to_tf32) return cuda::kTensorTf32;
  if (view.element_bytes == 1) return cuda::kTensorU8;
  return view.element_bytes == 2 ? cuda::kTensorU16 : cuda::kTensorU32;
}

int swizzle_mode(int bytes) {
  switch (bytes) {
    case 32: return cuda::kSwizzle32;
    case 64: return cuda::kSwizzle64;
    case 128: return cuda::kSwizzle128;
    default: return cuda::kSwizzleNone;
  }
}

int count_devices() {
  int count = 0;
  check(driver().device_count(&count), "count the GPUs");
  return count;
}

class CudaPlatform final : public Platform {
 public:
  explicit CudaPlatform(std::string_view target) : target_(target), pools_(count_devices()) {
    if (pools_.empty()) fail(Status::no_device, "NVIDIA's driver finds no GPU");
  }

  std::string_view name() const override { return "cuda"; }
  int device_count() override { return static_cast<int>(pools_.size()); }
  int current_device() override { return enter_context(); }

  DeviceInfo describe(int device) override {
    std::array<char, 256> model = {};
    check(driver().device_name(model.data(), model.size() - 1, device), "query the GPU");
    const std::string own = fmt::format("sm_{}{}", attribute_of(device, cuda::kDeviceMajor),
                                        attribute_of(device, cuda::kDeviceMinor));
    return {target_.empty() ? own : target_, model.data(),
            attribute_of(device, cuda::kDeviceMultiprocessors)};
  }

  std::unique_ptr<Module> load(std::string code, const std::vector<std::string>& entries) override {
    const int device = enter_context();
    const RelaxedCapture relaxed;
    const bool starts_early = codegen::parse_target(describe(device).target).starts_grids_early();
    return std::make_unique<CudaModule>(code, entries, device, starts_early);
  }

  codegen::TensorMap encode(const codegen::TensorView& view) override {
    enter_context();
    constexpr std::array<std::uint32_t, 5> kEveryElement = {1, 1, 1, 1, 1};
    codegen::TensorMap map;
    if (const auto& window = view.window) {
      check(driver().encode_im2col(
                &map, tensor_type(view), view.rank, reinterpret_cast<void*>(view.address),
                view.sizes.data(), &view.byte_strides[1], window->lower.data(),
                window->upper.data(), view.box[0], view.box[1], window->steps.data(), 0,
                swizzle_mode(view.swizzle_bytes), cuda::kPromoteTo256Bytes, 0),
            "describe an image to the copy engine");
      return map;
    }
    // Fetching two cache lines at once slows rows that straddle them, by up to a fifth.
    const bool straddles = (view.address | view.byte_strides[1]) % 128 != 0;
    check(driver().encode_tiled(&map, tensor_type(view), view.rank,
                                reinterpret_cast<void*>(view.address), view.sizes.data(),
                                &view.byte_strides[1], view.box.data(), kEveryElement.data(), 0,
                                swizzle_mode(view.swizzle_bytes),
                                straddles ? cuda::kPromoteTo128Bytes : cuda::kPromoteTo256Bytes, 0),
          "describe an operand to the copy engine");
    return map;
  }

  // Destroying a CUDA stream does not wait for its work, so scratch cannot be kept by its handle.
  void* borrow_scratch(std::size_t bytes, Stream stream) override {
    Address address = 0;
    const cuda::Result result =
        driver().allocate_in_order(&address, bytes, pool_of(enter_context()), stream);
    if (result == cuda::kOutOfMemory) return nullptr;
    check(result, "allocate a workspace");
    return reinterpret_cast<void*>(address);
  }

  void return_scratch(void* memory, Stream stream) noexcept override {
    driver().free_in_order(reinterpret_cast<Address>(memory), stream);
  }

  void* allocate(std::size_t bytes) override {
    enter_context();
    Address address = 0;
    if (bytes > 0) check(driver().allocate(&address, bytes), "allocate device memory");
    return reinterpret_cast<void*>(address);
  }

  void free(void* memory) noexcept override { driver().free(reinterpret_cast<Address>(memory)); }

  void copy_to_device(void* to, const void* from, std::size_t bytes) override {
    copy_on_device(to, from, bytes);
  }
  void copy_to_host(void* to, const void* from, std::size_t bytes) override {
    copy_on_device(to, from, bytes);
  }
  // Addresses are unified, so the driver knows which side each lies on.
  void copy_on_device(void* to, const void* from, std::size_t bytes) override {
    synchronize();
    check(driver().copy(reinterpret_cast<Address>(to), reinterpret_cast<Address>(from), bytes),
          "copy memory");
    synchronize();
  }

  void synchronize() override {
    enter_context();
    check(driver().synchronize(), "finish the GPU's work");
  }

  std::unique_ptr<Graph> capture(const std::function<void(Stream)>& work) override {
    enter_context();
    return std::make_unique<CudaGraph>(work);
  }

 private:
  // Our own, so that the application's default pool keeps its settings.
  Handle pool_of(int device) {
    const std::lock_guard lock(pools_mutex_);
    Owned& pool = pools_.at(device).handle;
    if (!pool) {
      const RelaxedCapture relaxed;
      const cuda::PoolProperties properties = {
          cuda::kAllocationPinned, 0, cuda::kLocationDevice, device, {}};
      pool =
          create("create a memory pool", driver().destroy_pool, driver().create_pool, &properties);
      std::uint64_t threshold = kPoolKeepsBytes;
      check(driver().set_pool_attribute(pool.get(), cuda::kPoolReleaseThreshold, &threshold),
            "set up a memory pool");
    }
    return pool.get();
  }

  struct Pool {
    Owned handle{nullptr, nullptr};
  };

  std::string target_;  // empty: each device's own
  std::mutex pools_mutex_;
  std::vector<Pool> pools_;  // by device
};

}  // namespace

std::unique_ptr<Platform> make_cuda_platform(std::string_view device) {
  constexpr std::string_view kWithTarget = "cuda:compute_";
  if (device == "cuda") return std::make_unique<CudaPlatform>("");
  if (device.substr(0, kWithTarget.size()) != kWithTarget) {
    reject("unknown device \"{}\": use cuda, or cuda:compute_80 for an older GPU's kernels",
           device);
  }
  return std::make_unique<CudaPlatform>(device.substr(device.find(':') + 1));
}

}  // namespace ck_jit::runtime
