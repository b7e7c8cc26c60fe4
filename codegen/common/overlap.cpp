// Two views share a byte if some multiples of their strides add up to the distance from the first
// byte of one to the last byte of the other.
#include "codegen/common/overlap.hpp"

#include <algorithm>
#include <numeric>

#include "codegen/common/sizes.hpp"

namespace ck_jit::codegen {
namespace {

using Axis = StridedView::Axis;
using std::int64_t;

constexpr int64_t kMostSteps = int64_t{1} << 24;

bool repeats(const Axis& axis) { return axis.count > 1; }

class Search {
 public:
  Search(const StridedView& x, const StridedView& y) {
    for (const StridedView* view : {&x, &y}) {
      add({view->bytes, 1});
      for (const Axis& axis : view->axes) add(axis);
    }
    for (int i = count_ - 1; i >= 0; --i) {
      reach_[i] = reach_[i + 1] + (terms_[i].count - 1) * terms_[i].stride;
      divisor_[i] = std::gcd(divisor_[i + 1], terms_[i].stride);
    }
  }

  /// Whether the terms from `first` on can make `distance`.
  Overlap reaches(int64_t distance, int first = 0) {
    if (distance == 0) return Overlap::some;
    if (distance > reach_[first] || distance % divisor_[first] != 0) return Overlap::none;
    const auto [count, stride] = terms_[first];
    const int64_t least = ceil_div(std::max<int64_t>(distance - reach_[first + 1], 0), stride);
    for (int64_t i = least; i <= std::min(count - 1, distance / stride); ++i) {
      if (++steps_ > kMostSteps) return Overlap::undecided;
      const Overlap found = reaches(distance - i * stride, first + 1);
      if (found != Overlap::none) return found;
    }
    return Overlap::none;
  }

 private:
  // Keeps the terms by descending stride, and merges equal ones: that leaves few choices for each.
  void add(const Axis& axis) {
    if (!repeats(axis) || axis.stride == 0) return;
    Axis* const end = terms_.data() + count_;
    Axis* const at =
        std::find_if(terms_.data(), end, [&](const Axis& x) { return x.stride <= axis.stride; });
    if (at != end && at->stride == axis.stride) {
      at->count += axis.count - 1;
      return;
    }
    std::copy_backward(at, end, end + 1);
    *at = axis;
    ++count_;
  }

  std::array<Axis, 8> terms_ = {};
  std::array<int64_t, 9> reach_ = {}, divisor_ = {};  // of the terms from each on
  int count_ = 0;
  int64_t steps_ = 0;
};

}  // namespace

int64_t StridedView::span() const {
  int64_t span = bytes;
  for (const Axis& axis : axes) span += (axis.count - 1) * axis.stride;
  return span;
}

bool StridedView::is_same_as(const StridedView& other) const {
  const auto same = [](const Axis& x, const Axis& y) {
    return x.count == y.count && (x.stride == y.stride || !repeats(x));
  };
  return address == other.address && bytes == other.bytes &&
         std::equal(axes.begin(), axes.end(), other.axes.begin(), same);
}

Overlap overlap_of(const StridedView& x, const StridedView& y) {
  const std::uint64_t x_end = x.address + x.span(), y_end = y.address + y.span();
  if (x_end <= y.address || y_end <= x.address) return Overlap::none;
  return Search(x, y).reaches(static_cast<int64_t>(y_end - 1 - x.address));
}

Overlap overlap_within(const StridedView& x) {
  // Two runs differ along some outermost axis, on which one of them may as well come first.
  StridedView first = x;
  for (std::size_t i = x.axes.size(); i-- > 0;) {
    if (!repeats(x.axes[i])) continue;
    StridedView others = first;
    first.axes[i].count = 1;
    others.axes[i].count -= 1;
    others.address += x.axes[i].stride;
    if (const Overlap found = overlap_of(first, others); found != Overlap::none) return found;
  }
  return Overlap::none;
}

}  // namespace ck_jit::codegen
