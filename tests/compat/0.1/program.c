/* A C99 program written against release 0.1. It calls every function, on sim. The structs' sizes
 * are written out, as they stand in a program that is never rebuilt. */
#include <ck_jit/ck_jit.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) require(condition, __LINE__)
#define OK(call) REQUIRE((call) == CK_JIT_SUCCESS)

static void require(int holds, int line) {
  if (holds) return;
  fprintf(stderr, "program.c:%d failed. The last error: %s\n", line, ck_jit_last_error());
  exit(1);
}

static ck_jit_context* context;
static ck_jit_gemm_problem* problem;

/* Two 2 x 3 matrices of rows, and two 3 x 2 of columns. */
static const float a[12] = {1, 2, 3, 4, 5, 6, 0, 1, 0, 2, 0, 2};
static const float b[12] = {1, 0, 1, 0, -1, 0, 1, 1, 1, 2, 2, 2};

static int is(const float* d, float d0, float d1, float d2, float d3) {
  return d[0] == d0 && d[1] == d1 && d[2] == d2 && d[3] == d3;
}

static void count_message(ck_jit_log_level level, const char* message, void* count) {
  if (level == CK_JIT_LOG_INFO && message[0] != '\0') ++*(int*)count;
}

static void plans(void) {
  float d[4] = {1, 1, 1, 1};
  ck_jit_gemm_plan* plan = NULL;
  ck_jit_gemm_args args = CK_JIT_GEMM_ARGS_INIT;
  ck_jit_tuning tuning = {0};
  size_t bytes = 1;
  ck_jit_status status;

  OK(ck_jit_gemm_problem_parse(problem, "m=1..4; n=2; k=3; dtype=f32; layout=rcr"));
  status = ck_jit_gemm_plan_create(context, problem, &plan);
  if (status == CK_JIT_NO_COMPILER) {
    printf("skipped: %s\n", ck_jit_last_error());
    exit(77);
  }
  OK(status);
  args.a = a, args.b = b, args.c = d, args.d = d;
  args.m = 2, args.alpha = 2, args.beta = 1;
  OK(ck_jit_gemm_get_workspace_size(context, problem, &args, &bytes));
  REQUIRE(bytes <= ck_jit_gemm_plan_workspace_size(plan));
  OK(ck_jit_gemm_plan_run(plan, &args, NULL));
  REQUIRE(is(d, 9, -3, 21, -9));
  args.m = 5;
  REQUIRE(ck_jit_gemm_plan_run(plan, &args, NULL) == CK_JIT_INVALID_ARGUMENT);
  REQUIRE(ck_jit_last_error()[0] != '\0');
  ck_jit_gemm_plan_destroy(plan);

  OK(ck_jit_gemm_prefetch(context, problem));
  OK(ck_jit_context_wait(context));
  OK(ck_jit_gemm_problem_set_sizes(problem, 4, 32, 128));
  tuning.struct_size = 32;
  OK(ck_jit_gemm_tune(context, problem, 0.01, &tuning));
  REQUIRE(tuning.candidates > 0 && tuning.tuned_seconds > 0 && tuning.untuned_seconds > 0);
}

static void a_fused_batch(void) {
  const int32_t bias[2] = {10, 3};
  float d[8];
  ck_jit_operand operands[2];
  ck_jit_gemm_args args = CK_JIT_GEMM_ARGS_INIT;
  operands[0] = ck_jit_device_operand("bias", bias);
  operands[1] = ck_jit_scalar_operand("s", 2);

  OK(ck_jit_gemm_problem_reset(problem));
  OK(ck_jit_gemm_problem_set_sizes(problem, 2, 2, 3));
  OK(ck_jit_gemm_problem_set_range(problem, CK_JIT_DIMENSION_K, CK_JIT_SIZE_DYNAMIC, 1, 8));
  OK(ck_jit_gemm_problem_set_matrix(problem, CK_JIT_MATRIX_A, CK_JIT_F32, CK_JIT_ROW_MAJOR, 3));
  OK(ck_jit_gemm_problem_set_batch(problem, 2, 1));
  OK(ck_jit_gemm_problem_set_strides(problem, CK_JIT_MATRIX_B, 0, CK_JIT_UNSET));
  OK(ck_jit_gemm_problem_set_pointer_arrays(problem, 0));
  OK(ck_jit_gemm_problem_set_math(problem, CK_JIT_MATH_KEEP_DENORMALS));
  OK(ck_jit_gemm_problem_set_epilogue(problem, "relu(acc + bias[n]) * s"));
  OK(ck_jit_gemm_problem_add_operand_type(problem, "bias", CK_JIT_I32, CK_JIT_LAYOUT_UNSPECIFIED));
  args.a = a, args.b = b, args.d = d;
  args.operands = operands, args.operand_count = 2;
  OK(ck_jit_gemm(context, problem, &args, NULL));
  REQUIRE(is(d, 28, 2, 40, 0) && is(d + 4, 20, 4, 28, 6));
}

