#include "cache/file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <filesystem>

namespace ck_jit::cache {
namespace {

constexpr std::uint32_t kApplicationId = 0x434B4A54;  // "CKJT"

// The file keeps SQLite's rollback journal, never a write-ahead log. At rest it is then one file
// that needs no write access, no shared memory and nothing that a network file system lacks.
constexpr const char* kSchema = R"(
CREATE TABLE IF NOT EXISTS entries (
  id INTEGER PRIMARY KEY,
  generator TEXT NOT NULL,
  arch TEXT NOT NULL,
  name TEXT NOT NULL,
  device TEXT NOT NULL,
  options TEXT NOT NULL,
  compiler TEXT NOT NULL,
  pinned INTEGER NOT NULL,
  used INTEGER NOT NULL,
  checksum INTEGER NOT NULL,
  problem TEXT NOT NULL,
  launch TEXT NOT NULL,
  code BLOB NOT NULL,
  UNIQUE (generator, arch, name, device, options, compiler));
CREATE INDEX IF NOT EXISTS entries_by_use ON entries (pinned, used);
CREATE TABLE IF NOT EXISTS problems (
  arch TEXT NOT NULL,
  problem TEXT NOT NULL,
  PRIMARY KEY (arch, problem)) WITHOUT ROWID;
)";

#define CK_JIT_SELECT_ROWS                                                                      \
  "SELECT id, generator, arch, name, device, options, compiler, problem, launch, pinned, used," \
  " checksum, code FROM entries "

// The index starts with the generator, so a query of any generator steps from each to the next.
#define CK_JIT_WITH_GENERATORS                                                     \
  "WITH RECURSIVE generators(digest) AS (SELECT min(generator) FROM entries UNION" \
  " SELECT (SELECT min(generator) FROM entries WHERE generator > digest) FROM generators) "

Row row_of(const Statement& s) {
  Row row;
  row.id = s.integer(0);
  row.entry = {{s.text(1), s.text(2), s.text(3), s.text(4), s.text(5)},
               s.text(6),
               s.text(7),
               s.text(8),
               "",
               s.integer(9) != 0,
               s.integer(10)};
  const std::int64_t expected = s.integer(11);
  const std::string_view packed = s.bytes(12);
  row.stored_bytes = static_cast<std::int64_t>(packed.size());
  if (checksum(row.entry, packed) != expected) return row;
  if (std::optional<std::string> code = decompress(packed)) {
    row.entry.code = *std::move(code);
    row.intact = true;
  }
  return row;
}

[[noreturn]] void fail_unavailable(const std::string& path, const std::error_code& error) {
  throw Fault(Fault::Kind::unavailable,
              fmt::format("{} cannot be used ({})", path, error.message()));
}

/// The latest used first.
std::vector<Row> rows_of(Statement statement) {
  std::vector<Row> rows;
  while (statement.next()) rows.push_back(row_of(statement));
  std::sort(rows.begin(), rows.end(), [](const Row& x, const Row& y) {
    return std::tie(x.entry.used, x.id) > std::tie(y.entry.used, y.id);
  });
  return rows;
}

[[noreturn]] void fail_misordered(const std::string& path) {
  throw Fault(Fault::Kind::damaged, path + " is damaged (its index is out of order)");
}

/// SQLite would make the file with mode 0644, whatever the umask allows.
void make_file(const std::string& path) {
  std::error_code error;
  const std::filesystem::path folder = std::filesystem::path(path).parent_path();
  if (!folder.empty()) std::filesystem::create_directories(folder, error);
  if (error) fail_unavailable(path, error);
  const int file = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, DEFFILEMODE);
  if (file < 0) fail_unavailable(path, {errno, std::generic_category()});
  close(file);
}

}  // namespace

// The header is read by hand, as SQLite may write to a file just by opening it: it rolls back a
// journal, or checkpoints a log.
bool holds_cache(const std::string& path) {
  const ConnectionLock lock;
  constexpr std::size_t kUserVersionAt = 60, kApplicationIdAt = 68;
  const auto refuse = [&](const std::string& what) {
    throw Fault(Fault::Kind::foreign, fmt::format("{} is {}, and is left untouched", path, what));
  };
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) {
    if (errno == ENOENT) return false;
    fail_unavailable(path, {errno, std::generic_category()});
  }
  if (!S_ISREG(status.st_mode)) refuse(S_ISDIR(status.st_mode) ? "a folder" : "not a plain file");

  std::array<unsigned char, kApplicationIdAt + 4> header{};
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const ssize_t size = file < 0 ? -1 : read(file, header.data(), header.size());
  const std::error_code error(errno, std::generic_category());
  if (file >= 0) close(file);
  if (size < 0) fail_unavailable(path, error);
  if (size == 0) return false;

  const auto word_at = [&](std::size_t at) {
    std::uint32_t word = 0;
    for (std::size_t i = at; i < at + 4; ++i) word = word << 8 | header.at(i);
    return word;
  };
  if (std::memcmp(header.data(), "SQLite format 3", sizeof "SQLite format 3") != 0 ||
      word_at(kApplicationIdAt) != kApplicationId) {
    refuse("not a ck_jit cache");
  }
  if (const std::uint32_t version = word_at(kUserVersionAt); version != kFormatVersion) {
    refuse(fmt::format("a cache of {} release (format {}, not {})",
                       version > kFormatVersion ? "a newer" : "another", version, kFormatVersion));
  }
  return true;
}

