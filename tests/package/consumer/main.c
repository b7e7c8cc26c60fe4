/* One fused product through the C API, from C99. Exits with 0 if it is right. */
#include <ck_jit/ck_jit.h>

#include <stdio.h>

#define REQUIRE(condition)                                        \
  if (!(condition)) {                                             \
    fprintf(stderr, "%s: %s\n", #condition, ck_jit_last_error()); \
    return 1;                                                     \
  }

int main(void) {
  const float a[2][3] = {{1, 2, 3}, {4, 5, 6}}, b[2][3] = {{1, 0, 1}, {0, -1, 0}};
  const float bias[2] = {10, 3};
  float d[2][2] = {{0}};
  const ck_jit_option device = {"device", "sim:gfx942"};
  const ck_jit_operand operand = ck_jit_device_operand("bias", bias);
  ck_jit_gemm_args args = CK_JIT_GEMM_ARGS_INIT;
  ck_jit_context* context = NULL;
  ck_jit_gemm_problem* problem = NULL;

  REQUIRE(ck_jit_context_create(&device, 1, &context) == CK_JIT_SUCCESS)
  REQUIRE(ck_jit_gemm_problem_create(&problem) == CK_JIT_SUCCESS)
  ck_jit_gemm_problem_set_sizes(problem, 2, 2, 3);
  ck_jit_gemm_problem_set_matrix(problem, CK_JIT_MATRIX_A, CK_JIT_F32, CK_JIT_ROW_MAJOR, 0);
  ck_jit_gemm_problem_set_epilogue(problem, "relu(acc + bias[n])");
  args.a = a, args.b = b, args.d = d;
  args.operands = &operand, args.operand_count = 1;
  REQUIRE(ck_jit_gemm(context, problem, &args, NULL) == CK_JIT_SUCCESS)
  REQUIRE(d[0][0] == 14 && d[0][1] == 1 && d[1][0] == 20 && d[1][1] == 0)
  ck_jit_gemm_problem_destroy(problem);
  ck_jit_context_destroy(context);
  return 0;
}
