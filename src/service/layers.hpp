// A context's cache files: the read-only ones, then the writable one. No fault of theirs is an
// error: it gives one warning, and a miss.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cache/file.hpp"
#include "src/compiler/compiler.hpp"
#include "src/service/monitor.hpp"
#include "src/service/request.hpp"
#include "src/service/stored_tuning.hpp"

namespace ck_jit::runtime {

class Layers {
 public:
  Layers(const Options& options, Compiler& compiler, Monitor& monitor)
      : options_(options), compiler_(compiler), monitor_(monitor) {}

  /// `targets` are those whose code runs on the device, the closest first. Code whose hash is in
  /// `rejected` is passed over.
  std::optional<Binary> find(const KernelRequest& request,
                             const std::vector<codegen::Target>& targets,
                             const std::vector<std::uint64_t>& rejected);
  /// The request's tuning result, whichever release or compiler made its code.
  std::optional<StoredTuning> find_tuning(const KernelRequest& request);
  /// The names from the request's own to `last` that have a tuning result, for any of `targets`.
  std::set<std::string> tuned_names(const KernelRequest& first, const std::string& last,
                                    const std::vector<codegen::Target>& targets);
  /// False if it could not be kept.
  bool store(const KernelRequest& request, const Binary& binary, std::int64_t time = cache::now());

  /// The writable file, for claims. Empty while there is none that works.
  std::string shared_path();

 private:
  struct Layer {
    std::string path;
    cache::Access access;
    bool any_compiler;
    Clock::time_point resting_until = {};  // under the StateLock
  };
  struct Stack {
    std::vector<Layer> read_only;
    std::optional<Layer> writable;
    std::string why_unwritable;
  };

  enum class Flags { same, any };  // that the compiler was given

  Stack& stack();
  Stack locate();
  std::vector<Layer*> order_for(const KernelRequest& request);
  bool may_compile(const codegen::Target& target);
  std::optional<Binary> find_in(Layer& layer, const KernelRequest& request,
                                const std::vector<codegen::Target>& targets,
                                const std::vector<std::uint64_t>& rejected, Flags flags);
  /// Runs `work` on the layer's file. False after a fault, which it reports and tries to mend.
  bool attempt(Layer& layer, cache::Access access, const std::function<void(cache::File&)>& work);
  void recover(Layer& layer, const cache::Fault& fault);
  double wait_seconds() const { return options_.lock_timeout / 4; }

  const Options& options_;
  Compiler& compiler_;
  Monitor& monitor_;
  std::optional<Stack> stack_;  // set once, under the StateLock
};

}  // namespace ck_jit::runtime
