// What an operation gives for checking, timing and tuning: seeded operands, and what a correct
// kernel may make of them, from float64 arithmetic that shares nothing with the kernels.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "codegen/common/operation.hpp"
#include "src/check/device_copy.hpp"
#include "src/check/interval.hpp"
#include "src/check/tensor.hpp"

namespace ck_jit::check {

/// A tensor that a launch writes. The costs count the reference's multiply-adds, and decide how
/// many elements are checked.
struct Output {
  const Tensor* tensor = nullptr;
  std::int64_t element_cost = 64;
  std::int64_t row_cost = 0;  // paid once for any number of a row's elements
  /// Ascending rows that cut it into sections, such as groups or packed sequences, whose first and
  /// last rows are always checked. Empty: all its rows are one section.
  std::vector<std::int64_t> sections = {};
};

/// What the device under test is allowed beyond the problem's own terms.
struct Leeway {
  double slack = 1;     // multiplies the error of sums, for a library that keeps them narrow
  bool hopper = false;  // its fp8 sums keep 13 bits of mantissa, and it rounds scaled weights
};

/// Each of `rows` by each of `columns`, in one matrix of an output. Both ascend and are not empty,
/// and the rows lie in one section.
struct Sample {
  const Tensor& output;
  Place place;
  std::vector<std::int64_t> rows, columns;
  Leeway leeway;
};

/// Takes the bounds of one element, before it is rounded to the output's type.
using Expect = std::function<void(std::int64_t row, std::int64_t column, Interval bounds)>;

/// The tensors of one launch, as the host describes them.
class Operands {
 public:
  virtual ~Operands() = default;

  /// Uploads the tensors, outputs too, and gives the operation's launch struct, which `copy` keeps.
  virtual const void* upload(DeviceCopy& copy) const = 0;
  virtual std::vector<Output> outputs() const = 0;
  /// Calls `expect` for each element of the sample, in any order.
  virtual void bound(const Sample& sample, const Expect& expect) const = 0;

  /// Of this launch, as reports show them: {m, n, k}.
  virtual std::vector<std::int64_t> sizes() const = 0;
  /// What else tells it from the problem's other launches: "alpha 1, beta 0, pointer offset 0".
  virtual std::string remark() const = 0;
  /// Differs from the problem's only where the operands' values decide it, as empty groups do.
  virtual codegen::Work work(const codegen::Problem& problem) const { return problem.work(); }
  /// The share of the tensors' bytes that a launch touches, where their values decide that.
  virtual double share_touched() const { return 1; }
};

using OperandsPtr = std::shared_ptr<const Operands>;

struct SuiteEntry {
  std::string label;
  std::string problem;  // as text, with its `op`
};

/// A row of a table that several operations share.
struct SuiteCase {
  int op;
  const char* label;
  const char* fields;
};

/// The entries of the operation with this number and name.
template <std::size_t N>
std::vector<SuiteEntry> suite_of(const SuiteCase (&cases)[N], int op, std::string_view name) {
  std::vector<SuiteEntry> entries;
  for (const SuiteCase& each : cases) {
    if (each.op != op) continue;
    entries.push_back(
        {fmt::format("{} {}", name, each.label), fmt::format("op={}; {}", name, each.fields)});
  }
  return entries;
}

/// Its members take only problems of its own operation.
class Reference {
 public:
  virtual ~Reference() = default;

  /// An aligned launch with ordinary values, at the problem's usual sizes: what is timed.
  virtual OperandsPtr usual(const codegen::Problem& problem) const = 0;
  /// What `ck-jit verify` tries: a plain launch at each of sizes_to_try(), and unless it is to be
  /// `quick`, misaligned pointers and hard values.
  virtual std::vector<OperandsPtr> launches(const codegen::Problem& problem, std::uint64_t seed,
                                            bool quick) const = 0;
  /// Its part of `ck-jit verify`'s standard suite: each type and feature once.
  virtual std::vector<SuiteEntry> suite() const = 0;
};

/// `size` if it is not dynamic. Else the range's ends, and one size past each power of two between,
/// where the kernel may change. All are multiples of `unit`.
std::vector<std::int64_t> sizes_to_try(std::int64_t size, const SizeRange& range,
                                       std::int64_t unit = 1);

}  // namespace ck_jit::check
