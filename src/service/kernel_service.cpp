#include "src/service/kernel_service.hpp"

#include <sched.h>

#include <algorithm>

#include "codegen/common/errors.hpp"
#include "src/service/claim.hpp"
#include "src/service/entries.hpp"
#include "src/service/warm_command.hpp"
#include "src/system/digest.hpp"

namespace ck_jit::runtime {
namespace {

constexpr int kBackgroundCompilers = 2;            // the host has its own work to do
constexpr int kCompilersAhead = 16;                // a whole model is about to wait for them
constexpr std::chrono::minutes kFailureMemory{1};  // it may have been for want of memory or disk

std::string record_key(const Device& device, const KernelRequest& request) {
  return device.info.target + '\n' + request.name + '\n' + request.device;
}

KernelRequest tuning_request(const Device& device, const TuningKey& key) {
  return {device.target(), key.name, nullptr, "", device.model(), std::string(key.generator)};
}

}  // namespace

int foreground_compilers(int most) {
  cpu_set_t cpus;
  return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? std::min(CPU_COUNT(&cpus), most) : most;
}

KernelService::KernelService(Options options)
    : options_(std::move(options)),
      monitor_(options_.log),
      compiler_(options_),
      layers_(options_, compiler_, monitor_),
      queue_(kBackgroundCompilers),
      ahead_(foreground_compilers(kCompilersAhead)) {}

KernelService::~KernelService() { compiler_.cancel(); }

Kernel& KernelService::kernel(const Device& device, const KernelRequest& request) {
  std::string key = record_key(device, request);
  const StateLock lock;
  return kernels_.try_emplace(std::move(key), request, device).first->second;
}

const Module* KernelService::load(Kernel& kernel, Device& device, OnMiss on_miss) {
  for (;;) {
    const Code code = on_miss == OnMiss::compile ? fetch_or_compile(kernel) : fetch(kernel);
    if (!code) {
      handle_miss(kernel, on_miss);
      return nullptr;
    }
    if (const Module* module = try_load(kernel, device, code)) return module;
  }
}

void KernelService::prefetch(Kernel& kernel) {
  queue_.add([this, &kernel] {
    const OnMiss on_miss = options_.on_miss;
    if (on_miss == OnMiss::compile || on_miss == OnMiss::background)
      fetch_or_compile(kernel);
    else if (!fetch(kernel))
      handle_miss(kernel, on_miss);
  });
}

void KernelService::compile_missing(const std::set<Kernel*>& kernels) {
  if (options_.on_miss != OnMiss::compile) return;
  WorkQueue queue(foreground_compilers());
  for (Kernel* kernel : kernels) {
    if (!fetch(*kernel)) queue.add([this, kernel] { fetch_or_compile(*kernel); });
  }
  queue.wait();
}

void KernelService::compile_ahead(Kernel& kernel) {
  if (options_.on_miss != OnMiss::compile) return;
  ahead_.add([this, &kernel] { fetch_or_compile(kernel); });
}

KernelService::Code KernelService::fetch(Kernel& kernel) {
  std::vector<std::uint64_t> rejected;
  {
    const StateLock lock;
    if (kernel.binary_) return kernel.binary_;
    rejected = kernel.rejected_;
  }
  std::optional<Binary> found = layers_.find(kernel.request_, kernel.targets_, rejected);
  return found ? keep(kernel, *std::move(found), false) : nullptr;
}

KernelService::Code KernelService::fetch_or_compile(Kernel& kernel) {
  std::optional<Turn::Taken> turn;
  {
    StateLock lock;
    while (!kernel.binary_ && kernel.turn_.is_taken(lock)) lock.wait();
    if (kernel.binary_) return kernel.binary_;
    if (kernel.failure_ && Clock::now() < kernel.retry_at_) throw Error(*kernel.failure_);
    turn.emplace(kernel.turn_, lock);
  }
  if (Code code = fetch(kernel)) return code;
  count_miss(kernel);
  try {
    return compile_once(kernel);
  } catch (const Error& error) {
    const Error failure(error.status(),
                        fmt::format("{}\n(compiling for {}: {})", error.what(),
                                    kernel.request_.target.id(), kernel.request_.problem));
    const StateLock lock;
    kernel.failure_ = failure;
    kernel.retry_at_ = Clock::now() + kFailureMemory;
    throw Error(failure);
  }
}

KernelService::Code KernelService::compile_once(Kernel& kernel) {
  const KernelRequest& request = kernel.request_;
  std::optional<Claim> claim;
  {
    const Stopwatch stopwatch(monitor_.wait_time);
    claim.emplace(layers_.shared_path(), key_of(request, request.target),
                  Seconds(options_.lock_timeout), compiler_);
  }
  if (Code code = fetch(kernel)) return code;
  if (claim->timed_out()) {
    monitor_.log(LogLevel::info, "another process seems stuck in compiling {}", request.name);
  }
  Binary binary = compile(request);
  layers_.store(request, binary);
  return keep(kernel, std::move(binary), true);
}

Binary KernelService::compile(const KernelRequest& request) {
  const Stopwatch stopwatch(monitor_.compile_time);
  try {
    Binary binary = compiler_.compile(request.target, request.source());
    ++monitor_.compiles;
    const Resources& main = binary.resources.at(0);
    monitor_.log(LogLevel::info, "compiled {} for {} in {:.2f} s ({} registers, {} spills)",
                 request.name, request.target.id(), stopwatch.seconds(), main.vector_registers,
                 main.spills);
    return binary;
  } catch (const Error&) {
    ++monitor_.failed_compiles;
    throw;
  }
}

KernelService::Code KernelService::keep(Kernel& kernel, Binary binary, bool compiled_here) {
  Code code = std::make_shared<const Binary>(std::move(binary));
  const StateLock lock;
  if (compiled_here || !kernel.binary_) {
    kernel.binary_ = std::move(code);
    kernel.compiled_here_ = compiled_here;
  }
  kernel.absent_in_ = 0;
  return kernel.binary_;
}

void KernelService::count_miss(Kernel& kernel) {
  if (locked([&] { return std::exchange(kernel.missed_, true); })) return;
  ++monitor_.misses;
  monitor_.log(LogLevel::info, "no cache has {} for {} ({})", kernel.request_.name,
               kernel.request_.target.id(), kernel.request_.problem);
}

void KernelService::handle_miss(Kernel& kernel, OnMiss on_miss) {
  count_miss(kernel);
  if (on_miss == OnMiss::fail) {
    fail(Status::cache_miss,
         "no cache has the kernel {} ({}), and CK_JIT_ON_MISS forbids compiling. To pre-warm it, "
         "run: {}",
         kernel.request_.name, kernel.request_.problem, warm_command(kernel.request_));
  }
  {
    const StateLock lock;
    if (kernel.binary_ || kernel.is_absent()) return;
    kernel.absent_in_ = process_generation();
  }
  if (on_miss != OnMiss::background) return;
  queue_.add([this, &kernel] {
    try {
      fetch_or_compile(kernel);
    } catch (const Error& error) {
      if (compiler_.cancelled()) return;
      const bool general = error.status() != Status::compile_failed;
      monitor_.warn(
          general ? "compiler" : kernel.request_.name,
          fmt::format("a compile in the background failed, so the generic kernel stays: {}",
                      error.what()));
      throw;
    }
  });
}

const Module* KernelService::try_load(Kernel& kernel, Device& device, const Code& code) {
  try {
    const Stopwatch stopwatch(monitor_.load_time);
    const Module* module = &device.load(*code);
    const StateLock lock;
    if (std::count(kernel.modules_.begin(), kernel.modules_.end(), module) == 0) {
      kernel.modules_.push_back(module);
      ++monitor_.loaded_kernels;
    }
    return module;
  } catch (const Error& error) {
    const std::uint64_t hash = hash_of(code->code);
    {
      const StateLock lock;
      if (error.status() == Status::out_of_memory ||
          (kernel.binary_ == code && kernel.compiled_here_))
        throw;
      kernel.rejected_.push_back(hash);
      if (kernel.binary_ == code) kernel.binary_.reset();
    }
    monitor_.warn("load", fmt::format("the cached kernel {} is passed over: {}",
                                      kernel.request_.name, error.what()));
    return nullptr;
  }
}

Kernel& KernelService::tuned_kernel(const Device& device, const TuningKey& key) {
  return kernel(device, tuning_request(device, key));
}

std::set<std::string> KernelService::tuned_among(const Device& device,
                                                 const std::vector<TuningKey>& keys) {
  if (keys.empty()) return {};
  const auto [first, last] = std::minmax_element(
      keys.begin(), keys.end(), [](const auto& x, const auto& y) { return x.name < y.name; });
  std::set<std::string> names =
      layers_.tuned_names(tuning_request(device, *first), last->name, device.targets);
  for (const TuningKey& key : keys) {  // a result that no file could keep is in memory
    const std::string record = record_key(device, tuning_request(device, key));
    const StateLock lock;
    const auto known = kernels_.find(record);
    if (known != kernels_.end() && known->second.binary_) names.insert(key.name);
  }
  return names;
}

std::optional<KernelService::Tuned> KernelService::find_tuned(Device& device,
                                                              const TuningKey& key) {
  Kernel& tuned = tuned_kernel(device, key);
  while (const Code code = fetch(tuned)) {
    if (const Module* module = try_load(tuned, device, code)) return Tuned{code->variant, module};
  }
  return {};
}

std::optional<StoredTuning> KernelService::stored_tuning(const Device& device,
                                                         const TuningKey& key) {
  const Kernel& tuned = tuned_kernel(device, key);
  if (std::optional<StoredTuning> found = layers_.find_tuning(tuned.request_)) return found;
  const StateLock lock;
  if (!tuned.binary_) return {};
  return StoredTuning{tuned.binary_->variant, "", 0};
}

std::optional<KernelService::Tuned> KernelService::renew_tuned(
    Device& device, const TuningKey& key, const StoredTuning& tuning,
    std::function<codegen::Source()> source) {
  Kernel& tuned = tuned_kernel(device, key);
  KernelRequest request = tuned.request_;
  request.source = std::move(source);
  request.problem = tuning.problem;
  const auto give_up = [this, name = key.name](std::string_view why) {
    monitor_.warn("tuning", fmt::format("the untuned kernel runs for {}, whose tuning result needs "
                                        "compiling anew: {}",
                                        name, why));
  };
  const auto renew = [this, &tuned, request, tuning, give_up] {
    try {
      const Claim claim(layers_.shared_path(), key_of(request, request.target),
                        Seconds(options_.lock_timeout), compiler_);
      if (fetch(tuned)) return;
      Binary binary = compile(request);
      binary.variant = tuning.variant;
      layers_.store(request, binary, tuning.time);
      keep(tuned, std::move(binary), true);
    } catch (const Error& error) {
      if (!compiler_.cancelled()) give_up(error.what());
    }
  };
  if (options_.on_miss == OnMiss::compile) {
    renew();
    return find_tuned(device, key);
  }
  if (options_.on_miss == OnMiss::background)
    queue_.add(renew);
  else
    give_up("CK_JIT_ON_MISS forbids that. Give the cache file to ck-jit-warm");
  return {};
}

bool KernelService::store_tuned(Device& device, const TuningKey& key, const std::string& problem,
                                Binary binary) {
  Kernel& tuned = tuned_kernel(device, key);
  KernelRequest request = tuned.request_;
  request.problem = problem;
  // The result that this one beat may have come from a machine whose clock is ahead.
  const std::optional<StoredTuning> beaten = layers_.find_tuning(request);
  const bool stored =
      layers_.store(request, binary, std::max(cache::now(), beaten ? beaten->time + 1 : 0));
  keep(tuned, std::move(binary), true);
  return stored;
}

}  // namespace ck_jit::runtime
