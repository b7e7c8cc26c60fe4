#include "cache/database.hpp"

#include <fmt/format.h>
#include <sqlite3.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <system_error>

namespace ck_jit::cache {
namespace {

thread_local int lock_depth = 0;

Fault::Kind kind_of(int result) {
  switch (result) {
    case SQLITE_BUSY:
    case SQLITE_LOCKED: return Fault::Kind::busy;
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
    // Our statements are sound, so these too mean that the schema or an index is not.
    case SQLITE_ERROR:
    case SQLITE_CONSTRAINT:
    case SQLITE_MISMATCH:
    case SQLITE_TOOBIG: return Fault::Kind::damaged;
    default: return Fault::Kind::unavailable;
  }
}

}  // namespace

std::mutex& connection_mutex() {
  static std::mutex mutex;
  return mutex;
}

ConnectionLock::ConnectionLock() {
  if (lock_depth++ == 0) connection_mutex().lock();
}

ConnectionLock::~ConnectionLock() {
  if (--lock_depth == 0) connection_mutex().unlock();
}

Statement::Statement(const Database& database, const char* sql)
    : database_(database), handle_(nullptr, sqlite3_finalize) {
  sqlite3_stmt* prepared = nullptr;
  database.check(sqlite3_prepare_v2(database.handle_.get(), sql, -1, &prepared, nullptr));
  handle_.reset(prepared);
}

void Statement::bind(int index, std::int64_t value) {
  database_.check(sqlite3_bind_int64(handle_.get(), index, value));
}

void Statement::bind(int index, std::string_view text) {
  database_.check(sqlite3_bind_text64(handle_.get(), index, text.empty() ? "" : text.data(),
                                      text.size(), SQLITE_TRANSIENT, SQLITE_UTF8));
}

void Statement::bind(int index, Blob blob) {
  database_.check(sqlite3_bind_blob64(handle_.get(), index, blob.bytes.data(), blob.bytes.size(),
                                      SQLITE_TRANSIENT));
}

bool Statement::next() {
  const int result = sqlite3_step(handle_.get());
  if (result != SQLITE_ROW && result != SQLITE_DONE) database_.check(result);
  return result == SQLITE_ROW;
}

std::int64_t Statement::integer(int column) const {
  return sqlite3_column_int64(handle_.get(), column);
}

std::string_view Statement::bytes(int column) const {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(handle_.get(), column));
  if (data == nullptr) return {};
  return {data, static_cast<std::size_t>(sqlite3_column_bytes(handle_.get(), column))};
}

Database::Database(std::string path, Access access, double wait_seconds)
    : path_(std::move(path)), wait_seconds_(wait_seconds), handle_(nullptr, sqlite3_close) {
  int flags = access >= Access::update ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY;
  if (access == Access::create) flags |= SQLITE_OPEN_CREATE;
  // SQLite gives a meaning of its own to names such as ":memory:" and "file:x".
  const std::string name = std::filesystem::path(path_).is_absolute() ? path_ : "./" + path_;
  sqlite3* opened = nullptr;
  const int result = sqlite3_open_v2(name.c_str(), &opened, flags | SQLITE_OPEN_NOMUTEX,
                                     access == Access::read_unlocked ? "unix-none" : nullptr);
  handle_.reset(opened);
  check(result);
  set_wait(wait_seconds);
}

void Database::execute(const char* script) const {
  check(sqlite3_exec(handle_.get(), script, nullptr, nullptr, nullptr));
}

bool Database::is_read_only() const { return sqlite3_db_readonly(handle_.get(), "main") != 0; }

void Database::set_wait(double seconds) const {
  constexpr double kDay = 86400;
  sqlite3_busy_timeout(handle_.get(), static_cast<int>(std::min(seconds, kDay) * 1000));
}

void Database::truncate() const {
  sqlite3_file* file = nullptr;
  check(sqlite3_file_control(handle_.get(), "main", SQLITE_FCNTL_FILE_POINTER,
                             static_cast<void*>(&file)));
  const auto attempt = [&] {
    int result = SQLITE_OK;
    for (const int level : {SQLITE_LOCK_SHARED, SQLITE_LOCK_RESERVED, SQLITE_LOCK_EXCLUSIVE}) {
      if (result == SQLITE_OK) result = file->pMethods->xLock(file, level);
    }
    if (result == SQLITE_OK) result = file->pMethods->xTruncate(file, 0);
    file->pMethods->xUnlock(file, SQLITE_LOCK_NONE);
    return result;
  };
  int result = attempt();
  for (int waited = 0; result == SQLITE_BUSY && waited < wait_seconds_ * 1000; ++waited) {
    sqlite3_sleep(1);
    result = attempt();
  }
  check(result);
}

int Database::changes() const { return sqlite3_changes(handle_.get()); }

void Database::check(int result) const {
  constexpr int kPrimaryCode = 0xff;
  if (result == SQLITE_OK) return;
  const Fault::Kind kind = kind_of(result & kPrimaryCode);
  std::string reason = result == sqlite3_errcode(handle_.get()) ? sqlite3_errmsg(handle_.get())
                                                                : sqlite3_errstr(result);
  if (kind == Fault::Kind::damaged)
    throw Fault(kind, fmt::format("{} is damaged ({})", path_, reason));
  if (kind == Fault::Kind::busy)
    throw Fault(kind, fmt::format("{} is locked by another process", path_));
  if (const int error = sqlite3_system_errno(handle_.get()); error != 0 && error != ENOENT) {
    reason += ": " + std::generic_category().message(error);
  }
  throw Fault(kind, fmt::format("{} cannot be used ({})", path_, reason));
}

}  // namespace ck_jit::cache
