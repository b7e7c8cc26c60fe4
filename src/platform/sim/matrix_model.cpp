#include "src/platform/sim/matrix_model.hpp"

#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>

#include "codegen/common/dtype.hpp"
#include "codegen/common/errors.hpp"

namespace ck_jit::runtime::sim {
namespace {

using codegen::Isa;
using device::sim::Element;
using device::sim::Family;
using device::sim::MatrixCall;

constexpr int kSide = 16, kDeepest = 128;

// Row k holds element k of each of X's rows, or of each of Y's columns.
using Operand = std::array<std::array<double, kSide>, kDeepest>;

template <DType Type>
const float* values_of() {
  static const float* const values = [] {
    constexpr std::uint32_t kCodes = 1U << codegen::bits_of(Type);
    auto* table = new float[kCodes];  // outlives threads at exit
    for (std::uint32_t code = 0; code < kCodes; ++code) {
      table[code] = static_cast<float>(codegen::load_element(Type, &code, 0));
    }
    return table;
  }();
  return values;
}

template <class T>
T read(const void* array, int index) {
  T value;
  std::memcpy(&value, static_cast<const char*>(array) + index * sizeof(T), sizeof(T));
  return value;
}

double element(Isa isa, Element type, const void* array, int index) {
  // gfx90a flushes 16-bit denormals, and gfx942's fp8 is FNUZ.
  const auto half = [&](const float* values, std::uint16_t exponent) {
    const auto code = read<std::uint16_t>(array, index);
    return isa == Isa::cdna2 && (code & exponent) == 0 ? 0 : values[code];
  };
  const auto byte = [&](const float* fnuz, const float* ocp) {
    return (isa == Isa::cdna3 ? fnuz : ocp)[read<std::uint8_t>(array, index)];
  };
  switch (type) {
    case Element::f64: return read<double>(array, index);
    case Element::f32: return read<float>(array, index);
    case Element::xf32: {
      const std::uint32_t truncated = read<std::uint32_t>(array, index) & 0xffffe000;
      return read<float>(&truncated, 0);
    }
    case Element::f16: return half(values_of<DType::f16>(), 0x7c00);
    case Element::bf16: return half(values_of<DType::bf16>(), 0x7f80);
    case Element::i8: return read<std::int8_t>(array, index);
    case Element::fp8: return byte(values_of<DType::f8e4m3fnuz>(), values_of<DType::f8e4m3>());
    case Element::bf8: return byte(values_of<DType::f8e5m2fnuz>(), values_of<DType::f8e5m2>());
    case Element::fp4: return codegen::load_element(DType::f4e2m1, array, index);
  }
  return std::nan("");
}

// Lane l holds part l / 16 of k, of row or column l % 16. On gfx11 it holds all of k, and the
// upper half of the wave must repeat the lower.
void gather(Isa isa, const MatrixCall* const* lanes, bool is_y, Operand& operand) {
  const MatrixCall& first = *lanes[0];
  const Element type = is_y ? first.y_element : first.x_element;
  const int parts = first.family == Family::mfma ? 4 : first.family == Family::wmma_gfx12 ? 2 : 1;
  const int depth = first.k / parts;
  const auto slice = [&](int lane) { return is_y ? lanes[lane]->y : lanes[lane]->x; };
  for (int lane = 0; lane < parts * kSide; ++lane) {
    for (int i = 0; i < depth; ++i) {
      operand[lane / kSide * depth + i][lane % kSide] = element(isa, type, slice(lane), i);
    }
    const std::size_t bytes = type == Element::i8 ? 16 : 32;
    if (parts == 1 && std::memcmp(slice(lane), slice(lane + kSide), bytes) != 0) {
      fail(Status::device_error, "the halves of a wave gave WMMA different operands");
    }
  }
}

// gfx950's scaled instruction. A lane's 8-bit elements are two runs of 16 that lie 64 apart, so its
// scale, which is that of part l / 16 of k, is not that of its own elements.
void gather_scaled(const MatrixCall* const* lanes, bool is_y, Operand& operand) {
  const Element type = is_y ? lanes[0]->y_element : lanes[0]->x_element;
  const int run = type == Element::fp4 ? 32 : 16;
  for (int lane = 0; lane < 4 * kSide; ++lane) {
    for (int i = 0; i < 32; ++i) {
      const int k = i / run * 64 + lane / kSide * run + i % run;
      const MatrixCall& owner = *lanes[k / 32 * kSide + lane % kSide];
      operand[k][lane % kSide] =
          values_of<DType::f8e8m0>()[is_y ? owner.y_scale : owner.x_scale] *
          element(Isa::cdna4, type, is_y ? lanes[lane]->y : lanes[lane]->x, i);
    }
  }
}

// A lane holds column l % 16 of the result. This is the row in each of its registers.
int result_row(const MatrixCall& call, int lane, int reg) {
  const int part = lane / kSide;
  switch (call.family) {
    case Family::mfma: return call.x_element == Element::f64 ? 4 * reg + part : 4 * part + reg;
    case Family::wmma_gfx11: return 2 * reg + part;
    default: return 8 * part + reg;
  }
}

}  // namespace

void multiply(Isa isa, const MatrixCall* const* lanes) {
  const MatrixCall& first = *lanes[0];
  Operand x, y;
  for (const bool is_y : {false, true}) {
    if (first.k == kDeepest) {
      gather_scaled(lanes, is_y, is_y ? y : x);
    } else {
      gather(isa, lanes, is_y, is_y ? y : x);
    }
  }

  std::array<std::array<double, kSide>, kSide> product = {};
  for (int row = 0; row < kSide; ++row) {
    for (int k = 0; k < first.k; ++k) {
      for (int column = 0; column < kSide; ++column)
        product[row][column] += x[k][row] * y[k][column];
    }
  }

  const int wave = first.family == Family::mfma ? 64 : 32;
  for (int lane = 0; lane < wave; ++lane) {
    for (int reg = 0; reg < kSide * kSide / wave; ++reg) {
      const double sum = product[result_row(first, lane, reg)][lane % kSide];
      void* c = lanes[lane]->c;
      if (first.x_element == Element::f64) {
        static_cast<double*>(c)[reg] += sum;
      } else if (first.x_element == Element::i8) {
        static_cast<std::uint32_t*>(c)[reg] += static_cast<std::int32_t>(sum);
      } else {
        static_cast<float*>(c)[reg] = static_cast<float>(static_cast<float*>(c)[reg] + sum);
      }
    }
  }
}

}  // namespace ck_jit::runtime::sim
