// The C API: errors and contexts.
#include "src/run/engine.hpp"

#include <array>
#include <cstdio>
#include <memory>

#include "src/run/handles.hpp"

struct ck_jit_context : ck_jit::runtime::Engine {
  using Engine::Engine;
};

namespace ck_jit::runtime {
namespace {

// Plain characters, so that it works in any destructor and with no memory left.
thread_local std::array<char, 4096> last_error;

ck_jit_status note(ck_jit_status status, const char* message) {
  std::snprintf(last_error.data(), last_error.size(), "%s", message);
  return status;
}

}  // namespace

Engine& engine_of(ck_jit_context* handle) {
  if (handle != nullptr) return *handle;
  // Never destroyed, as other static objects and threads may use it to the end.
  static std::atomic<Engine*> shared{nullptr};
  Engine* context = shared.load(std::memory_order_acquire);
  if (context != nullptr) return *context;
  auto made = std::make_unique<Engine>(Options::from_environment());
  return shared.compare_exchange_strong(context, made.get()) ? *made.release() : *context;
}

ck_jit_status status_of_exception() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return note(static_cast<ck_jit_status>(error.status()), error.what());
  } catch (const std::bad_alloc&) {
    return note(CK_JIT_OUT_OF_MEMORY, "the host is out of memory");
  } catch (const std::exception& error) {
    return note(CK_JIT_INTERNAL_ERROR, error.what());
  } catch (...) {
    return note(CK_JIT_INTERNAL_ERROR, "an unknown exception");
  }
}

void reject_null(const char* name) { reject("{} is null", name); }

}  // namespace ck_jit::runtime

using namespace ck_jit::runtime;

const char* ck_jit_version() { return CK_JIT_VERSION; }

const char* ck_jit_status_name(ck_jit_status status) {
  switch (static_cast<ck_jit::Status>(status)) {
    case ck_jit::Status::success: return "success";
    case ck_jit::Status::invalid_argument: return "invalid_argument";
    case ck_jit::Status::unknown_target: return "unknown_target";
    case ck_jit::Status::no_device: return "no_device";
    case ck_jit::Status::no_compiler: return "no_compiler";
    case ck_jit::Status::compile_failed: return "compile_failed";
    case ck_jit::Status::cache_miss: return "cache_miss";
    case ck_jit::Status::device_error: return "device_error";
    case ck_jit::Status::out_of_memory: return "out_of_memory";
    case ck_jit::Status::internal_error: return "internal_error";
  }
  return "unknown";
}

const char* ck_jit_last_error() { return last_error.data(); }

ck_jit_status ck_jit_context_create(const ck_jit_option* options, size_t count,
                                    ck_jit_context** context) {
  return guarded([&] {
    required(context, "context") = nullptr;
    Options::Settings settings;
    for (size_t i = 0; i < count; ++i) {
      const ck_jit_option& option = (&required(options, "options"))[i];
      settings.emplace_back(&required(option.name, "an option's name"),
                            &required(option.value, "an option's value"));
    }
    *context = new ck_jit_context(Options::from_environment(settings));
  });
}

void ck_jit_context_destroy(ck_jit_context* context) { delete context; }

ck_jit_status ck_jit_context_set_log_callback(ck_jit_context* context, ck_jit_log_callback callback,
                                              void* user_data) {
  return guarded([&] { engine_of(context).service.monitor().set_callback(callback, user_data); });
}

ck_jit_status ck_jit_context_get_counters(ck_jit_context* context, ck_jit_counters* counters) {
  return guarded([&] {
    check_output(counters, "counters");
    *counters = engine_of(context).service.monitor().counters();
  });
}

ck_jit_status ck_jit_context_get_device_info(ck_jit_context* context, ck_jit_device_info* info) {
  return guarded([&] {
    check_output(info, "info");
    const Device& device = engine_of(context).current_device();
    const DeviceInfo& own = device.info;
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the names are literals
    const char* platform = device.platform.name().data();
    *info = {sizeof *info,      platform,     own.target.c_str(),
             own.model.c_str(), device.index, own.compute_units};
  });
}

ck_jit_status ck_jit_context_wait(ck_jit_context* context) {
  return guarded([&] { engine_of(context).service.wait(); });
}

ck_jit_status ck_jit_borrow_scratch(ck_jit_context* context, size_t bytes, void* stream,
                                    void** memory) {
  return guarded([&] {
    constexpr size_t kMostScratchBytes = size_t{512} << 20;
    required(memory, "memory") = nullptr;
    if (bytes == 0 || bytes > kMostScratchBytes)
      ck_jit::reject("bytes is {}; it must be from 1 to {}", bytes, kMostScratchBytes);
    *memory = engine_of(context).current_device().platform.borrow_scratch(bytes, stream);
    if (*memory == nullptr)
      ck_jit::fail(ck_jit::Status::out_of_memory, "there are no {} bytes of scratch memory", bytes);
  });
}

ck_jit_status ck_jit_return_scratch(ck_jit_context* context, void* memory, void* stream) {
  return guarded([&] {
    if (memory != nullptr)
      engine_of(context).current_device().platform.return_scratch(memory, stream);
  });
}
