// SQLite's connection and statement, with failures thrown as Faults.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "cache/fault.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace ck_jit::cache {

/// Held for as long as a thread has any cache file open. Take it to fork, since a connection must
/// not cross a fork, and to close a descriptor of your own on a cache file, since that drops every
/// lock that the process's connections hold on it.
std::mutex& connection_mutex();

/// Holds connection_mutex(). One thread may nest them.
class ConnectionLock {
 public:
  ConnectionLock();
  ~ConnectionLock();
  ConnectionLock(const ConnectionLock&) = delete;
  ConnectionLock& operator=(const ConnectionLock&) = delete;
};

enum class Access {
  read,
  read_unlocked,  // for network file systems, where locks are slow or absent
  update,         // writes, if the file exists and lets us
  create,
};

struct Blob {
  std::string_view bytes;
};

class Database;

class Statement {
 public:
  /// False after the last row.
  bool next();
  std::int64_t integer(int column) const;
  /// Valid until next().
  std::string_view bytes(int column) const;
  std::string text(int column) const { return std::string(bytes(column)); }

 private:
  friend class Database;
  Statement(const Database& database, const char* sql);
  void bind(int index, std::int64_t value);
  void bind(int index, std::string_view text);
  void bind(int index, Blob blob);

  const Database& database_;
  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> handle_;
};

class Database {
 public:
  Database(std::string path, Access access, double wait_seconds);

  template <class... Values>
  Statement query(const char* sql, const Values&... values) const {
    Statement statement(*this, sql);
    [[maybe_unused]] int index = 0;
    (statement.bind(++index, values), ...);
    return statement;
  }

  /// Runs one statement, and gives the number of rows that it changed.
  template <class... Values>
  int change(const char* sql, const Values&... values) const {
    query(sql, values...).next();
    return changes();
  }

  /// The first column of the first row.
  template <class... Values>
  std::int64_t number(const char* sql, const Values&... values) const {
    Statement statement = query(sql, values...);
    return statement.next() ? statement.integer(0) : 0;
  }

  void execute(const char* script) const;
  bool is_read_only() const;
  void set_wait(double seconds) const;
  /// Cuts the file to nothing under SQLite's own lock, however damaged it is.
  void truncate() const;

 private:
  friend class Statement;
  void check(int result) const;
  int changes() const;

  std::string path_;
  double wait_seconds_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

}  // namespace ck_jit::cache
