// ck_jit_gemm_ex() and its batched forms, against the three loops that define them.
#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "codegen/common/dtype.hpp"
#include "src/compiler/toolchain.hpp"
#include "src/platform/select.hpp"
#include "tests/rig/rig.hpp"

namespace ck_jit::runtime {
namespace {

using std::int64_t;
using testing::HasSubstr;

enum class Form { single, strided, pointers };

/// The numbers are hipBLAS's own, from its headers.
struct Types {
  const char* name;
  int a_code, c_code, compute;
  DType a, c, scalar;
};

const Types kTypes[] = {
    {"f32", 0, 0, 2, DType::f32, DType::f32, DType::f32},
    {"f16", 2, 2, 2, DType::f16, DType::f16, DType::f32},
    {"f16_with_f16_scalars", 2, 2, 0, DType::f16, DType::f16, DType::f16},
    {"bf16_to_f32", 14, 0, 2, DType::bf16, DType::f32, DType::f32},
    {"f64", 1, 1, 7, DType::f64, DType::f64, DType::f64},
    {"i8", 3, 10, 9, DType::i8, DType::i32, DType::i32},
    {"fnuz_to_bf16", 1000, 14, 2, DType::f8e4m3fnuz, DType::bf16, DType::f32},
    {"tf32", 0, 0, 6, DType::f32, DType::f32, DType::f32},
    {"i8_to_f32", 3, 0, 2, DType::i8, DType::f32, DType::f32},
    {"e4m3", 28, 2, 2, DType::f8e4m3, DType::f16, DType::f32},
    {"e5m2", 29, 2, 2, DType::f8e5m2, DType::f16, DType::f32},
    {"e5m2fnuz", 1001, 2, 2, DType::f8e5m2fnuz, DType::f16, DType::f32},
    {"bf16_of_rocm_6", 168, 168, 151, DType::bf16, DType::bf16, DType::f32},
    {"f16_of_ours", CK_JIT_F16, CK_JIT_F32, 2, DType::f16, DType::f32, DType::f32}};

/// A batch of padded column-major matrices. Small whole numbers make every sum exact.
class Operand {
 public:
  Operand(Platform& platform, DType type, int64_t rows, int64_t columns, int64_t batch, int seed)
      : ld(rows + seed),
        stride(ld * columns + 5),
        platform_(platform),
        type_(type),
        host_(codegen::bytes_of(type, stride * batch)) {
    std::mt19937 random(seed);
    for (int64_t i = 0; i < stride * batch; ++i) set(i, static_cast<int>(random() % 7) - 3);
    data = platform.allocate(host_.size());
    std::vector<char*> members(batch);
    for (int64_t i = 0; i < batch; ++i)
      members[i] = static_cast<char*>(data) + codegen::bytes_of(type, i * stride);
    pointers = static_cast<void**>(platform.allocate(batch * sizeof(char*)));
    platform.copy_to_device(static_cast<void*>(pointers), static_cast<void*>(members.data()),
                            batch * sizeof(char*));
  }
  ~Operand() { platform_.free(data), platform_.free(static_cast<void*>(pointers)); }
  Operand(const Operand&) = delete;
  Operand& operator=(const Operand&) = delete;

  int64_t at(int64_t member, int64_t row, int64_t column, int operation = CK_JIT_OP_N) const {
    return member * stride + (operation == CK_JIT_OP_N ? row + column * ld : column + row * ld);
  }
  double get(int64_t index) const { return codegen::load_element(type_, host_.data(), index); }
  void set(int64_t index, double x) { codegen::store_element(type_, host_.data(), index, x); }
  void upload() const { platform_.copy_to_device(data, host_.data(), host_.size()); }

  /// The elements, padding too, in which the device's copy differs from the host's.
  int64_t differences() const {
    std::vector<char> copy(host_.size());
    platform_.copy_to_host(copy.data(), data, copy.size());
    int64_t count = 0;
    for (int64_t i = 0; codegen::bytes_of(type_, i) < static_cast<int64_t>(copy.size()); ++i)
      count += codegen::load_element(type_, copy.data(), i) == get(i) ? 0 : 1;
    return count;
  }

  int64_t ld, stride;
  void* data = nullptr;
  void** pointers = nullptr;

