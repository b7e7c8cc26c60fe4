// The C API: describing a problem.
#include <utility>

#include "codegen/gemm/problem_text.hpp"
#include "src/ops/gemm/handle.hpp"

using namespace ck_jit;
using runtime::guarded;
using runtime::required;

namespace {

template <class Change>
ck_jit_status change(ck_jit_gemm_problem* problem, Change work) noexcept {
  return guarded([&] { work(required(problem, "problem")); });
}

Matrix& matrix_of(GemmProblem& p, ck_jit_matrix matrix) {
  switch (matrix) {
    case CK_JIT_MATRIX_A: return p.a;
    case CK_JIT_MATRIX_B: return p.b;
    case CK_JIT_MATRIX_C: return p.c;
    case CK_JIT_MATRIX_D: return p.d;
    default: reject("{} is none of CK_JIT_MATRIX_A to CK_JIT_MATRIX_D", matrix);
  }
}

SizeRange& range_of(GemmProblem& p, ck_jit_dimension dimension) {
  switch (dimension) {
    case CK_JIT_DIMENSION_M: return p.m_range;
    case CK_JIT_DIMENSION_N: return p.n_range;
    case CK_JIT_DIMENSION_K: return p.k_range;
    default: reject("{} is none of CK_JIT_DIMENSION_M, _N and _K", dimension);
  }
}

}  // namespace

ck_jit_status ck_jit_gemm_problem_create(ck_jit_gemm_problem** problem) {
  return guarded([&] {
    required(problem, "problem") = nullptr;
    *problem = new ck_jit_gemm_problem;
  });
}

void ck_jit_gemm_problem_destroy(ck_jit_gemm_problem* problem) { delete problem; }

ck_jit_status ck_jit_gemm_problem_reset(ck_jit_gemm_problem* problem) {
  // Field by field, so that the strings and the vector keep their memory.
  return change(problem, [](ck_jit_gemm_problem& p) {
    p.m = p.n = p.k = 0;
    p.a = {}, p.b = {}, p.c = {}, p.d = {};
    p.m_range = {}, p.n_range = {}, p.k_range = {};
    p.batch = p.outer_batch = 1;
    p.pointer_arrays = false;
    p.math = Math::standard;
    p.epilogue.clear();
    for (; !p.operand_types.empty(); p.operand_types.pop_back()) {
      p.spare.push_back(std::move(p.operand_types.back()));
    }
    p.a_scale = {}, p.b_scale = {};
    p.groups = {};
  });
}

ck_jit_status ck_jit_gemm_problem_parse(ck_jit_gemm_problem* problem, const char* text) {
  return change(problem, [&](GemmProblem& p) { p = codegen::from_text(&required(text, "text")); });
}

ck_jit_status ck_jit_gemm_problem_set_sizes(ck_jit_gemm_problem* problem, int64_t m, int64_t n,
                                            int64_t k) {
  return change(problem, [&](GemmProblem& p) { p.m = m, p.n = n, p.k = k; });
}

ck_jit_status ck_jit_gemm_problem_set_range(ck_jit_gemm_problem* problem,
                                            ck_jit_dimension dimension, ck_jit_sizing sizing,
                                            int64_t min, int64_t max) {
  return change(problem, [&](GemmProblem& p) {
    range_of(p, dimension) = {static_cast<Sizing>(sizing), min, max};
  });
}

ck_jit_status ck_jit_gemm_problem_set_matrix(ck_jit_gemm_problem* problem, ck_jit_matrix matrix,
                                             ck_jit_dtype dtype, ck_jit_layout layout, int64_t ld) {
  return change(problem, [&](GemmProblem& p) {
    Matrix& x = matrix_of(p, matrix);
    x.dtype = static_cast<DType>(dtype);
    x.layout = static_cast<Layout>(layout);
    x.ld = ld;
  });
}

ck_jit_status ck_jit_gemm_problem_set_batch(ck_jit_gemm_problem* problem, int64_t batch,
                                            int64_t outer_batch) {
  return change(problem, [&](GemmProblem& p) { p.batch = batch, p.outer_batch = outer_batch; });
}

ck_jit_status ck_jit_gemm_problem_set_strides(ck_jit_gemm_problem* problem, ck_jit_matrix matrix,
                                              int64_t stride, int64_t outer_stride) {
  return change(problem, [&](GemmProblem& p) {
    Matrix& x = matrix_of(p, matrix);
    x.stride = stride;
    x.outer_stride = outer_stride;
  });
}

ck_jit_status ck_jit_gemm_problem_set_pointer_arrays(ck_jit_gemm_problem* problem, int enabled) {
  return change(problem, [&](GemmProblem& p) { p.pointer_arrays = enabled != 0; });
}

ck_jit_status ck_jit_gemm_problem_set_math(ck_jit_gemm_problem* problem, ck_jit_math math) {
  return change(problem, [&](GemmProblem& p) { p.math = static_cast<Math>(math); });
}

ck_jit_status ck_jit_gemm_problem_set_epilogue(ck_jit_gemm_problem* problem,
                                               const char* expression) {
  return change(problem,
                [&](GemmProblem& p) { p.epilogue = expression == nullptr ? "" : expression; });
}

ck_jit_status ck_jit_gemm_problem_add_operand_type(ck_jit_gemm_problem* problem, const char* name,
                                                   ck_jit_dtype dtype, ck_jit_layout layout) {
  return change(problem, [&](ck_jit_gemm_problem& p) {
    OperandType type;
    if (!p.spare.empty()) {
      type = std::move(p.spare.back());
      p.spare.pop_back();
    }
    type.name = &required(name, "name");
    type.dtype = static_cast<DType>(dtype);
    type.layout = static_cast<Layout>(layout);
    p.operand_types.push_back(std::move(type));
    p.spare.reserve(p.operand_types.capacity());
  });
}

ck_jit_status ck_jit_gemm_problem_set_scale(ck_jit_gemm_problem* problem, ck_jit_matrix matrix,
                                            ck_jit_scaling scaling, int64_t size,
                                            ck_jit_dtype dtype, ck_jit_layout layout,
                                            int zero_points) {
  return change(problem, [&](GemmProblem& p) {
    if (matrix != CK_JIT_MATRIX_A && matrix != CK_JIT_MATRIX_B) reject("only A and B have scales");
    (matrix == CK_JIT_MATRIX_A ? p.a_scale : p.b_scale) = {
        static_cast<Scaling>(scaling), size, static_cast<DType>(dtype), static_cast<Layout>(layout),
        zero_points != 0};
  });
}

ck_jit_status ck_jit_gemm_problem_set_groups(ck_jit_gemm_problem* problem, ck_jit_grouping grouping,
                                             int64_t count) {
  return change(problem,
                [&](GemmProblem& p) { p.groups = {static_cast<Grouping>(grouping), count}; });
}
