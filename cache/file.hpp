// One cache file, open for the length of one operation. docs/cache.md gives the format.
//
// No connection outlives its operation, so none crosses a fork, holds a descriptor in an idle
// process, or goes on with a file that was replaced. Opening costs about 0.1 ms.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "cache/database.hpp"
#include "cache/entry.hpp"

namespace ck_jit::cache {

inline constexpr int kFormatVersion = 1;
inline constexpr double kDefaultWait = 60;  // seconds

/// An entry as it lies in a file. If it is not intact, its code is empty and the rest may be wrong.
struct Row {
  std::int64_t id = 0;
  Entry entry;
  std::int64_t stored_bytes = 0;
  bool intact = false;
};

/// False for an absent or empty file. Throws a Fault for anything but a cache of this format.
bool holds_cache(const std::string& path);

/// Every member throws a Fault. An absent or empty file is a cache with no entries.
class File {
 public:
  /// Access::create makes the file, and its folders. Anything that is not a cache of this format
  /// is refused before SQLite sees it.
  File(std::string path, Access access, double wait_seconds = kDefaultWait);

  /// The key's entries, one for each compiler, the latest used first.
  std::vector<Row> find(const Key& key) const;
  /// Likewise, but of any generator and options.
  std::vector<Row> find_alike(const Key& key) const;
  /// The names from the key's own to `last` for which find_alike() has rows.
  std::set<std::string> names_between(const Key& first, const std::string& last) const;
  /// Every tuning result, the latest first.
  std::vector<Row> tunings() const;
  /// In the order of their keys.
  void for_each(const std::function<void(const Row&)>& visit) const;
  /// Those that were added, and those that entries name. Sorted, each once.
  std::vector<Problem> problems(bool of_entries = true) const;
  /// Whether it has nothing by this generator, and was warmed by one that `current` does not list.
  bool is_stale(std::string_view generator, std::string_view current) const;
  /// The size of the file, less its free pages.
  std::uint64_t bytes() const;
  /// SQLite's complaints about its own structures.
  std::vector<std::string> check_structure() const;

  /// Makes all later reads see one state of the file, by keeping writers out until it is closed.
  void hold_still() const;
  /// False for an absent, empty or read-only file.
  bool is_writable() const { return database_ && !database_->is_read_only(); }
  /// Makes all of `changes` or none. Needs Access::create, or a file that is not empty.
  void transact(const std::function<void()>& changes, bool commit = true);
  /// Replaces the entry of that key and compiler, which stays pinned if it was.
  std::int64_t store(const Entry& entry);
  void add_problem(const Problem& problem);
  void remove_problems(const std::string& arch);
  void remove(std::int64_t id);
  void pin(std::int64_t id);
  /// Marks an entry as used now, unless that would mean waiting or failing.
  void touch(std::int64_t id) noexcept;
  /// Removes unpinned entries but `spared`, the least recently used first, until bytes() is at
  /// most `limit`. Gives their number.
  int evict(std::uint64_t limit, std::int64_t spared = 0);

  /// Gives the free pages back to the file system. Not within transact().
  void shrink();

  /// Starts a damaged file afresh, with the problems and pinned entries that can still be read.
  static void rebuild(const std::string& path, double wait_seconds = kDefaultWait);

 private:
  ConnectionLock lock_;
  std::string path_;
  double wait_seconds_;
  std::unique_ptr<Database> database_;  // absent for an empty file
};

/// The time, as Entry::used counts it.
std::int64_t now();

}  // namespace ck_jit::cache
