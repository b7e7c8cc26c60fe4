#include "src/check/tensor.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <string_view>
#include <utility>

#include "codegen/common/dtype.hpp"
#include "codegen/common/errors.hpp"
#include "codegen/common/sizes.hpp"

namespace ck_jit::check {
namespace {

using std::int64_t;
using std::size_t;

constexpr int64_t kPoolLength = 8 * 8191;  // whole words of u4, times a prime
constexpr size_t kPoisonBlock = size_t{1} << 16;

/// A byte that, repeated, is NaN where the type has one.
char poison_of(DType type) {
  switch (type) {
    case DType::f8e4m3fnuz:
    case DType::f8e5m2fnuz: return '\x80';
    case DType::i8:
    case DType::i32:
    case DType::f4e2m1:
    case DType::u4: return '\x5b';
    default: return '\xff';
  }
}

/// The bytes that hold the first `elements`. u4 comes in words.
size_t storage_of(DType type, int64_t elements) {
  return codegen::bytes_of(type, type == DType::u4 ? codegen::round_up(elements, 8) : elements);
}

std::vector<double> draw_pool(const Geometry& geometry, const std::function<double()>& draw) {
  std::vector<double> values(std::min(kPoolLength, codegen::round_up(geometry.end() + 1, 8)));
  for (double& value : values) value = draw();
  return values;
}

Image make_image(size_t bytes) {
  if (bytes == 0) return nullptr;
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) fail(Status::out_of_memory, "the host cannot map {} bytes", bytes);
  return {static_cast<char*>(memory), [bytes](char* start) { munmap(start, bytes); }};
}

/// Sends the first few megabytes, and doubles them on the device. Small trials thus need no copy
/// kernel, which HIP 6.3 cannot run on AMD's simulated gfx942.
void repeat(runtime::Platform& platform, char* device, size_t bytes, std::string_view pattern) {
  constexpr size_t kFromHost = size_t{8} << 20;
  std::string start(pattern);
  while (start.size() < std::min(bytes, kFromHost)) start += start;
  size_t done = std::min(bytes, start.size());
  platform.copy_to_device(device, start.data(), done);
  for (; done < bytes; done *= 2) {
    platform.copy_on_device(device + done, device, std::min(done, bytes - done));
  }
}

}  // namespace

int64_t Geometry::elements_in_use() const {
  return (rows - idle_top - idle_bottom) * columns * outer.distinct() * inner.distinct() *
         group.distinct();
}

int64_t Geometry::end() const {
  if (rows == 0 || columns == 0 || outer.count == 0 || inner.count == 0) return 0;
  const auto farthest = [](const Level& level) { return level.stride > 0 ? level.count - 1 : 0; };
  return index({farthest(outer), farthest(inner), farthest(group)}, rows - 1, columns - 1) + 1;
}

void Geometry::for_each_line(const std::function<void(const Line&)>& visit) const {
  if (elements_in_use() == 0) return;
  const int64_t used_rows = rows - idle_top - idle_bottom;
  Place place;
  for (place.outer = 0; place.outer < outer.distinct(); ++place.outer) {
    for (place.inner = 0; place.inner < inner.distinct(); ++place.inner) {
      for (place.group = 0; place.group < group.distinct(); ++place.group) {
        for (int64_t i = 0; i < (row_major() ? used_rows : columns); ++i) {
          const int64_t row = idle_top + (row_major() ? i : 0), column = row_major() ? 0 : i;
          visit({place, row, column, index(place, row, column), row_major() ? columns : used_rows});
        }
      }
    }
  }
}

Tensor::Tensor(std::string name, DType dtype, const Geometry& geometry)
    : name_(std::move(name)), dtype_(dtype), geometry_(geometry) {}

Tensor::Tensor(std::string name, DType dtype, const Geometry& geometry,
               const std::function<double()>& draw)
    : Tensor(std::move(name), dtype, geometry, draw_pool(geometry, draw)) {}

Tensor::Tensor(std::string name, DType dtype, const Geometry& geometry, std::vector<double> values)
    : Tensor(std::move(name), dtype, geometry) {
  values_ = std::move(values);
  const auto length = static_cast<int64_t>(values_.size());
  pool_.resize(storage_of(dtype, length));
  for (int64_t i = 0; i < length; ++i) {
    codegen::store_element(dtype, pool_.data(), i, values_[i]);
    values_[i] = codegen::load_element(dtype, pool_.data(), i);
  }
}

size_t Tensor::bytes() const { return storage_of(dtype_, geometry_.end()); }

void Tensor::gather(int64_t start, int64_t step, std::vector<double>& out) const {
  const size_t size = values_.size(), advance = step % size;
  size_t position = start % size;
  for (double& value : out) {
    value = values_[position];
    position += advance;
    if (position >= size) position -= size;
  }
}

