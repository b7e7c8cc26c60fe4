#include <cmath>
#include <cstring>
#include <map>

#include "tests/peers/fake/blas.hpp"

namespace {

using ck_jit::DType;
using std::int64_t;

constexpr int kInvalidValue = 3;

/// A handle, a layout, a product or a preference.
struct Object {
  DType type = DType::unspecified;
  int64_t rows = 0, columns = 0, ld = 0;
  std::map<int, int64_t> attributes;

  int64_t get(int attribute, int64_t otherwise = 0) const {
    return attributes.count(attribute) != 0 ? attributes.at(attribute) : otherwise;
  }
  const void* pointer(int attribute) const { return reinterpret_cast<const void*>(get(attribute)); }
};

struct Result {
  unsigned char algorithm[16];
  std::size_t max_workspace, workspace;
  int status;
  float waves;
  int reserved[4];
};

DType type_of(int code) {
  static const std::map<int, DType> types = {
      {0, DType::f32},  {1, DType::f64},   {2, DType::f16},     {3, DType::i8},
      {10, DType::i32}, {14, DType::bf16}, {28, DType::f8e4m3}, {1000, DType::f8e4m3fnuz}};
  return types.at(code);
}

int create(Object** object, const Object& value = {}) {
  *object = new Object(value);
  return 0;
}
int destroy(Object* object) {
  delete object;
  return 0;
}
int set(Object* object, int attribute, const void* value, std::size_t bytes) {
  std::memcpy(&(object->attributes[attribute] = 0), value, bytes);
  return 0;
}

}  // namespace

extern "C" {

int hipblasLtCreate(Object** x) { return create(x); }
int hipblasLtMatmulPreferenceCreate(Object** x) { return create(x); }
int hipblasLtMatmulDescCreate(Object** x, int compute, int scale) {
  const std::map<int, int> scale_of = {{2, 0}, {6, 0}, {7, 1}, {9, 10}};
  return scale_of.at(compute) == scale ? create(x, {type_of(scale), 0, 0, 0, {}}) : kInvalidValue;
}
int hipblasLtMatrixLayoutCreate(Object** x, int type, int64_t rows, int64_t columns, int64_t ld) {
  return ld < rows ? kInvalidValue : create(x, {type_of(type), rows, columns, ld, {}});
}
int hipblasLtDestroy(Object* x) { return destroy(x); }
int hipblasLtMatmulPreferenceDestroy(Object* x) { return destroy(x); }
int hipblasLtMatmulDescDestroy(Object* x) { return destroy(x); }
int hipblasLtMatrixLayoutDestroy(Object* x) { return destroy(x); }
int hipblasLtMatmulPreferenceSetAttribute(Object* x, int key, const void* value,
                                          std::size_t bytes) {
  return set(x, key, value, bytes);
}
int hipblasLtMatmulDescSetAttribute(Object* x, int key, const void* value, std::size_t bytes) {
  return set(x, key, value, bytes);
}
int hipblasLtMatrixLayoutSetAttribute(Object* x, int key, const void* value, std::size_t bytes) {
  return set(x, key, value, bytes);
}
int hipblasLtMatrixTransform() { return kInvalidValue; }

/// Two choices, which are told apart by a mark that hipblasLtMatmul demands.
int hipblasLtMatmulAlgoGetHeuristic(Object*, Object*, Object*, Object*, Object*, Object*, Object*,
                                    int wanted, Result* results, int* found) {
  for (*found = 0; *found < wanted && *found < 2; ++*found) results[*found].algorithm[0] = 42;
  return 0;
}

int hipblasLtMatmul(Object*, Object* product, const void* alpha, const void* a, Object* a_layout,
                    const void* b, Object* b_layout, const void* /*beta*/, const void* /*c*/,
                    Object*, void* d, Object* d_layout, const Result* choice, void*, std::size_t,
                    void*) {
  const bool a_transposed = product->get(0) == 112, b_transposed = product->get(1) == 112;
  const int64_t k = a_transposed ? a_layout->rows : a_layout->columns;
  if (choice->algorithm[0] != 42 || k != (b_transposed ? b_layout->columns : b_layout->rows)) {
    return kInvalidValue;
  }
  const auto operand = [](const void* data, const Object* layout, bool transposed) {
    return fake::Operand{data, layout->type, layout->ld, layout->get(1), transposed};
  };
  const auto scale = [&](int pointer, int mode, int64_t channel) -> double {
    const auto* factors = static_cast<const float*>(product->pointer(pointer));
    return factors == nullptr ? 1 : factors[product->get(mode) == 3 ? channel : 0];
  };
  const auto finish = [&](double x, int64_t row, int64_t column) {
    x *= ck_jit::codegen::load_element(product->type, alpha, 0) * scale(5, 31, row) *
         scale(6, 32, column);
    if ((product->get(2) & 4) != 0)
      x += ck_jit::codegen::load_element(d_layout->type, product->pointer(3), row);
    if ((product->get(2) & 32) == 0) return x;
    return x * (1 + std::tanh(0.7978845608028654 * (x + 0.044715 * x * x * x))) / 2;
  };
  fake::multiply(d_layout->rows, d_layout->columns, k, d_layout->get(0, 1),
                 operand(a, a_layout, a_transposed), operand(b, b_layout, b_transposed),
                 operand(d, d_layout, false), finish);
  return 0;
}
}