 private:
  Platform& platform_;
  DType type_;
  std::vector<char> host_;
};

struct Product {
  Types types = kTypes[0];
  int trans_a = CK_JIT_OP_N, trans_b = CK_JIT_OP_N;
  int64_t m = 33, n = 17, k = 21;
  double alpha = 2, beta = -3;
  Form form = Form::single;
  bool shares_a = false;
};

/// On sim, or on the device that CK_JIT_TEST_DEVICE names.
struct Blas : testing::Test, rig::Sandbox {
  void SetUp() override {
    const std::string advice = find_installation(codegen::Toolchain::host_clang, "").advice;
    if (chosen.empty() && !advice.empty()) GTEST_SKIP() << advice;
  }

  void expect_right(const Product& x) {
    const Types& t = x.types;
    const int64_t batch = x.form == Form::single ? 1 : 3;
    const bool plain_a = x.trans_a == CK_JIT_OP_N, plain_b = x.trans_b == CK_JIT_OP_N;
    Platform& platform = select_platform(Options::from_environment({{"device", device}}));
    Operand a(platform, t.a, plain_a ? x.m : x.k, plain_a ? x.k : x.m, batch, 1);
    Operand b(platform, t.a, plain_b ? x.k : x.n, plain_b ? x.n : x.k, batch, 2);
    Operand c(platform, t.c, x.m, x.n, batch, 3);
    if (x.shares_a) a.stride = 0;
    const auto for_each_output = [&](const auto& visit) {
      for (int64_t i = 0; i < batch * x.m * x.n; ++i) visit(i / x.m / x.n, i % x.m, i / x.m % x.n);
    };
    for_each_output([&](int64_t member, int64_t row, int64_t column) {
      if (x.beta == 0) c.set(c.at(member, row, column), NAN);
    });
    a.upload(), b.upload(), c.upload();
    ASSERT_EQ(call(x, a, b, c, batch), CK_JIT_SUCCESS) << ck_jit_last_error();

    for_each_output([&](int64_t member, int64_t row, int64_t column) {
      double sum = 0;
      for (int64_t i = 0; i < x.k; ++i) {
        sum += a.get(a.at(member, row, i, x.trans_a)) * b.get(b.at(member, i, column, x.trans_b));
      }
      const int64_t index = c.at(member, row, column);
      c.set(index, x.alpha * sum + (x.beta == 0 ? 0 : x.beta * c.get(index)));
    });
    EXPECT_EQ(c.differences(), 0) << t.name << ", " << x.trans_a << " " << x.trans_b << ", " << x.m
                                  << " x " << x.n << " x " << x.k;
  }

  ck_jit_status call(const Product& x, const Operand& a, const Operand& b, const Operand& c,
                     int64_t batch) const {
    const Types& t = x.types;
    alignas(double) char alpha[8], beta[8];
    codegen::store_element(t.scalar, alpha, 0, x.alpha);
    codegen::store_element(t.scalar, beta, 0, x.beta);
    if (x.form == Form::pointers) {
      return ck_jit_gemm_batched_ex(context.get(), x.trans_a, x.trans_b, x.m, x.n, x.k, alpha,
                                    a.pointers, t.a_code, a.ld, b.pointers, t.a_code, b.ld, beta,
                                    c.pointers, t.c_code, c.ld, batch, t.compute, 160, nullptr);
    }
    if (x.form == Form::strided) {
      return ck_jit_gemm_strided_batched_ex(context.get(), x.trans_a, x.trans_b, x.m, x.n, x.k,
                                            alpha, a.data, t.a_code, a.ld, a.stride, b.data,
                                            t.a_code, b.ld, b.stride, beta, c.data, t.c_code, c.ld,
                                            c.stride, batch, t.compute, 160, nullptr);
    }
    const bool reads = x.k != 0 && x.alpha != 0;
    return ck_jit_gemm_ex(context.get(), x.trans_a, x.trans_b, x.m, x.n, x.k,
                          x.k == 0 ? nullptr : alpha, reads ? a.data : nullptr, t.a_code, a.ld,
                          reads ? b.data : nullptr, t.a_code, b.ld, beta, c.data, t.c_code, c.ld,
                          t.compute, 160, nullptr);
  }

