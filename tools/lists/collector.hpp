// Gathers what the readers find: distinct problems, foreign calls and faults.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "tools/lists/problem_list.hpp"

namespace ck_jit::tools {

inline constexpr std::size_t kMaxProblems = 200'000;
inline constexpr std::size_t kMaxLabelBytes = 1024;

class Collector {
 public:
  explicit Collector(const ReadOptions& options) : options_(options) {}

  const ReadOptions& options() const { return options_; }
  /// What the command line gave for a field; empty if nothing.
  std::string_view default_for(std::string_view field) const;

  void begin_file(std::string name) { file_ = std::move(name), line_ = 0; }
  /// Runs `read` for one row or call (line 0: the whole file), and notes the Error or ForeignCall
  /// that it throws. Gives the reason if the call was foreign.
  std::string at_line(std::int64_t line, const std::function<void()>& read);

  /// Takes values in any spelling, and the command line's for those that are empty or absent.
  void add(const codegen::Fields& fields, std::string_view label = {});
  void skip(std::int64_t line, const std::string& reason);
  /// Counts this file's lines that are no call and no row.
  void pass_over(std::int64_t first, std::int64_t lines);
  /// Says something of this file, once.
  void remark(const std::string& text);

  /// Throws an Error that lists the faults, if there were any.
  ProblemList finish();

 private:
  std::string origin() const;
  /// Unless it repeats one that was kept.
  void keep(ListedProblem listed);
  /// For an input with a line for every size that a server saw. It holds for later rows too.
  void keep_one_for_each_kernel_set();

  const ReadOptions& options_;
  std::string file_;
  std::int64_t line_ = 0;
  ProblemList list_;
  std::unordered_set<std::string> problems_, recent_rows_;
  bool by_kernels_ = false;
  std::vector<std::string> faults_;
};

}  // namespace ck_jit::tools
