#pragma once

#include <chrono>
#include <cstddef>
#include <mutex>
#include <string>

namespace ck_jit::tools {

/// A bar on standard error, if that is a terminal. Any thread may call any member.
class Progress {
 public:
  explicit Progress(std::size_t total);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void advance();
  void draw();
  /// Prints a line above the bar.
  void say(const std::string& line);

 private:
  void erase() const;

  const std::size_t total_;
  const bool visible_;
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::mutex mutex_;
  std::size_t done_ = 0;
};

}  // namespace ck_jit::tools
