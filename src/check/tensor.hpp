// A trial's operand: where its elements lie, what they hold, and how they reach the device.
#pragma once

#include <ck_jit/types.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "src/platform/platform.hpp"

namespace ck_jit::check {

/// One matrix of a batched, grouped operand.
struct Place {
  std::int64_t outer = 0, inner = 0, group = 0;
};

/// A row of a row-major matrix or a column of a column-major one, as far as it is in use.
struct Line {
  Place place;
  std::int64_t row = 0, column = 0;  // of its first element
  std::int64_t start = 0, length = 0;
};

/// Indices count elements from the start of the allocation.
struct Geometry {
  struct Level {
    std::int64_t count = 1, stride = 0;
    std::int64_t distinct() const { return stride == 0 && count > 0 ? 1 : count; }
  };

  std::int64_t rows = 0, columns = 0;
  Layout layout = Layout::row_major;
  std::int64_t ld = 0;
  std::int64_t first = 0;
  Level outer, inner, group;
  std::int64_t idle_top = 0, idle_bottom = 0;  // rows that no group owns, and so are padding

  /// One row-major matrix.
  static Geometry matrix(std::int64_t rows, std::int64_t columns, std::int64_t ld,
                         std::int64_t first = 0) {
    return {rows, columns, Layout::row_major, ld, first, {}, {}, {}};
  }

  bool row_major() const { return layout == Layout::row_major; }
  std::int64_t line_length() const { return row_major() ? columns : rows; }
  std::int64_t line_count() const { return row_major() ? rows : columns; }
  std::int64_t index(const Place& place, std::int64_t row, std::int64_t column) const {
    return first + place.outer * outer.stride + place.inner * inner.stride +
           place.group * group.stride + (row_major() ? row * ld + column : column * ld + row);
  }

  std::int64_t elements_in_use() const;
  /// One past the last element, or 0 if there is none.
  std::int64_t end() const;
  void for_each_line(const std::function<void(const Line&)>& visit) const;
};

/// Host memory whose untouched pages cost nothing.
using Image = std::shared_ptr<char>;

/// Element i holds pool[i % size]. A drawn pool's length has a large prime factor, so no two rows
/// are alike, and the reference needs no host copy of a large operand.
class Tensor {
 public:
  Tensor() = default;
  /// An output: every element is poison.
  Tensor(std::string name, DType dtype, const Geometry& geometry);
  /// An input, whose values are those of `draw`, rounded.
  Tensor(std::string name, DType dtype, const Geometry& geometry,
         const std::function<double()>& draw);
  /// An input whose pool is `values`, rounded: for one whose values depend on where they lie.
  Tensor(std::string name, DType dtype, const Geometry& geometry, std::vector<double> values);

  const std::string& name() const { return name_; }
  DType dtype() const { return dtype_; }
  const Geometry& geometry() const { return geometry_; }
  /// 0 for an operand that is empty or absent.
  std::size_t bytes() const;

  double at(const Place& place, std::int64_t row, std::int64_t column) const {
    return values_[geometry_.index(place, row, column) % values_.size()];
  }
  /// Fills `out` with the elements from `start` on, `step` apart.
  void gather(std::int64_t start, std::int64_t step, std::vector<double>& out) const;

  void upload(runtime::Platform& platform, void* device) const;
  Image download(runtime::Platform& platform, const void* device) const;

  /// Calls `visit` for elements that still look like poison, until it gives false.
  void find_poison(
      const Image& image,
      const std::function<bool(const Place&, std::int64_t, std::int64_t)>& visit) const;
  /// The indices of padding that lost its poison. Erases the elements in use from the image.
  std::vector<std::int64_t> spoiled_padding(const Image& image, std::size_t limit) const;

 private:
  struct Range {
    std::size_t begin = 0, end = 0;
  };

  Range bytes_in(const Line& line) const;
  std::vector<Range> windows() const;

  std::string name_;
  DType dtype_ = DType::f32;
  Geometry geometry_;
  std::string pool_;
  std::vector<double> values_;
};

}  // namespace ck_jit::check
