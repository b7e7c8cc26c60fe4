/* Row operations: norms, softmax and quantisation, over m rows of n contiguous elements. */
#ifndef CK_JIT_ROWS_H
#define CK_JIT_ROWS_H

#include <ck_jit/ck_jit.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t ck_jit_rows_op;
enum {
  CK_JIT_RMS_NORM = 1,
  CK_JIT_LAYER_NORM = 2,
  CK_JIT_SOFTMAX = 3,
  CK_JIT_QUANTIZE = 4,
  CK_JIT_GROUP_NORM = 5
};

/* The value of `quantize` that gives each row one scale. */
enum { CK_JIT_WHOLE_ROW = -1 };

/* Start from zeros and set struct_size; later releases only append fields. */
typedef struct ck_jit_rows_problem {
  size_t struct_size;
  ck_jit_rows_op op;
  int32_t backward;
  int64_t m, n;
  ck_jit_size_range m_range, n_range; /* m is never compiled in; n is, unless it is dynamic */

  ck_jit_dtype dtype;   /* of x and dx */
  ck_jit_dtype y_dtype; /* of y and dy; unspecified: dtype */
  /* The types of these, and of their gradients. Unspecified: there is none. */
  ck_jit_dtype weight, bias, residual;

  int32_t log;      /* softmax: its logarithm */
  int64_t quantize; /* 0, CK_JIT_WHOLE_ROW, or the elements that share a scale */

  const char* epilogue; /* an expression over y, or null */
  const ck_jit_operand_type* operand_types;
  size_t operand_type_count;

  /* group_norm: a row is a sample, which has n positions of each channel. n is never compiled in.
   */
  int64_t channels, groups;
  int32_t channels_last; /* a sample is n x channels, not channels x n */

  /* Of a quantised y's scales. Unspecified: f32. Groups may also have f8e8m0, as the MX formats do,
   * and those of 16 f4e2m1 may have f8e4m3, as NVFP4 does. */
  ck_jit_dtype scale_dtype;
} ck_jit_rows_problem;

/* One launch. Start from CK_JIT_ROWS_ARGS_INIT; later releases only append fields. */
typedef struct ck_jit_rows_args {
  size_t struct_size;
  const void* x;
  void* y; /* the backward pass of a softmax reads it, in place of x */
  const void* weight;
  const void* bias;
  const void* residual; /* is added to x, or in the backward pass to dx */
  void* sum;            /* optional: receives x + residual */
  void* mean;           /* f32 (f64 for f64): optional outputs, which the backward pass reads */
  void* rstd;
  void* scale; /* receives a quantised y's scales, packed row by row */
  double eps;

  const void* dy;
  void* dx;
  void* dweight; /* both are optional */
  void* dbias;

  int64_t m, n;                                        /* unset: the problem's */
  int64_t ldx, ldy, ld_residual, ld_sum, ld_dy, ld_dx; /* 0: packed */

  const ck_jit_operand* operands;
  size_t operand_count;
  void* workspace; /* null, or of size 0: the library's own scratch memory is used */
  size_t workspace_size;
} ck_jit_rows_args;

/* clang-format off */
#define CK_JIT_ROWS_ARGS_INIT {                                                            \
    sizeof(ck_jit_rows_args), NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1e-5,  \
    NULL, NULL, NULL, NULL, CK_JIT_UNSET, CK_JIT_UNSET, 0, 0, 0, 0, 0, 0, NULL, 0, NULL, 0}
/* clang-format on */

CK_JIT_API ck_jit_status ck_jit_rows(ck_jit_context* context, const ck_jit_rows_problem* problem,
                                     const ck_jit_rows_args* args, void* stream);
CK_JIT_API ck_jit_status ck_jit_rows_get_workspace_size(ck_jit_context* context,
                                                        const ck_jit_rows_problem* problem,
                                                        const ck_jit_rows_args* args, size_t* size);
/* Checks and copies a problem, for ck_jit_plan_create(), ck_jit_prefetch() and ck_jit_tune(). */
CK_JIT_API ck_jit_status ck_jit_rows_problem_create(const ck_jit_rows_problem* problem,
                                                    ck_jit_problem** handle);
/* The plan must be of a row operation. */
CK_JIT_API ck_jit_status ck_jit_rows_plan_run(const ck_jit_plan* plan, const ck_jit_rows_args* args,
                                              void* stream);

#ifdef __cplusplus
}
#endif

#endif /* CK_JIT_ROWS_H */
