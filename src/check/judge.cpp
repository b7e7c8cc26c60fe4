#include "src/check/judge.hpp"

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
constexpr int64_t kSampledMembers = 8, kSampledSections = 32;
constexpr int kSuspectsChecked = 256;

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

/// Rows [begin, end).
struct Section {
  int64_t begin = 0, end = 0;
};

/// Those that have rows.
std::vector<Section> sections_of(const Output& output) {
  const Geometry& g = output.tensor->geometry();
  const std::vector<int64_t>& cuts = output.sections;
  if (cuts.empty()) return {{g.idle_top, g.rows - g.idle_bottom}};
  std::vector<Section> sections;
  for (std::size_t i = 1; i < cuts.size(); ++i) {
    if (cuts[i - 1] < cuts[i]) sections.push_back({cuts[i - 1], cuts[i]});
  }
  return sections;
}

/// Adds one output's faults to the verdict.
class Judge {
 public:
  Judge(const Operands& operands, const Output& output, Image image, const Leeway& leeway,
        Random& random, Verdict& verdict)
      : operands_(operands),
        output_(output),
        tensor_(*output.tensor),
        geometry_(tensor_.geometry()),
        sections_(sections_of(output)),
        image_(std::move(image)),
        leeway_(leeway),
        random_(random),
        verdict_(verdict) {}

  void run(int64_t budget) {
    if (const int64_t elements = geometry_.elements_in_use(); elements > 0) {
      const int64_t cost = output_.element_cost + output_.row_cost / geometry_.columns;
      if (elements <= budget / cost) {
        compare_all();
      } else {
        compare_sample(budget);
        compare_suspects();
      }
    }
    for (const int64_t index : tensor_.spoiled_padding(image_, kSuspectsChecked)) {
      add_fault("padding of {} was written, {} elements from its start", tensor_.name(),
                index - geometry_.first);
    }
  }

 private:
  int64_t members() const {
    return geometry_.outer.distinct() * geometry_.inner.distinct() * geometry_.group.distinct();
  }

  void compare_part(int64_t member, const Section& section, int64_t rows, int64_t columns) {
    const int64_t inner = geometry_.inner.distinct(), groups = geometry_.group.distinct();
    const Place place = {member / groups / inner, member / groups % inner, member % groups};
    compare({tensor_, place, sample(section.begin, section.end, rows, random_),
             sample(0, geometry_.columns, columns, random_), leeway_});
  }

  void compare_all() {
    for (int64_t member = 0; member < members(); ++member) {
      for (const Section& section : sections_) {
        compare_part(member, section, geometry_.rows, geometry_.columns);
      }
    }
  }

  void compare_sample(int64_t budget) {
    const std::vector<int64_t> picked_members = sample(0, members(), kSampledMembers, random_);
    const std::vector<int64_t> picked_sections =
        sample(0, static_cast<int64_t>(sections_.size()), kSampledSections, random_);
    const auto parts = static_cast<int64_t>(picked_members.size() * picked_sections.size());
    const auto side = static_cast<int64_t>(std::sqrt(budget / output_.element_cost / parts)) + 1;
    // A thin output gets more of its long side, but loading a line costs more than using it.
    const int64_t rows = std::min({4 * side, side * side / std::min(side, geometry_.columns),
                                   budget / parts / (output_.row_cost + 1)});
    const int64_t columns = std::min(4 * side, side * side / std::min(side, geometry_.rows));
    for (const int64_t member : picked_members) {
      for (const int64_t i : picked_sections) compare_part(member, sections_[i], rows, columns);
    }
  }

  /// Finds what was never written, wherever it lies. Each suspect may cost a whole row.
  void compare_suspects() {
    int left = kSuspectsChecked;
    tensor_.find_poison(image_, [&](const Place& place, int64_t row, int64_t column) {
      compare({tensor_, place, {row}, {column}, leeway_});
      return --left > 0 && verdict_.wrong <= kFaultsDescribed;
    });
  }

  void compare(const Sample& part) {
    operands_.bound(part, [&](int64_t row, int64_t column, Interval bounds) {
      compare(part.place, row, column, bounds);
    });
  }

  void compare(const Place& place, int64_t row, int64_t column, Interval bounds) {
    const DType type = tensor_.dtype();
    const double value =
        codegen::load_element(type, image_.get(), geometry_.index(place, row, column));
    ++verdict_.checked;
    if (bounds.is_anything() || within(value, type, bounds, verdict_.worst)) return;
    if (within(value, type, bounds, 1)) {
      while (!within(value, type, bounds, verdict_.worst)) verdict_.worst += 1.0 / 128;
      return;
    }
    verdict_.worst = 1;
    add_fault("{}[{}, {}]{} is {}, not {:.9g} +- {:.2g}", tensor_.name(), row, column,
              describe(place), value, (bounds.low + bounds.high) / 2,
              (bounds.high - bounds.low) / 2);
  }

  std::string describe(const Place& place) const {
    if (members() == 1) return "";
    if (geometry_.group.distinct() == 1) {
      return fmt::format(" of member ({}, {})", place.outer, place.inner);
    }
    return fmt::format(" of member ({}, {}, {})", place.outer, place.inner, place.group);
  }

  template <class... Values>
  void add_fault(fmt::format_string<Values...> format, Values&&... values) {
    if (++verdict_.wrong > kFaultsDescribed) return;
    if (!verdict_.message.empty()) verdict_.message += "; ";
    verdict_.message += fmt::format(format, std::forward<Values>(values)...);
  }

  const Operands& operands_;
  const Output& output_;
  const Tensor& tensor_;
  const Geometry& geometry_;
  std::vector<Section> sections_;
  Image image_;
  Leeway leeway_;
  Random& random_;
  Verdict& verdict_;
};

}  // namespace

Verdict judge(const Operands& operands, const std::function<Image(const Tensor&)>& download,
              const Sampling& sampling, const Leeway& leeway) {
  Random random(sampling.seed);
  Verdict verdict;
  for (const Output& output : operands.outputs()) {
    Judge(operands, output, download(*output.tensor), leeway, random, verdict).run(sampling.budget);
  }
  if (verdict.wrong > kFaultsDescribed) {
    verdict.message += fmt::format("; {} faults in all", verdict.wrong);
  }
  return verdict;
}

}  // namespace ck_jit::check
