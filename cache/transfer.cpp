#include "cache/transfer.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <tuple>

#include "cache/file.hpp"

namespace ck_jit::cache {

namespace fs = std::filesystem;

namespace {

/// The file that a write to `path` reaches, which need not exist yet.
std::string behind_links(fs::path path) {
  while (fs::is_symlink(path)) path = path.parent_path() / fs::read_symlink(path);
  return path;
}

void copy_owner_and_mode(const std::string& from, const std::string& to) {
  struct stat status{};
  if (stat(from.c_str(), &status) != 0) return;
  // Only root may give a file away, but any member of the group may keep that.
  if (chown(to.c_str(), status.st_uid, status.st_gid) != 0)
    std::ignore = chown(to.c_str(), -1, status.st_gid);
  fs::permissions(to, static_cast<fs::perms>(status.st_mode) & fs::perms::mask);
}

/// The entries of an export, in the order of their keys. Their code stays in their files.
class Selection {
 public:
  /// Of two entries for one place, the first stays, unless the second is a later tuning result.
  void offer(const File& file, const Row& row) {
    const Entry& entry = row.entry;
    const Choice choice = {&file, entry.key, row.id, entry.used};
    const auto [place, is_new] = chosen_.try_emplace(
        {entry.key.tied(), entry.key.is_tuning() ? "" : entry.compiler}, choice);
    if (is_new || !entry.key.is_tuning()) return;
    Choice& held = place->second;
    const bool wins_tie = held.file == &file && held.id < row.id;  // as in File::find()
    if (held.used < entry.used || (held.used == entry.used && wins_tie)) held = choice;
  }

  std::int64_t count_from(const File& file) const {
    return std::count_if(chosen_.begin(), chosen_.end(),
                         [&](const auto& place) { return place.second.file == &file; });
  }

  void store_in(File& to) const {
    for (const auto& [place, choice] : chosen_) {
      for (Row& row : choice.file->find(choice.key)) {
        if (row.id != choice.id) continue;
        Entry& entry = row.entry;
        // Which problem came first is chance. The table of problems keeps them all.
        entry.problem.clear();
        entry.pinned = true;
        if (!entry.key.is_tuning()) entry.used = 0;
        to.store(entry);
      }
    }
  }

 private:
  struct Choice {
    const File* file;
    Key key;
    std::int64_t id, used;
  };
  using KeyFields = std::tuple<std::string, std::string, std::string, std::string, std::string>;
  std::map<std::pair<KeyFields, std::string>, Choice> chosen_;  // by key and compiler
};

Transferred write_export(const File& from, const std::vector<std::string>& archs,
                         const File& former, File& to) {
  const auto wanted = [&](const std::string& arch) {
    return archs.empty() || std::count(archs.begin(), archs.end(), arch) > 0;
  };
  Transferred counts;
  Selection selection;
  from.hold_still();
  from.for_each([&](const Row& row) {
    if (!row.intact) return void(++counts.damaged);
    if (wanted(row.entry.key.arch)) selection.offer(from, row);
  });
  former.for_each([&](const Row& row) {
    if (row.intact) selection.offer(former, row);
  });
  counts.copied = selection.count_from(from);
  counts.present = selection.count_from(former);

  const std::vector<Problem> known = former.problems();
  std::set<Problem> problems(known.begin(), known.end());
  for (const Problem& problem : from.problems()) {
    if (wanted(problem.arch)) problems.insert(problem);
  }
  to.transact([&] {
    selection.store_in(to);
    for (const Problem& problem : problems) to.add_problem(problem);
  });
  return counts;
}

}  // namespace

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
        if (own.entry.key.is_tuning() && own.entry.used < row.entry.used) continue;
        if (own.entry.key.is_tuning() && own.entry.launch != row.entry.launch) ++counts.overruled;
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
  File former(destination, Access::update);
  const File from(source, Access::update);
  const std::string target = behind_links(destination);
  const std::string draft = fmt::format("{}.{}-{}", target, getpid(), now());
  Transferred counts;
  const auto replace = [&] {
    {
      File to(draft, Access::create);
      copy_owner_and_mode(target, draft);
      counts = write_export(from, archs, former, to);
    }
    fs::rename(draft, target);
  };
  try {
    // The lock keeps out a writer, whose entry would go with the file that is replaced.
    if (former.is_writable())
      former.transact(replace, /*commit=*/false);
    else
      replace();
  } catch (...) {
    unlink(draft.c_str());
    throw;
  }
  return counts;
}

}  // namespace ck_jit::cache
