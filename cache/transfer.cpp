#include "cache/transfer.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "cache/file.hpp"

namespace ck_jit::cache {

namespace fs = std::filesystem;

Transferred merge(const std::string& source, const std::string& destination) {
  if (std::error_code absent; fs::equivalent(source, destination, absent)) return {};
  Transferred counts;
  const File from(source, Access::update);
  File to(destination, Access::create);
  to.transact([&] {
    from.for_each([&](const Row& row) {
      if (!row.intact) return void(++counts.damaged);
      for (const Row& own : to.find(row.entry.key)) {
        if (!own.intact || own.entry.compiler != row.entry.compiler) continue;
        if (!own.entry.key.device.empty() && own.entry.used < row.entry.used) continue;
        if (row.entry.pinned) to.pin(own.id);
        return void(++counts.present);
      }
      to.store(row.entry);
      ++counts.copied;
    });
    for (const Problem& problem : from.problems()) to.add_problem(problem);
  });
  return counts;
}

Transferred export_file(const std::string& source, const std::string& destination,
                        const std::vector<std::string>& archs) {
  const auto wanted = [&](const std::string& arch) {
    return archs.empty() || std::count(archs.begin(), archs.end(), arch) > 0;
  };
  holds_cache(destination);  // throws if it is another program's
  const std::string draft = fmt::format("{}.{}-{}", destination, getpid(), now());
  Transferred counts;
  try {
    {
      const File from(source, Access::update);
      File to(draft, Access::create);
      to.transact([&] {
        from.for_each([&](const Row& row) {
          if (!row.intact) return void(++counts.damaged);
          Entry entry = row.entry;
          const bool superseded =
              !entry.key.device.empty() && from.find(entry.key).at(0).id != row.id;
          if (!wanted(entry.key.arch) || superseded) return;
          // Which problem came first is chance. The table of problems keeps them all.
          entry.problem.clear();
          entry.pinned = true;
          entry.used = 0;
          to.store(entry);
          ++counts.copied;
        });
        for (const Problem& problem : from.problems()) {
          if (wanted(problem.arch)) to.add_problem(problem);
        }
      });
    }
    fs::rename(draft, destination);
  } catch (...) {
    unlink(draft.c_str());
    throw;
  }
  return counts;
}

}  // namespace ck_jit::cache
