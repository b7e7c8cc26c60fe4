#include "src/service/warm_file.hpp"

#include <algorithm>

#include "cache/file.hpp"
#include "src/service/claim.hpp"
#include "src/service/entries.hpp"

namespace ck_jit::runtime {

using cache::Access;

WarmFile::WarmFile(std::string path) : path_(std::move(path)) {
  const cache::File refuses_what_is_not_ours(path_, Access::update);
}

bool WarmFile::contains(const KernelRequest& request) const {
  const auto rows = cache::File(path_, Access::update).find(key_of(request, request.target));
  return std::any_of(rows.begin(), rows.end(), [](const cache::Row& row) { return row.intact; });
}

bool WarmFile::adopt(const cache::Key& key) const {
  cache::File file(path_, Access::update);
  bool found = false;
  for (const cache::Row& row : file.find(key)) {
    if (!row.intact)
      file.remove(row.id);
    else if (!row.entry.pinned)
      file.pin(row.id);
    found = found || row.intact;
  }
  return found;
}

bool WarmFile::warm(const KernelRequest& request, Compiler& compiler) const {
  const cache::Key key = key_of(request, request.target);
  if (adopt(key)) return false;
  compiler.check(request.target);  // before the claim, which creates the file
  const Claim claim(path_, key, Seconds(Options().lock_timeout), compiler);
  if (adopt(key)) return false;

  const Binary binary = compiler.compile(request.target, request.source());
  cache::Entry entry =
      entry_of(request, binary, compiler.installation(request.target.toolchain()).identity);
  entry.pinned = true;
  cache::File file(path_, Access::create);
  file.transact([&] { file.store(entry); });
  return true;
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