File::File(std::string path, Access access, double wait_seconds)
    : path_(std::move(path)), wait_seconds_(wait_seconds) {
  if (!holds_cache(path_)) {
    if (access != Access::create) return;
    make_file(path_);
  }
  database_ = std::make_unique<Database>(path_, access, wait_seconds);
  // 0 also when the file's first writer was killed, and SQLite has just rolled it back.
  const bool empty = database_->number("PRAGMA user_version") == 0;
  if (empty && access != Access::create) {
    database_.reset();
    return;
  }
  database_->execute("PRAGMA cell_size_check = ON; PRAGMA trusted_schema = OFF");
  if (!empty) return;
  transact([&] {
    database_->execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}; {}",
                                   kApplicationId, kFormatVersion, kSchema)
                           .c_str());
  });
}

std::vector<Row> File::find(const Key& key) const {
  if (!database_) return {};
  std::vector<Row> rows = rows_of(database_->query(
      CK_JIT_SELECT_ROWS
      "WHERE generator = ? AND arch = ? AND name = ? AND device = ? AND options = ?",
      key.generator, key.arch, key.name, key.device, key.options));
  for (const Row& row : rows) {
    if (row.entry.key.tied() != key.tied()) fail_misordered(path_);
  }
  return rows;
}

std::vector<Row> File::find_alike(const Key& key) const {
  if (!database_) return {};
  std::vector<Row> rows = rows_of(
      database_->query(CK_JIT_WITH_GENERATORS CK_JIT_SELECT_ROWS
                       "WHERE generator IN generators AND arch = ? AND name = ? AND device = ?",
                       key.arch, key.name, key.device));
  for (const Row& row : rows) {
    const Key& own = row.entry.key;
    if (own.arch != key.arch || own.name != key.name || own.device != key.device)
      fail_misordered(path_);
  }
  return rows;
}

std::set<std::string> File::names_between(const Key& first, const std::string& last) const {
  if (!database_) return {};
  std::set<std::string> names;
  Statement statement = database_->query(
      CK_JIT_WITH_GENERATORS
      "SELECT name FROM entries"
      " WHERE generator IN generators AND arch = ? AND name BETWEEN ? AND ? AND device = ?",
      first.arch, first.name, last, first.device);
  while (statement.next()) names.insert(statement.text(0));
  return names;
}

std::vector<Row> File::tunings() const {
  if (!database_) return {};
  return rows_of(database_->query(CK_JIT_SELECT_ROWS "WHERE pinned = 1 AND device <> ''"));
}

void File::for_each(const std::function<void(const Row&)>& visit) const {
  if (!database_) return;
  Statement statement = database_->query(
      CK_JIT_SELECT_ROWS "ORDER BY generator, arch, name, device, options, compiler");
  while (statement.next()) visit(row_of(statement));
}

std::vector<Problem> File::problems(bool of_entries) const {
  if (!database_) return {};
  std::vector<Problem> problems;
  Statement statement = database_->query(
      "SELECT arch, problem FROM problems UNION "
      "SELECT arch, problem FROM entries WHERE ? AND problem <> '' ORDER BY 1, 2",
      std::int64_t{of_entries});
  while (statement.next()) problems.push_back({statement.text(0), statement.text(1)});
  return problems;
}

bool File::is_stale(std::string_view generator, std::string_view current) const {
  return database_ && database_->number(
                          "SELECT NOT EXISTS (SELECT 1 FROM entries WHERE generator = ?)"
                          " AND EXISTS (SELECT 1 FROM entries WHERE pinned = 1 AND device = ''"
                          " AND instr(?, generator) = 0)",
                          generator, current) != 0;
}

