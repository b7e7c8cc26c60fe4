#include "src/ops/gemm/judge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "codegen/common/dtype.hpp"

namespace ck_jit::check {
namespace {

using std::int64_t;
using Random = std::mt19937_64;

constexpr int kFaultsDescribed = 5;
constexpr int64_t kSampledMembers = 8, kSampledGroups = 32;
constexpr int kSuspectsChecked = 256;
constexpr int64_t kEpilogueCost = 64;  // of one element, in multiply-adds

/// Both ends of [begin, end), and one value from each of `wanted` equal parts of it.
std::vector<int64_t> sample(int64_t begin, int64_t end, int64_t wanted, Random& random) {
  const int64_t count = end - begin;
  std::vector<int64_t> picked;
  if (count <= wanted + 4) {
    picked.resize(count);
    std::iota(picked.begin(), picked.end(), begin);
    return picked;
  }
  picked = {begin, begin + 1};
  for (int64_t i = 0; i < wanted; ++i) {
    const int64_t low = (count - 4) * i / wanted, high = (count - 4) * (i + 1) / wanted;
    picked.push_back(begin + 2 + low + static_cast<int64_t>(random() % (high - low)));
  }
  picked.insert(picked.end(), {end - 2, end - 1});
  return picked;
}

/// Whether `value` is the rounding of something within this share of the bounds.
bool within(double value, DType type, Interval bounds, double share) {
  const double width = bounds.high - bounds.low;
  const double trim = std::isfinite(width) ? width * (1 - share) / 2 : 0;
  return codegen::round_to(type, bounds.low + trim) <= value &&
         value <= codegen::round_to(type, bounds.high - trim);
}

class Judge {
 public:
  Judge(const Operands& operands, const std::map<const Tensor*, Image>& outputs,
        const Leeway& leeway)
      : operands_(operands),
        p_(operands.launched),
        outputs_(outputs),
        reference_(operands, leeway) {}

  Verdict run() {
    const int64_t columns_of_b = operands_.epilogue.gated ? 2 : 1;
    const int64_t affordable = operands_.options.budget / (p_.k * columns_of_b + kEpilogueCost);
    if (const int64_t elements = operands_.d.geometry().elements_in_use(); elements > affordable) {
      compare_sample(affordable);
      compare_suspects();
    } else if (elements > 0) {
      compare_all();
    }
    inspect_padding();
    if (verdict_.wrong > kFaultsDescribed) {
      verdict_.message += fmt::format("; {} faults in all", verdict_.wrong);
    }
    return verdict_;
  }

 private:
  int64_t members() const { return p_.batch * p_.outer_batch; }

  std::vector<int64_t> groups_with_rows() const {
    std::vector<int64_t> groups;
    const std::vector<std::int32_t>& offsets = operands_.group_offsets;
    for (std::size_t i = 0; i + 1 < offsets.size(); ++i) {
      if (offsets[i] < offsets[i + 1]) groups.push_back(static_cast<int64_t>(i));
    }
    return groups;
  }

  void compare_part(int64_t member, int64_t group, int64_t rows, int64_t columns) {
    const std::vector<std::int32_t>& offsets = operands_.group_offsets;
    const std::vector<int64_t> picked = sample(offsets[group], offsets[group + 1], rows, random_);
    compare({member / p_.batch, member % p_.batch, group}, picked,
            sample(0, p_.n, columns, random_));
  }

  void compare_all() {
    const std::vector<int64_t> groups = groups_with_rows();
    for (int64_t member = 0; member < members(); ++member) {
      for (const int64_t group : groups) compare_part(member, group, p_.m, p_.n);
    }
  }

  void compare_sample(int64_t elements) {
    const std::vector<int64_t> groups = groups_with_rows();
    const std::vector<int64_t> picked_members = sample(0, members(), kSampledMembers, random_);
    const std::vector<int64_t> picked_groups =
        sample(0, static_cast<int64_t>(groups.size()), kSampledGroups, random_);
    const auto parts = static_cast<int64_t>(picked_members.size() * picked_groups.size());
    const auto side = static_cast<int64_t>(std::sqrt(elements / parts)) + 1;
    // A thin product gets more of its long side, but loading a line costs more than using it.
    const int64_t rows = std::min(4 * side, side * side / std::min(side, p_.n));
    const int64_t columns = std::min(4 * side, side * side / std::min(side, p_.m));
    for (const int64_t member : picked_members) {
      for (const int64_t i : picked_groups) compare_part(member, groups[i], rows, columns);
    }
  }

  /// Finds what was never written, wherever it lies.
  void compare_suspects() {
    const std::vector<std::int32_t>& offsets = operands_.group_offsets;
    for (const auto& [tensor, image] : outputs_) {
      int left = kSuspectsChecked;
      tensor->find_poison(image, [&](Place place, int64_t row, int64_t column) {
        place.group = std::upper_bound(offsets.begin(), offsets.end(), row) - offsets.begin() - 1;
        compare(place, {row}, {column});
        return --left > 0;
      });
    }
  }

  void compare(const Place& place, const std::vector<int64_t>& rows,
               const std::vector<int64_t>& columns) {
    reference_.expect(place, rows, columns, [&](const Expectation& e) { compare(e); });
  }

  void compare(const Expectation& e) {
    const DType type = e.output->dtype();
    const int64_t index = e.output->geometry().index(e.place, e.row, e.column);
    const double value = codegen::load_element(type, outputs_.at(e.output).get(), index);
    ++verdict_.checked;
    if (e.bounds.is_anything() || within(value, type, e.bounds, verdict_.worst)) return;
    if (within(value, type, e.bounds, 1)) {
      while (!within(value, type, e.bounds, verdict_.worst)) verdict_.worst += 1.0 / 128;
      return;
    }
    verdict_.worst = 1;
    if (++verdict_.wrong > kFaultsDescribed) return;
    const std::string member =
        members() > 1 ? fmt::format(" of member ({}, {})", e.place.outer, e.place.inner) : "";
    describe(fmt::format("{}[{}, {}]{} is {}, not {:.9g} +- {:.2g}", e.output->name(), e.row,
                         e.column, member, value, (e.bounds.low + e.bounds.high) / 2,
                         (e.bounds.high - e.bounds.low) / 2));
  }

  void inspect_padding() {
    for (const auto& [tensor, image] : outputs_) {
      for (const int64_t index : tensor->spoiled_padding(image, kSuspectsChecked)) {
        if (++verdict_.wrong > kFaultsDescribed) continue;
        describe(fmt::format("padding of {} was written, {} elements from its start",
                             tensor->name(), index - tensor->geometry().first));
      }
    }
  }

  void describe(const std::string& fault) {
    verdict_.message += (verdict_.message.empty() ? "" : "; ") + fault;
  }

  const Operands& operands_;
  const GemmProblem& p_;
  const std::map<const Tensor*, Image>& outputs_;
  Reference reference_;
  Random random_{operands_.options.seed};
  Verdict verdict_;
};

}  // namespace

Verdict judge(const Operands& operands, const std::map<const Tensor*, Image>& outputs,
              const Leeway& leeway) {
  return Judge(operands, outputs, leeway).run();
}

}  // namespace ck_jit::check
