#include "blas/product.hpp"

#include <pthread.h>

#include <ck_jit/types.hpp>
#include <cmath>
#include <cstring>

#include "blas/library.hpp"

namespace ck_jit::blas {
namespace {

template <class T>
T read(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

double read_f16(const void* from) {
  const int bits = read<std::uint16_t>(from), exponent = bits >> 10 & 31, mantissa = bits & 1023;
  const double size = exponent == 31  ? (mantissa == 0 ? HUGE_VAL : NAN)
                      : exponent == 0 ? std::ldexp(mantissa, -24)
                                      : std::ldexp(1024 + mantissa, exponent - 25);
  return bits >> 15 != 0 ? -size : size;
}

ck_jit_layout layout_of(bool row_major) { return row_major ? CK_JIT_ROW_MAJOR : CK_JIT_COL_MAJOR; }

// It is this thread's, and holds until its next product. No destructor runs for a key at exit, so
// exit handlers may still multiply.
ck_jit_gemm_problem* own_problem() {
  static const pthread_key_t key = [] {
    pthread_key_t made = 0;
    pthread_key_create(&made, [](void* problem) {
      library().gemm_problem_destroy(static_cast<ck_jit_gemm_problem*>(problem));
    });
    return made;
  }();
  auto* problem = static_cast<ck_jit_gemm_problem*>(pthread_getspecific(key));
  if (problem == nullptr) {
    check(library().gemm_problem_create(&problem));
    pthread_setspecific(key, problem);
  }
  return problem;
}

const ck_jit_gemm_problem* problem_of(const Product& p) {
  const Library& f = library();
  ck_jit_gemm_problem* problem = own_problem();
  f.gemm_problem_reset(problem);
  for (const auto dimension : {CK_JIT_DIMENSION_M, CK_JIT_DIMENSION_N, CK_JIT_DIMENSION_K})
    f.gemm_problem_set_range(problem, dimension, CK_JIT_SIZE_DYNAMIC, 0, max_size);
  ck_jit_matrix which = CK_JIT_MATRIX_A;
  for (const Matrix* x : {&p.a, &p.b, p.beta != 0 ? &p.c : &p.d, &p.d})
    f.gemm_problem_set_matrix(problem, which++, x->type, layout_of(x->row_major), 0);
  which = CK_JIT_MATRIX_A;
  for (const Scale* x : {&p.a_scale, &p.b_scale}) {
    if (x->scaling != CK_JIT_SCALING_NONE)
      f.gemm_problem_set_scale(problem, which, x->scaling, x->size, x->type, 0, 0);
    ++which;
  }
  f.gemm_problem_set_pointer_arrays(problem, p.pointer_arrays ? 1 : 0);
  f.gemm_problem_set_math(problem, p.math);
  if (!p.epilogue.empty()) check(f.gemm_problem_set_epilogue(problem, p.epilogue.c_str()));
  for (const Product::Operand& x : p.operands)
    check(f.gemm_problem_add_operand_type(problem, x.launch.name, x.type, layout_of(x.row_major)));
  return problem;
}

struct Launch {
  explicit Launch(const Product& p) : problem(problem_of(p)) {
    args.m = p.m, args.n = p.n, args.k = p.k, args.alpha = p.alpha, args.beta = p.beta;
    args.batch = p.batch, args.outer_batch = p.outer_batch;
    const auto place = [&](const Matrix& x, int64_t& ld, int64_t& stride, int64_t& outer_stride) {
      ld = x.ld;
      if (p.pointer_arrays) return x.data;
      // -1 would stand for packed.
      if ((p.batch > 1 && x.stride < 0) || (p.outer_batch > 1 && x.outer_stride < 0))
        throw Refusal("a stride is negative");
      if (p.batch > 1) stride = x.stride;
      if (p.outer_batch > 1) outer_stride = x.outer_stride;
      return x.data;
    };
    if (p.k > 0) {
      args.a = place(p.a, args.lda, args.stride_a, args.outer_stride_a);
      args.b = place(p.b, args.ldb, args.stride_b, args.outer_stride_b);
    }
    if (p.beta != 0) args.c = place(p.c, args.ldc, args.stride_c, args.outer_stride_c);
    args.d = const_cast<void*>(place(p.d, args.ldd, args.stride_d, args.outer_stride_d));
    args.a_scale = p.a_scale.data, args.b_scale = p.b_scale.data;
    for (const Product::Operand& x : p.operands) operands.push_back(x.launch);
    args.operands = operands.data(), args.operand_count = operands.size();
  }

  std::size_t workspace_bytes() const {
    std::size_t bytes = 0;
    check(library().gemm_get_workspace_size(nullptr, problem, &args, &bytes));
    return bytes;
  }

  const ck_jit_gemm_problem* problem;
  ck_jit_gemm_args args = CK_JIT_GEMM_ARGS_INIT;
  std::vector<ck_jit_operand> operands;
};

}  // namespace

int64_t bytes_of(ck_jit_dtype type) { return type == CK_JIT_F64 ? 8 : type == CK_JIT_F16 ? 2 : 4; }

double read_scalar(ck_jit_dtype type, const void* on_host) {
  if (on_host == nullptr) throw Refusal("alpha or beta is null");
  switch (type) {
    case CK_JIT_F64: return read<double>(on_host);
    case CK_JIT_F16: return read_f16(on_host);
    case CK_JIT_I32: return read<std::int32_t>(on_host);
    default: return read<float>(on_host);
  }
}

Matrix Matrix::moved(int64_t elements) const {
  Matrix x = *this;
  x.data = static_cast<const char*>(data) + elements * bytes_of(type);
  return x;
}

void Matrix::check(const char* name, int64_t rows, int64_t columns) const {
  if (rows < 0 || columns < 0) throw Refusal("a size is negative");
  if (ld < (row_major ? columns : rows))
    throw Refusal(std::string("the leading dimension of ") + name + " is too small");
}

Product Product::elementwise(int64_t m, int64_t n, const Matrix& d) {
  const Matrix absent = {nullptr, d.type};
  return {m, n, 0, absent, absent, d};
}

void Product::add_operand(const char* name, const Matrix& x) {
  if (x.stride < 0 || x.outer_stride < 0) throw Refusal("a stride is negative");
  operands.push_back({{name, x.data, 0, x.ld, x.stride, x.outer_stride, 0}, x.type, x.row_major});
}

void Product::add_scalar(const char* name, ck_jit_dtype type, const Factor& x) {
  add_operand(name, {x.on_device, type});
  if (x.on_device == nullptr) operands.back().launch.value = x.value;
}

// As in BLAS, a factor of 0 hides NaNs.
void Product::scale_in_epilogue(ck_jit_dtype type, const Factor& of_product, const Factor& of_c,
                                const void* c_scale) {
  alpha = 1, beta = 0;
  add_scalar("alpha", type, of_product);
  epilogue = of_product.by_row ? "alpha[m] * acc" : "(alpha != 0 ? alpha * acc : 0)";
  if (c.data == nullptr || (of_c.on_device == nullptr && of_c.value == 0)) return;
  add_scalar("beta", type, of_c);
  add_operand("c", c);
  if (c_scale != nullptr) add_operand("c_scale", {c_scale, CK_JIT_F32});
  epilogue += std::string(" + (beta != 0 ? beta") + (c_scale != nullptr ? " * c_scale" : "") +
              " * c[m,n] : 0)";
}

std::size_t Product::workspace_bytes() const { return Launch(*this).workspace_bytes(); }

void Product::run(void* stream, void* workspace, std::size_t workspace_size) const {
  Launch launch(*this);
  if (workspace != nullptr && launch.workspace_bytes() <= workspace_size)
    launch.args.workspace = workspace, launch.args.workspace_size = workspace_size;
  check(library().gemm(nullptr, launch.problem, &launch.args, stream));
}

}  // namespace ck_jit::blas