std::uint64_t File::bytes() const {
  if (!database_) return 0;
  return (database_->number("PRAGMA page_count") - database_->number("PRAGMA freelist_count")) *
         database_->number("PRAGMA page_size");
}

std::vector<std::string> File::check_structure() const {
  if (!database_) return {};
  std::vector<std::string> complaints;
  for (Statement statement = database_->query("PRAGMA integrity_check"); statement.next();) {
    if (statement.bytes(0) != "ok") complaints.push_back(statement.text(0));
  }
  return complaints;
}

void File::hold_still() const {
  if (database_) database_->execute("BEGIN");
}

void File::transact(const std::function<void()>& changes, bool commit) {
  if (!database_) return;
  // Closing the connection rolls back whatever an exception leaves open.
  database_->execute("PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE");
  changes();
  database_->execute(commit ? "COMMIT" : "ROLLBACK");
}

std::int64_t File::store(const Entry& entry) {
  const std::string packed = compress(entry.code);
  const Key& key = entry.key;
  database_->change(
      "REPLACE INTO entries (generator, arch, name, device, options, compiler, pinned, used,"
      " checksum, problem, launch, code) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7 OR EXISTS ("
      "  SELECT 1 FROM entries WHERE generator = ?1 AND arch = ?2 AND name = ?3 AND device = ?4"
      "  AND options = ?5 AND compiler = ?6 AND +pinned), ?8, ?9, ?10, ?11, ?12)",
      key.generator, key.arch, key.name, key.device, key.options, entry.compiler,
      std::int64_t{entry.pinned}, entry.used, checksum(entry, packed), entry.problem, entry.launch,
      Blob{packed});
  return database_->number("SELECT last_insert_rowid()");
}

void File::add_problem(const Problem& problem) {
  database_->change("INSERT OR IGNORE INTO problems VALUES (?, ?)", problem.arch, problem.text);
}

void File::remove_problems(const std::string& arch) {
  database_->change("DELETE FROM problems WHERE arch = ?", arch);
}

void File::remove(std::int64_t id) { database_->change("DELETE FROM entries WHERE id = ?", id); }

void File::pin(std::int64_t id) {
  database_->change("UPDATE entries SET pinned = 1 WHERE id = ?", id);
}

void File::touch(std::int64_t id) noexcept {
  database_->set_wait(0);
  try {
    database_->execute("PRAGMA synchronous = NORMAL");
    database_->change("UPDATE entries SET used = ? WHERE id = ?", now(), id);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the entry just looks older
  }
  database_->set_wait(wait_seconds_);
}

int File::evict(std::uint64_t limit, std::int64_t spared) {
  int evicted = 0;
  while (bytes() > limit &&
         database_->change("DELETE FROM entries WHERE id = (SELECT id FROM entries"
                           " WHERE pinned = 0 AND id <> ? ORDER BY used LIMIT 1)",
                           spared) > 0) {
    ++evicted;
  }
  return evicted;
}

void File::shrink() {
  if (database_ && database_->number("PRAGMA freelist_count") > 0) database_->execute("VACUUM");
}

void File::rebuild(const std::string& path, double wait_seconds) {
  const ConnectionLock lock;
  if (!holds_cache(path)) return;
  std::vector<Entry> entries;
  std::vector<Problem> problems;
  {
    const Database damaged(path, Access::update, wait_seconds);
    const auto salvage = [&](const char* sql, const std::function<void(const Statement&)>& keep) {
      try {
        damaged.execute("PRAGMA writable_schema = ON");  // lets SQLite read a file that was cut
        for (Statement statement = damaged.query(sql); statement.next();) keep(statement);
      } catch (const Fault& fault) {
        if (fault.kind() != Fault::Kind::damaged) throw;
      }
    };
    const auto keep_entry = [&](const Statement& statement) {
      if (Row row = row_of(statement); row.intact) entries.push_back(std::move(row.entry));
    };
    // From both ends, to get round the damage.
    salvage(CK_JIT_SELECT_ROWS "WHERE +pinned ORDER BY id", keep_entry);
    salvage(CK_JIT_SELECT_ROWS "WHERE +pinned ORDER BY id DESC", keep_entry);
    salvage("SELECT arch, problem FROM problems",
            [&](const Statement& s) { problems.push_back({s.text(0), s.text(1)}); });
    damaged.truncate();
  }
  File fresh(path, Access::create, wait_seconds);
  fresh.transact([&] {
    for (const Entry& entry : entries) fresh.store(entry);
    for (const Problem& problem : problems) fresh.add_problem(problem);
  });
}

std::int64_t now() {
  const auto time = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::microseconds>(time).count();
}

}  // namespace ck_jit::cache
