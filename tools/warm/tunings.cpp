#include "tools/warm/tunings.hpp"

#include <algorithm>

#include "src/run/choose.hpp"
#include "src/system/digest.hpp"
#include "tools/cli/report.hpp"

namespace ck_jit::tools {

Tunings::Tunings(const runtime::WarmFile& file, const std::vector<std::string>& inputs)
    : waiting_(file.tunings()) {
  for (const auto& [key, tuning] : waiting_) in_file_.insert(key);
  for (const std::string& path : inputs) {
    for (const auto& [key, tuning] : runtime::WarmFile(path).tunings()) {
      runtime::StoredTuning& held = waiting_.try_emplace(key, tuning).first->second;
      if (held.time < tuning.time) held = tuning;
    }
  }
}

std::vector<Tunings::Carried> Tunings::take(const codegen::Target& target,
                                            const codegen::Problem& problem, const Shard& shard) {
  if (waiting_.empty()) return {};
  // A device tunes for its bare processor, whatever its modes.
  const codegen::FamilyPtr family = problem.family(target.bare(), target.leading_card());
  const std::string arch = target.bare().id();
  std::vector<Carried> carried;
  for (const int bucket : family->buckets(problem)) {
    const std::string name = family->bucket_name(bucket);
    auto found = waiting_.lower_bound({arch, name, ""});
    for (; found != waiting_.end(); found = waiting_.erase(found)) {
      const auto& [its_arch, its_name, device] = found->first;
      if (its_arch != arch || its_name != name) break;
      const runtime::StoredTuning& tuning = found->second;
      const auto kernel = runtime::candidate_with(*family, bucket, tuning.variant);
      if (!kernel) {
        note("{} was tuned on {} to {}, which this release lacks. Tune it again", name, device,
             tuning.variant);
        continue;
      }
      runtime::KernelRequest request = runtime::request_for(kernel, codegen::to_text(problem));
      request.name = name;
      request.device = device;
      // Shards have files of their own, so they cannot agree on a result's place in an order.
      const auto place = static_cast<std::uint32_t>(runtime::hash_of(name));
      carried.push_back(
          {std::move(request), tuning, in_file_.count(found->first) != 0 || shard.owns(place)});
    }
  }
  return carried;
}

void Tunings::note_the_rest() const {
  const auto rest = std::count_if(waiting_.begin(), waiting_.end(), [&](const auto& result) {
    return in_file_.count(result.first) == 0;
  });
  if (rest == 0) return;
  note("left out {} for other targets or kernels; `ck-jit cache merge` copies all",
       count_of(rest, "tuning result"));
}

}  // namespace ck_jit::tools
