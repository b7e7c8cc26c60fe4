#include "src/service/layers.hpp"

#include <algorithm>

#include "src/service/entries.hpp"
#include "src/service/locations.hpp"
#include "src/system/digest.hpp"
#include "src/system/paths.hpp"

namespace ck_jit::runtime {
namespace {

using cache::Access;
using cache::Fault;

constexpr std::chrono::seconds kRest{30};  // of a file that kept us waiting, or is not ours
constexpr std::int64_t kHour = 3'600'000'000;
constexpr const char* kRemedy = "Kernels are kept in memory; CK_JIT_CACHE can name another file";

/// A hit should not cost a write. The exact order of use matters only as eviction draws near.
bool is_worth_touching(const cache::Row& row, const cache::File& file, std::uint64_t limit) {
  return !row.entry.pinned && (row.entry.used < cache::now() - kHour || file.bytes() > limit / 2);
}

/// A problem may be tuned again while its earlier winner is being compiled anew.
bool is_outdated(const cache::Entry& entry, const cache::File& file) {
  if (!entry.key.is_tuning()) return false;
  const std::vector<cache::Row> rows = file.find(entry.key);
  return std::any_of(rows.begin(), rows.end(), [&](const cache::Row& row) {
    return row.intact && row.entry.used > entry.used;
  });
}

}  // namespace

Layers::Stack Layers::locate() {
  Stack found;
  for (const std::string& path : system_cache_paths(options_)) {
    if (!is_file(path))
      monitor_.warn(path, path + " is named in CK_JIT_SYSTEM_CACHE, but there is no such file");
    found.read_only.push_back(
        {path, is_on_network(path) ? Access::read_unlocked : Access::read, true});
  }
  if (options_.cache == "off") return found;
  if (const std::string path = network_cache_path(options_); !path.empty()) {
    found.read_only.push_back({path, Access::read_unlocked, false});
  }
  try {
    found.writable = {writable_cache_path(options_), Access::update, false};
  } catch (const Error& error) {
    found.why_unwritable = error.what();
  }
  return found;
}

Layers::Stack& Layers::stack() {
  if (const StateLock lock; stack_) return *stack_;
  Stack found = locate();
  const StateLock lock;
  if (!stack_) stack_ = std::move(found);
  return *stack_;
}

bool Layers::attempt(Layer& layer, Access access, const std::function<void(cache::File&)>& work) {
  std::optional<Fault> fault;
  {
    // Taken first, so that the threads in line behind a timeout see the rest that it earns.
    const cache::ConnectionLock connection;
    if (const StateLock lock; Clock::now() < layer.resting_until) return false;
    try {
      cache::File file(layer.path, access, wait_seconds());
      work(file);
      return true;
    } catch (const Fault& caught) {
      fault = caught;
    }
    if (fault->kind() == Fault::Kind::busy || fault->kind() == Fault::Kind::foreign) {
      const StateLock lock;
      layer.resting_until = Clock::now() + kRest;
    }
  }
  recover(layer, *fault);
  return false;
}

void Layers::recover(Layer& layer, const Fault& fault) {
  std::string outcome = layer.access == Access::update ? kRemedy : "It is passed over";
  if (layer.access == Access::update && fault.kind() == Fault::Kind::damaged) {
    try {
      cache::File::rebuild(layer.path, wait_seconds());
      outcome = "It has been rebuilt";
    } catch (const Fault& second) {
      monitor_.log(LogLevel::debug, "{}", second.what());
    }
  }
  monitor_.warn(layer.path, fmt::format("{}. {}", fault.what(), outcome));
}

std::optional<Binary> Layers::find_in(Layer& layer, const KernelRequest& request,
                                      const std::vector<codegen::Target>& targets,
                                      const std::vector<std::uint64_t>& rejected, Flags flags) {
  const bool writable = layer.access == Access::update;
  const auto serves = [&](const cache::Entry& entry) {
    if (!rejected.empty() && std::count(rejected.begin(), rejected.end(), hash_of(entry.code)) > 0)
      return false;
    if (!is_safe_to_run(entry)) return false;
    if (layer.any_compiler || entry.pinned) return true;
    const std::string& installed = compiler_.installation(request.target.toolchain()).identity;
    return installed.empty() || installed == entry.compiler;
  };

  std::optional<Binary> found;
  bool damaged = false, stale = false;
  attempt(layer, layer.access, [&](cache::File& file) {
    for (const codegen::Target& target : targets) {
      const cache::Key key = key_of(request, target);
      for (cache::Row& row : flags == Flags::same ? file.find(key) : file.find_alike(key)) {
        if (flags == Flags::any && (!row.entry.pinned || row.entry.key.generator != key.generator))
          continue;
        damaged = damaged || !row.intact;
        if (!row.intact && writable) file.remove(row.id);
        if (!row.intact || !serves(row.entry)) continue;
        if (writable && is_worth_touching(row, file, options_.cache_size)) file.touch(row.id);
        found = binary_of(std::move(row.entry));
        return;
      }
    }
    stale = file.is_stale(request.generator, codegen::generator_digests());
  });
  if (damaged) {
    monitor_.warn(layer.path, fmt::format("{} has a damaged entry, which is passed over: {}",
                                          layer.path, request.name));
  } else if (stale) {
    monitor_.warn(layer.path, layer.path +
                                  " is stale: another release of ck_jit warmed it. Give it to "
                                  "ck-jit-warm to warm its problems again");
  }
  if (found) {
    ++(writable ? monitor_.user_cache_hits : monitor_.system_cache_hits);
    monitor_.log(LogLevel::info, "found {} for {} in {}", request.name, request.target.id(),
                 layer.path);
  }
  return found;
}

std::vector<Layers::Layer*> Layers::order_for(const KernelRequest& request) {
  Stack& files = stack();
  std::vector<Layer*> order;
  for (Layer& layer : files.read_only) {
    // sim's kernels are programs for this CPU, which we take from nobody else.
    if (!request.target.simulated || !layer.any_compiler) order.push_back(&layer);
  }
  // The user's own tuning overrides one that was shipped.
  if (files.writable)
    order.insert(request.device.empty() ? order.end() : order.begin(), &*files.writable);
  return order;
}

bool Layers::may_compile(const codegen::Target& target) {
  return (options_.on_miss == OnMiss::compile || options_.on_miss == OnMiss::background) &&
         !compiler_.installation(target.toolchain()).files.empty();
}

std::optional<Binary> Layers::find(const KernelRequest& request,
                                   const std::vector<codegen::Target>& targets,
                                   const std::vector<std::uint64_t>& rejected) {
  const Stopwatch stopwatch(monitor_.cache_time);
  const std::vector<Layer*> order = order_for(request);
  for (Layer* layer : order) {
    if (auto found = find_in(*layer, request, targets, rejected, Flags::same)) return found;
  }
  // Flags in the environment are for the compiler. Where none will run, they must not cost a hit.
  if (may_compile(request.target)) return {};
  for (Layer* layer : order) {
    if (auto found = find_in(*layer, request, targets, rejected, Flags::any)) {
      monitor_.warn("flags", layer->path +
                                 " was warmed with other compiler flags than this environment "
                                 "sets. Its kernels are used, as none can be compiled here");
      return found;
    }
  }
  return {};
}

std::optional<StoredTuning> Layers::find_tuning(const KernelRequest& request) {
  const Stopwatch stopwatch(monitor_.cache_time);
  std::optional<StoredTuning> found;
  for (Layer* layer : order_for(request)) {
    attempt(*layer, layer->access, [&](cache::File& file) {
      found = standing_tuning(file.find_alike(key_of(request, request.target)));
    });
    if (found) break;
  }
  return found;
}

std::set<std::string> Layers::tuned_names(const KernelRequest& first, const std::string& last,
                                          const std::vector<codegen::Target>& targets) {
  const Stopwatch stopwatch(monitor_.cache_time);
  std::set<std::string> names;
  for (Layer* layer : order_for(first)) {
    attempt(*layer, layer->access, [&](cache::File& file) {
      for (const codegen::Target& target : targets)
        names.merge(file.names_between(key_of(first, target), last));
    });
  }
  return names;
}

bool Layers::store(const KernelRequest& request, const Binary& binary, std::int64_t time) {
  const Stopwatch stopwatch(monitor_.cache_time);
  Stack& files = stack();
  if (!files.why_unwritable.empty())
    monitor_.warn("cache", fmt::format("{}. {}", files.why_unwritable, kRemedy));
  if (!files.writable) return false;

  cache::Entry entry =
      entry_of(request, binary, compiler_.installation(request.target.toolchain()).identity);
  entry.used = time;
  const auto write = [&](cache::File& file) {
    file.transact([&] {
      if (!is_outdated(entry, file)) file.evict(options_.cache_size, file.store(entry));
    });
  };
  // The first attempt may find the file damaged, and rebuild it.
  return attempt(*files.writable, Access::create, write) ||
         attempt(*files.writable, Access::create, write);
}

std::string Layers::shared_path() {
  const std::optional<Layer>& writable = stack().writable;
  const StateLock lock;
  return writable && Clock::now() >= writable->resting_until ? writable->path : "";
}

}  // namespace ck_jit::runtime
