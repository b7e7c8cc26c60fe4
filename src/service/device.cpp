#include "src/service/device.hpp"

#include <optional>
#include <utility>

#include "src/system/digest.hpp"
#include "src/system/paths.hpp"

namespace ck_jit::runtime {
namespace {

/// Code that leaves a feature open runs in either mode of it.
std::vector<codegen::Target> compatible_targets(const std::string& id) {
  const codegen::Target full = codegen::parse_target(id);
  const std::vector<std::string> features = split_paths(full.features);
  std::vector<codegen::Target> targets;
  if (features.size() > 1) targets.push_back(full);
  for (const std::string& feature : features) {
    targets.push_back(full);
    targets.back().features = ":" + feature;
  }
  targets.push_back(full.bare());
  return targets;
}

}  // namespace

Device::Device(Platform& owner, int number)
    : platform(owner),
      index(number),
      info(owner.describe(number)),
      targets(compatible_targets(info.target)) {}

Device& Device::of(Platform& platform, int index) {
  using Devices = std::map<std::pair<Platform*, int>, std::unique_ptr<Device>>;
  static Devices* devices = nullptr;
  {
    const StateLock lock;
    if (devices == nullptr) devices = new Devices;
    if (const auto found = devices->find({&platform, index}); found != devices->end())
      return *found->second;
  }
  std::unique_ptr<Device> made(new Device(platform, index));
  const StateLock lock;
  return *devices->try_emplace({&platform, index}, std::move(made)).first->second;
}

const Module& Device::load(const Binary& binary) {
  const std::uint64_t hash = hash_of(binary.code);
  // Racing and unloading the loser will not do: an unload breaks any capture in progress.
  std::optional<Turn::Taken> turn;
  Loaded* loaded = nullptr;
  {
    StateLock lock;
    loaded = &modules_[hash];
    while (loaded->turn.is_taken(lock)) lock.wait();
    if (loaded->module) return *loaded->module;
    turn.emplace(loaded->turn, lock);
  }
  std::unique_ptr<Module> module = platform.load(binary.code, binary.entries);
  const StateLock lock;
  loaded->module = std::move(module);
  return *loaded->module;
}

}  // namespace ck_jit::runtime