Tensor::Range Tensor::bytes_in(const Line& line) const {
  const int64_t start = dtype_ == DType::u4 ? line.start / 8 * 8 : line.start;
  return {storage_of(dtype_, start), storage_of(dtype_, line.start + line.length)};
}

/// The parts that are filled and checked: all, unless the operand is a few lines that lie very far
/// apart, as in a test of 64-bit offsets.
std::vector<Tensor::Range> Tensor::windows() const {
  constexpr size_t kLarge = size_t{64} << 20, kMargin = 4096;
  const size_t total = bytes();
  if (total == 0) return {};
  if (total < kLarge || geometry_.end() < 16 * geometry_.elements_in_use()) return {{0, total}};
  std::vector<Range> lines, merged;
  geometry_.for_each_line([&](const Line& line) {
    const Range range = bytes_in(line);
    lines.push_back(
        {range.begin - std::min(range.begin, kMargin), std::min(total, range.end + kMargin)});
  });
  std::sort(lines.begin(), lines.end(), [](Range x, Range y) { return x.begin < y.begin; });
  for (const Range& range : lines) {
    if (merged.empty() || merged.back().end < range.begin) merged.push_back(range);
    merged.back().end = std::max(merged.back().end, range.end);
  }
  return merged;
}

void Tensor::upload(runtime::Platform& platform, void* device) const {
  char* const base = static_cast<char*>(device);
  const std::vector<Range> parts = windows();
  if (parts.empty()) return;
  if (pool_.empty()) {
    const std::string poison(std::min(bytes(), kPoisonBlock), poison_of(dtype_));
    for (const Range& part : parts) {
      repeat(platform, base + part.begin, part.end - part.begin, poison);
    }
    return;
  }
  if (geometry_.elements_in_use() >= geometry_.end()) return repeat(platform, base, bytes(), pool_);

  const Image image = make_image(bytes());
  for (const Range& part : parts) {
    std::memset(image.get() + part.begin, poison_of(dtype_), part.end - part.begin);
  }
  geometry_.for_each_line([&](const Line& line) {
    for (Range rest = bytes_in(line); rest.begin < rest.end;) {
      rest.begin +=
          pool_.copy(image.get() + rest.begin, rest.end - rest.begin, rest.begin % pool_.size());
    }
  });
  for (const Range& part : parts) {
    platform.copy_to_device(base + part.begin, image.get() + part.begin, part.end - part.begin);
  }
}

Image Tensor::download(runtime::Platform& platform, const void* device) const {
  Image image = make_image(bytes());
  for (const Range& part : windows()) {
    platform.copy_to_host(image.get() + part.begin, static_cast<const char*>(device) + part.begin,
                          part.end - part.begin);
  }
  return image;
}

void Tensor::find_poison(const Image& image,
                         const std::function<bool(const Place&, int64_t, int64_t)>& visit) const {
  // One i8 in 256 looks like poison by chance, so it takes a run of them.
  const size_t width = codegen::bytes_of(dtype_), bits = codegen::bits_of(dtype_);
  const std::string needle(dtype_ == DType::i8 || bits < 8 ? 4 : width, poison_of(dtype_));
  bool wanted = true;
  geometry_.for_each_line([&](const Line& line) {
    const Range range = bytes_in(line);
    const std::string_view text(image.get() + range.begin, range.end - range.begin);
    for (size_t at = 0; wanted && (at = text.find(needle, at)) != std::string_view::npos;) {
      const auto i = static_cast<int64_t>(at * 8 / bits);
      wanted = geometry_.row_major() ? visit(line.place, line.row, line.column + i)
                                     : visit(line.place, line.row + i, line.column);
      at = (at / width + 1) * width;
    }
  });
}

std::vector<int64_t> Tensor::spoiled_padding(const Image& image, size_t limit) const {
  std::vector<int64_t> spoiled;
  if (geometry_.elements_in_use() == geometry_.end()) return spoiled;
  const char poison = poison_of(dtype_);
  const size_t width = codegen::bytes_of(dtype_);
  geometry_.for_each_line([&](const Line& line) {
    const Range range = bytes_in(line);
    std::memset(image.get() + range.begin, poison, range.end - range.begin);
  });
  for (const Range& part : windows()) {
    const std::string_view text(image.get(), part.end);
    for (size_t at = part.begin; spoiled.size() < limit; at = (at / width + 1) * width) {
      at = text.find_first_not_of(poison, at);
      if (at == std::string_view::npos) break;
      spoiled.push_back(static_cast<int64_t>(at * 8 / codegen::bits_of(dtype_)));
    }
  }
  return spoiled;
}

}  // namespace ck_jit::check