  static inline const std::string chosen = environment("CK_JIT_TEST_DEVICE");
  const std::string device = chosen.empty() ? "sim:gfx942" : chosen;
  Context context{{"device", device}};
};

TEST_F(Blas, EveryTransposeInEveryForm) {
  for (const int trans_a : {111, 112, 113}) {
    for (const int trans_b : {111, 112}) {
      for (const Form form : {Form::single, Form::strided, Form::pointers}) {
        expect_right({kTypes[1], trans_a, trans_b, 33, 17, 21, 2, -3, form});
      }
    }
  }
}

TEST_F(Blas, EveryTypeTakesScalarsOfItsComputeType) {
  for (const Types& types : kTypes) expect_right({types, CK_JIT_OP_T});
}

TEST_F(Blas, WhatAZeroLeavesUnreadMayBeNullOrNan) {
  Product no_c, no_k, no_alpha, nothing, shared;
  no_c.beta = 0, no_k.k = 0, no_alpha.alpha = 0;
  nothing.k = 0, nothing.beta = 0;
  shared.form = Form::strided, shared.shares_a = true;
  for (const Product& product : {no_c, no_k, no_alpha, nothing, shared}) expect_right(product);
}

TEST_F(Blas, NewSizesNeedNoKernelsButTheFewOfTheirBands) {
  for (int64_t size = 17; size <= 32; ++size) {
    expect_right({kTypes[1], CK_JIT_OP_T, CK_JIT_OP_N, size, 49 - size, size});
  }
  EXPECT_LE(context.counters().compiles, 5U);
}

TEST_F(Blas, ALongKIsRightInPlace) {
  expect_right({kTypes[0], CK_JIT_OP_T, CK_JIT_OP_N, 5, 3, 3000});
}

/// A call that is right until a test changes it. It needs no device until it launches.
struct BlasArguments : testing::Test {
  ck_jit_status call() {
    return ck_jit_gemm_strided_batched_ex(context.get(), trans_a, trans_b, m, n, k, alpha, a,
                                          a_type, lda, stride_a, a, b_type, ldb, 0, beta, c, 0, ldc,
                                          stride_c, batch, compute, algo, nullptr);
  }
  template <class Field, class Value>
  void expect_refused(Field& field, Value value, const char* message) {
    const Field right = std::exchange(field, value);
    EXPECT_EQ(call(), CK_JIT_INVALID_ARGUMENT) << message;
    EXPECT_THAT(ck_jit_last_error(), HasSubstr(message));
    field = right;
  }

  Context context{{"device", "sim:gfx942"}, {"cache", "off"}, {"on_miss", "fail"}};
  float memory[64] = {1};
  int trans_a = CK_JIT_OP_N, trans_b = CK_JIT_OP_T, a_type = 0, b_type = 0, compute = 2, algo = 160;
  int64_t m = 2, n = 3, k = 4, lda = 2, ldb = 3, ldc = 2, stride_a = 8, stride_c = 6, batch = 2;
  float *alpha = memory, *beta = memory, *a = memory, *c = memory + 32;
};

TEST_F(BlasArguments, MistakesAreNamedInHipblasTerms) {
  ASSERT_EQ(call(), CK_JIT_CACHE_MISS) << ck_jit_last_error();
  expect_refused(trans_a, 0, "trans_a is 0");
  expect_refused(trans_b, CK_JIT_OP_N, "ldb is 3, but the matrix is stored with 4 rows");
  expect_refused(m, -1, "m is -1");
  expect_refused(k, int64_t{1} << 31, "k is 2147483648");
  expect_refused(batch, -1, "batch_count is -1");
  expect_refused(lda, 0, "lda is 0");
  expect_refused(ldc, 1, "ldc is 1");
  expect_refused(stride_a, CK_JIT_UNSET, "stride_a is -");
  expect_refused(stride_c, 0, "stride_c is 0");
  expect_refused(a_type, 4, "complex");
  expect_refused(a_type, -1, "a_type is -1");
  expect_refused(b_type, 2, "b_type is f16");
  expect_refused(compute, 7, "compute_type is f64");
  expect_refused(compute, 0, "compute_type is f16");
  expect_refused(compute, 100, "compute_type is 100");
  expect_refused(algo, 0, "algo is 0");
  expect_refused(alpha, nullptr, "alpha is null");
  expect_refused(beta, nullptr, "beta is null");
  expect_refused(a, nullptr, "A is null");
  expect_refused(c, nullptr, "C is null");
}

TEST_F(BlasArguments, AnEmptyProductReadsNoPointerButStillNeedsItsLeadingDimensions) {
  alpha = beta = a = c = nullptr;
  for (int64_t* size : {&m, &n, &batch}) {
    const int64_t right = std::exchange(*size, 0);
    EXPECT_EQ(call(), CK_JIT_SUCCESS) << ck_jit_last_error();
    expect_refused(ldc, -1, "ldc is -1");
    *size = right;
  }
}

}  // namespace
}  // namespace ck_jit::runtime
