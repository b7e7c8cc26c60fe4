#include "src/service/warm_file.hpp"

#include <algorithm>

#include "cache/file.hpp"
#include "src/service/claim.hpp"
#include "src/service/entries.hpp"

namespace ck_jit::runtime {
namespace {

using cache::Access;

bool serves(const cache::Row& row, const std::optional<StoredTuning>& tuning) {
  return row.intact && is_safe_to_run(row.entry) && (!tuning || row.entry.used >= tuning->time);
}

}  // namespace

WarmFile::WarmFile(std::string path) : path_(std::move(path)) {
  const cache::File refuses_what_is_not_ours(path_, Access::update);
}

WarmFile::Held WarmFile::holds(const KernelRequest& request,
                               const std::optional<StoredTuning>& tuning) const {
  Held held = Held::no;
  const cache::File file(path_, Access::update);
  for (const cache::Row& row : file.find(key_of(request, request.target))) {
    if (serves(row, tuning))
      held = std::max(held, row.entry.pinned ? Held::pinned : Held::unpinned);
  }
  return held;
}

bool WarmFile::adopt(const KernelRequest& request,
                     const std::optional<StoredTuning>& tuning) const {
  if (const Held held = holds(request, tuning); held != Held::unpinned) return held == Held::pinned;
  cache::File file(path_, Access::update);
  bool found = false;
  // In one transaction, or an application could evict the entry before it is pinned.
  file.transact([&] {
    for (const cache::Row& row : file.find(key_of(request, request.target))) {
      if (found || !serves(row, tuning)) continue;
      file.pin(row.id);
      found = true;
    }
  });
  return found;
}

bool WarmFile::warm(const KernelRequest& request, Compiler& compiler,
                    const std::optional<StoredTuning>& tuning) const {
  const cache::Key key = key_of(request, request.target);
  if (adopt(request, tuning)) return false;
  compiler.check(request.target);  // before the claim, which creates the file
  const Claim claim(path_, key, Seconds(Options().lock_timeout), compiler);
  if (adopt(request, tuning)) return false;

  Binary binary = compiler.compile(request.target, request.source());
  if (tuning) binary.variant = tuning->variant;
  cache::Entry entry =
      entry_of(request, binary, compiler.installation(request.target.toolchain()).identity);
  entry.pinned = true;
  if (tuning) entry.used = tuning->time;
  cache::File file(path_, Access::create);
  file.transact([&] {
    for (const cache::Row& row : file.find(key)) {
      if (!row.intact || !is_safe_to_run(row.entry)) file.remove(row.id);
    }
    file.store(entry);
  });
  return true;
}

WarmFile::Tunings WarmFile::tunings() const {
  std::map<Tunings::key_type, std::vector<cache::Row>> rivals;
  for (cache::Row& row : cache::File(path_, Access::update).tunings()) {
    const cache::Key key = row.entry.key;
    rivals[{key.arch, key.name, key.device}].push_back(std::move(row));
  }
  Tunings standing;
  for (const auto& [key, rows] : rivals) {
    if (std::optional<StoredTuning> tuning = standing_tuning(rows)) standing[key] = *tuning;
  }
  return standing;
}

void WarmFile::add_problems(const std::vector<Problem>& problems) const {
  // A run that adds nothing must not write, as the file may be read-only by now.
  const std::vector<Problem> known =
      cache::File(path_, Access::update).problems(/*of_entries=*/false);
  if (std::all_of(problems.begin(), problems.end(), [&](const Problem& problem) {
        return std::binary_search(known.begin(), known.end(), problem);
      })) {
    return;
  }
  cache::File file(path_, Access::create);
  file.transact([&] {
    for (const Problem& problem : problems) file.add_problem(problem);
  });
}

std::vector<WarmFile::Problem> WarmFile::problems() const {
  return cache::File(path_, Access::update).problems();
}

}  // namespace ck_jit::runtime