static void scaled_groups(void) {
  const int32_t offsets[3] = {0, 1, 2};
  const float scales[2] = {1, 10};
  float d[4];
  ck_jit_gemm_args args = CK_JIT_GEMM_ARGS_INIT;
  OK(ck_jit_gemm_problem_parse(problem, "m=2; n=2; k=3; dtype=f32"));
  OK(ck_jit_gemm_problem_set_groups(problem, CK_JIT_GROUPING_ROWS, 2));
  OK(ck_jit_gemm_problem_set_scale(problem, CK_JIT_MATRIX_B, CK_JIT_SCALING_TENSOR, 0, CK_JIT_F32,
                                   CK_JIT_LAYOUT_UNSPECIFIED, 0));
  args.a = a, args.b = b, args.d = d;
  args.struct_size = 272;
  args.group_offsets = offsets, args.b_scale = scales, args.b_scale_count = 2;
  OK(ck_jit_gemm(context, problem, &args, NULL));
  REQUIRE(is(d, 4, -2, 150, 300));
}

/* The order of a u4 B's nibbles is a stored format. */
static void packed_weights(void) {
  const uint32_t qweight[8] = {0x76543210}, qzeros = 0x00000007;
  uint32_t packed[8];
  float zeros[8];
  ck_jit_weight_packing packing = {0};
  packing.struct_size = 80;
  packing.format = CK_JIT_WEIGHTS_GPTQ, packing.zero_dtype = CK_JIT_F32;
  packing.k = 8, packing.n = 8, packing.group_size = 8;
  packing.qweight = qweight, packing.qzeros = &qzeros, packing.b = packed, packing.b_zero = zeros;
  OK(ck_jit_pack_weights(&packing));
  REQUIRE(packed[0] == 0x75316420 && is(zeros, 8, 1, 1, 1));
}

static void hipblas_calls(void) {
  const float one = 1, zero = 0;
  float c[8];
  const void *as[2] = {a + 6, a}, *bs[2] = {b, b + 6};
  void* cs[2];
  cs[0] = c, cs[1] = c + 4;
  OK(ck_jit_gemm_ex(context, CK_JIT_OP_T, CK_JIT_OP_N, 2, 2, 3, &one, a, CK_JIT_F32, 3, b,
                    CK_JIT_F32, 3, &zero, c, CK_JIT_F32, 2, CK_JIT_COMPUTE_32F, CK_JIT_GEMM_DEFAULT,
                    NULL));
  REQUIRE(is(c, 4, 10, -2, -5));
  /* 0 is HIP_R_32F, and 151 HIPBLAS_R_32F. */
  OK(ck_jit_gemm_strided_batched_ex(context, CK_JIT_OP_C, CK_JIT_OP_N, 2, 2, 3, &one, a, 0, 3, 6, b,
                                    0, 3, 6, &zero, c, 0, 2, 4, 2, CK_JIT_COMPUTE_32F,
                                    CK_JIT_GEMM_DEFAULT, NULL));
  REQUIRE(is(c + 4, 1, 4, 2, 8));
  OK(ck_jit_gemm_batched_ex(context, CK_JIT_OP_T, CK_JIT_OP_N, 2, 2, 3, &one, as, 151, 3, bs, 151,
                            3, &zero, cs, 151, 2, 2, 151, CK_JIT_GEMM_DEFAULT, NULL));
  REQUIRE(is(c, 0, 4, -1, 0) && is(c + 4, 6, 15, 12, 30));
}

int main(void) {
  const ck_jit_option options[] = {
      {"device", "sim:gfx942"}, {"on_miss", "compile"},     {"cache", "off"},
      {"system_cache", "off"},  {"cache_size", "1G"},       {"record", ""},
      {"log", "info"},          {"rocm_path", ""},          {"helper", ""},
      {"lock_timeout", "20"},   {"compile_timeout", "300"}, {"max_kernels", "8192"}};
  ck_jit_counters counters = {0};
  ck_jit_device_info device = {0};
  char version[40];
  int messages = 0;

  sprintf(version, "%d.%d.%d", CK_JIT_VERSION_MAJOR, CK_JIT_VERSION_MINOR, CK_JIT_VERSION_PATCH);
  REQUIRE(strcmp(ck_jit_version(), version) == 0);
  REQUIRE(strcmp(ck_jit_status_name(CK_JIT_CACHE_MISS), "cache_miss") == 0);
  REQUIRE(strcmp(ck_jit_status_name(-1), "unknown") == 0);

  OK(ck_jit_context_create(options, sizeof options / sizeof options[0], &context));
  OK(ck_jit_context_set_log_callback(context, count_message, &messages));
  OK(ck_jit_gemm_problem_create(&problem));
  plans();
  a_fused_batch();
  scaled_groups();
  packed_weights();
  hipblas_calls();

  counters.struct_size = 112, device.struct_size = 40;
  OK(ck_jit_context_get_counters(context, &counters));
  REQUIRE(counters.compiles > 0 && counters.failed_compiles == 0 && messages > 0);
  OK(ck_jit_context_get_device_info(context, &device));
  REQUIRE(strcmp(device.platform, "sim") == 0 && strcmp(device.target, "sim:gfx942") == 0);
  ck_jit_gemm_problem_destroy(problem);
  ck_jit_context_destroy(context);
  return 0;
}
