// From a request to loaded code, for any operation: memory, then files, then the compiler.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "src/compiler/compiler.hpp"
#include "src/service/device.hpp"
#include "src/service/layers.hpp"
#include "src/service/monitor.hpp"
#include "src/service/request.hpp"
#include "src/service/work_queue.hpp"

namespace ck_jit::runtime {

/// What a context knows of one kernel. Like devices share it.
class Kernel {
 public:
  Kernel(KernelRequest request, const Device& device)
      : request_(std::move(request)), targets_(device.targets) {}

  /// Missed, with no code in sight yet: callers may go to their fallback without asking again.
  bool is_absent() const {
    return absent_in_.load(std::memory_order_relaxed) == process_generation();
  }

 private:
  friend class KernelService;

  const KernelRequest request_;
  const std::vector<codegen::Target>& targets_;
  std::atomic<unsigned> absent_in_{0};
  // Under the StateLock:
  Turn turn_;
  std::shared_ptr<const Binary> binary_;
  bool compiled_here_ = false, missed_ = false;
  std::vector<std::uint64_t> rejected_;  // hashes of cached code that did not load
  std::vector<const Module*> modules_;
  std::optional<Error> failure_;
  Clock::time_point retry_at_;
};

/// How many compiles to run at once while the caller waits for them.
int foreground_compilers(int most = 4);

class KernelService {
 public:
  explicit KernelService(Options options);
  ~KernelService();

  const Options& options() const { return options_; }
  Monitor& monitor() { return monitor_; }
  Compiler& compiler() { return compiler_; }

  /// The record of this kernel, which lives as long as the service. Reads no file.
  Kernel& kernel(const Device& device, const KernelRequest& request);

  /// Follows `on_miss`: null if that is background or generic and the kernel is not at hand.
  /// `device` is the current one.
  const Module* load(Kernel& kernel, Device& device, OnMiss on_miss);
  /// Brings the code into memory in the background, and compiles it if the options allow.
  void prefetch(Kernel& kernel);
  /// If on_miss says to wait for compiles, has those of these kernels done side by side.
  void compile_missing(const std::set<Kernel*>& kernels);
  /// The same with no wait, for a kernel that a call is about to need.
  void compile_ahead(Kernel& kernel);
  void wait() { ahead_.wait(), queue_.wait(); }

  /// A tuning result: what the operation noted with it, and its loaded code.
  struct Tuned {
    std::string variant;
    const Module* module;
  };
  /// Of one family's keys, the names of those that have a result. It opens each file once.
  std::set<std::string> tuned_among(const Device& device, const std::vector<TuningKey>& keys);
  std::optional<Tuned> find_tuned(Device& device, const TuningKey& key);
  /// The result that stands, even if its code no longer serves.
  std::optional<StoredTuning> stored_tuning(const Device& device, const TuningKey& key);
  /// Compiles such a result anew from `source`, as far as on_miss allows. Empty if its code is not
  /// at hand now, which is no miss: the untuned kernel serves.
  std::optional<Tuned> renew_tuned(Device& device, const TuningKey& key, const StoredTuning& tuning,
                                   std::function<codegen::Source()> source);
  /// False if it lasts only as long as this context.
  bool store_tuned(Device& device, const TuningKey& key, const std::string& problem, Binary binary);

  /// Compiles, and counts it. Stores nothing.
  Binary compile(const KernelRequest& request);

 private:
  using Code = std::shared_ptr<const Binary>;
  Kernel& tuned_kernel(const Device& device, const TuningKey& key);
  Code fetch(Kernel& kernel);
  Code fetch_or_compile(Kernel& kernel);
  Code compile_once(Kernel& kernel);
  Code keep(Kernel& kernel, Binary binary, bool compiled_here);
  void count_miss(Kernel& kernel);
  void handle_miss(Kernel& kernel, OnMiss on_miss);
  /// Null if cached code does not load, which makes it a miss.
  const Module* try_load(Kernel& kernel, Device& device, const Code& code);

  const Options options_;
  Monitor monitor_;
  Compiler compiler_;
  Layers layers_;
  std::map<std::string, Kernel> kernels_;  // under the StateLock
  WorkQueue queue_, ahead_;                // last, as their jobs use all the rest
};

}  // namespace ck_jit::runtime
