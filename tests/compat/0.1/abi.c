/* Release 0.1's binary interface on 64-bit Linux, which programs that are never rebuilt rely on:
 * each constant's value, each field's place and each function's type. It only has to compile. */
#include <ck_jit/ck_jit.h>

#define JOIN(x, y) x##y
#define NAME(line) JOIN(pinned_, line)
#define PIN(condition) typedef char NAME(__LINE__)[(condition) ? 1 : -1]
#define FIELD(type, field, offset, bytes) \
  PIN(offsetof(type, field) == (offset) && sizeof(((type*)0)->field) == (bytes))

PIN(CK_JIT_UNSET == INT64_MIN);
PIN(CK_JIT_MAX_SIZE >= 2147483647);

PIN(sizeof(ck_jit_status) == 4);
PIN(CK_JIT_SUCCESS == 0);
PIN(CK_JIT_INVALID_ARGUMENT == 1);
PIN(CK_JIT_UNKNOWN_TARGET == 2);
PIN(CK_JIT_NO_DEVICE == 3);
PIN(CK_JIT_NO_COMPILER == 4);
PIN(CK_JIT_COMPILE_FAILED == 5);
PIN(CK_JIT_CACHE_MISS == 6);
PIN(CK_JIT_DEVICE_ERROR == 7);
PIN(CK_JIT_OUT_OF_MEMORY == 8);
PIN(CK_JIT_INTERNAL_ERROR == 9);

PIN(sizeof(ck_jit_dtype) == 4);
PIN(CK_JIT_DTYPE_UNSPECIFIED == 0);
PIN(CK_JIT_F64 == 201);
PIN(CK_JIT_F32 == 202);
PIN(CK_JIT_F16 == 203);
PIN(CK_JIT_BF16 == 204);
PIN(CK_JIT_I8 == 205);
PIN(CK_JIT_I32 == 206);
PIN(CK_JIT_F8E4M3 == 207);
PIN(CK_JIT_F8E5M2 == 208);
PIN(CK_JIT_F8E4M3FNUZ == 209);
PIN(CK_JIT_F8E5M2FNUZ == 210);
PIN(CK_JIT_U4 == 211);

PIN(sizeof(ck_jit_layout) == 4);
PIN(CK_JIT_LAYOUT_UNSPECIFIED == 0);
PIN(CK_JIT_ROW_MAJOR == 1);
PIN(CK_JIT_COL_MAJOR == 2);

PIN(sizeof(ck_jit_sizing) == 4);
PIN(CK_JIT_SIZE_AUTOMATIC == 0);
PIN(CK_JIT_SIZE_FIXED == 1);
PIN(CK_JIT_SIZE_DYNAMIC == 2);

PIN(sizeof(ck_jit_math) == 4);
PIN(CK_JIT_MATH_STANDARD == 0);
PIN(CK_JIT_MATH_TF32 == 1);
PIN(CK_JIT_MATH_KEEP_DENORMALS == 2);

PIN(sizeof(ck_jit_scaling) == 4);
PIN(CK_JIT_SCALING_NONE == 0);
PIN(CK_JIT_SCALING_TENSOR == 1);
PIN(CK_JIT_SCALING_CHANNEL == 2);
PIN(CK_JIT_SCALING_GROUP == 3);
PIN(CK_JIT_SCALING_BLOCK == 4);

PIN(sizeof(ck_jit_grouping) == 4);
PIN(CK_JIT_GROUPING_NONE == 0);
PIN(CK_JIT_GROUPING_ROWS == 1);

PIN(sizeof(ck_jit_weight_format) == 4);
PIN(CK_JIT_WEIGHTS_GPTQ == 1);
PIN(CK_JIT_WEIGHTS_GPTQ_V2 == 2);
PIN(CK_JIT_WEIGHTS_AWQ == 3);

PIN(sizeof(ck_jit_log_level) == 4);
PIN(CK_JIT_LOG_WARNING == 1);
PIN(CK_JIT_LOG_INFO == 2);
PIN(CK_JIT_LOG_DEBUG == 3);

PIN(sizeof(ck_jit_matrix) == 4);
PIN(CK_JIT_MATRIX_A == 0);
PIN(CK_JIT_MATRIX_B == 1);
PIN(CK_JIT_MATRIX_C == 2);
PIN(CK_JIT_MATRIX_D == 3);

PIN(sizeof(ck_jit_dimension) == 4);
PIN(CK_JIT_DIMENSION_M == 0);
PIN(CK_JIT_DIMENSION_N == 1);
PIN(CK_JIT_DIMENSION_K == 2);

PIN(sizeof(ck_jit_operation) == 4);
PIN(CK_JIT_OP_N == 111);
PIN(CK_JIT_OP_T == 112);
PIN(CK_JIT_OP_C == 113);

PIN(sizeof(ck_jit_compute_type) == 4);
PIN(CK_JIT_COMPUTE_16F == 0);
PIN(CK_JIT_COMPUTE_32F == 2);
PIN(CK_JIT_COMPUTE_32F_FAST_TF32 == 6);
PIN(CK_JIT_COMPUTE_64F == 7);
PIN(CK_JIT_COMPUTE_32I == 9);

PIN(sizeof(ck_jit_gemm_algo) == 4);
PIN(CK_JIT_GEMM_DEFAULT == 160);

FIELD(ck_jit_operand, name, 0, 8);
FIELD(ck_jit_operand, data, 8, 8);
FIELD(ck_jit_operand, value, 16, 8);
FIELD(ck_jit_operand, ld, 24, 8);
FIELD(ck_jit_operand, stride, 32, 8);
FIELD(ck_jit_operand, outer_stride, 40, 8);
FIELD(ck_jit_operand, group_stride, 48, 8);

FIELD(ck_jit_gemm_args, struct_size, 0, 8);
FIELD(ck_jit_gemm_args, a, 8, 8);
FIELD(ck_jit_gemm_args, b, 16, 8);
FIELD(ck_jit_gemm_args, c, 24, 8);
FIELD(ck_jit_gemm_args, d, 32, 8);
FIELD(ck_jit_gemm_args, alpha, 40, 8);
FIELD(ck_jit_gemm_args, beta, 48, 8);
FIELD(ck_jit_gemm_args, m, 56, 8);
FIELD(ck_jit_gemm_args, n, 64, 8);
FIELD(ck_jit_gemm_args, k, 72, 8);
FIELD(ck_jit_gemm_args, lda, 80, 8);
FIELD(ck_jit_gemm_args, ldb, 88, 8);
FIELD(ck_jit_gemm_args, ldc, 96, 8);
FIELD(ck_jit_gemm_args, ldd, 104, 8);
FIELD(ck_jit_gemm_args, batch, 112, 8);
FIELD(ck_jit_gemm_args, outer_batch, 120, 8);
FIELD(ck_jit_gemm_args, stride_a, 128, 8);
FIELD(ck_jit_gemm_args, stride_b, 136, 8);
FIELD(ck_jit_gemm_args, stride_c, 144, 8);
FIELD(ck_jit_gemm_args, stride_d, 152, 8);
FIELD(ck_jit_gemm_args, outer_stride_a, 160, 8);
FIELD(ck_jit_gemm_args, outer_stride_b, 168, 8);
FIELD(ck_jit_gemm_args, outer_stride_c, 176, 8);
FIELD(ck_jit_gemm_args, outer_stride_d, 184, 8);
FIELD(ck_jit_gemm_args, workspace, 192, 8);
FIELD(ck_jit_gemm_args, workspace_size, 200, 8);
FIELD(ck_jit_gemm_args, operands, 208, 8); /* NOLINT(bugprone-sizeof-expression) */
FIELD(ck_jit_gemm_args, operand_count, 216, 8);
FIELD(ck_jit_gemm_args, a_scale, 224, 8);
FIELD(ck_jit_gemm_args, b_scale, 232, 8);
FIELD(ck_jit_gemm_args, b_zero, 240, 8);
FIELD(ck_jit_gemm_args, a_scale_count, 248, 8);
FIELD(ck_jit_gemm_args, b_scale_count, 256, 8);
FIELD(ck_jit_gemm_args, group_offsets, 264, 8);

FIELD(ck_jit_weight_packing, struct_size, 0, 8);
FIELD(ck_jit_weight_packing, format, 8, 4);
FIELD(ck_jit_weight_packing, zero_dtype, 12, 4);
FIELD(ck_jit_weight_packing, k, 16, 8);
FIELD(ck_jit_weight_packing, n, 24, 8);
FIELD(ck_jit_weight_packing, group_size, 32, 8);
FIELD(ck_jit_weight_packing, qweight, 40, 8);
FIELD(ck_jit_weight_packing, qzeros, 48, 8);
FIELD(ck_jit_weight_packing, g_idx, 56, 8);
FIELD(ck_jit_weight_packing, b, 64, 8);
FIELD(ck_jit_weight_packing, b_zero, 72, 8);

FIELD(ck_jit_option, name, 0, 8);
FIELD(ck_jit_option, value, 8, 8);

FIELD(ck_jit_counters, struct_size, 0, 8);
FIELD(ck_jit_counters, memory_hits, 8, 8);
FIELD(ck_jit_counters, system_cache_hits, 16, 8);
FIELD(ck_jit_counters, user_cache_hits, 24, 8);
FIELD(ck_jit_counters, misses, 32, 8);
FIELD(ck_jit_counters, compiles, 40, 8);
FIELD(ck_jit_counters, failed_compiles, 48, 8);
FIELD(ck_jit_counters, fallbacks, 56, 8);
FIELD(ck_jit_counters, loaded_kernels, 64, 8);
FIELD(ck_jit_counters, warnings, 72, 8);
FIELD(ck_jit_counters, compile_seconds, 80, 8);
FIELD(ck_jit_counters, cache_seconds, 88, 8);
FIELD(ck_jit_counters, wait_seconds, 96, 8);
FIELD(ck_jit_counters, load_seconds, 104, 8);

FIELD(ck_jit_device_info, struct_size, 0, 8);
FIELD(ck_jit_device_info, platform, 8, 8);
FIELD(ck_jit_device_info, target, 16, 8);
FIELD(ck_jit_device_info, model, 24, 8);
FIELD(ck_jit_device_info, index, 32, 4);
FIELD(ck_jit_device_info, compute_units, 36, 4);

FIELD(ck_jit_tuning, struct_size, 0, 8);
FIELD(ck_jit_tuning, candidates, 8, 8);
FIELD(ck_jit_tuning, untuned_seconds, 16, 8);
FIELD(ck_jit_tuning, tuned_seconds, 24, 8);
PIN(sizeof(ck_jit_option) == 16); /* it comes in arrays, and has no struct_size */

/* A function of any other type is an error here. */
const char* (*const pinned_version)(void) = ck_jit_version;
const char* (*const pinned_last_error)(void) = ck_jit_last_error;
const char* (*const pinned_status_name)(int32_t) = ck_jit_status_name;
int32_t (*const pinned_context_create)(const ck_jit_option*, size_t,
                                       ck_jit_context**) = ck_jit_context_create;
void (*const pinned_context_destroy)(ck_jit_context*) = ck_jit_context_destroy;
int32_t (*const pinned_context_set_log_callback)(ck_jit_context*,
                                                 void (*)(int32_t, const char*, void*),
                                                 void*) = ck_jit_context_set_log_callback;
int32_t (*const pinned_context_get_counters)(ck_jit_context*,
                                             ck_jit_counters*) = ck_jit_context_get_counters;
int32_t (*const pinned_context_get_device_info)(ck_jit_context*, ck_jit_device_info*) =
    ck_jit_context_get_device_info;
int32_t (*const pinned_context_wait)(ck_jit_context*) = ck_jit_context_wait;
int32_t (*const pinned_gemm_problem_create)(ck_jit_gemm_problem**) = ck_jit_gemm_problem_create;
void (*const pinned_gemm_problem_destroy)(ck_jit_gemm_problem*) = ck_jit_gemm_problem_destroy;
int32_t (*const pinned_gemm_problem_reset)(ck_jit_gemm_problem*) = ck_jit_gemm_problem_reset;
int32_t (*const pinned_gemm_problem_parse)(ck_jit_gemm_problem*,
                                           const char*) = ck_jit_gemm_problem_parse;
int32_t (*const pinned_gemm_problem_set_sizes)(ck_jit_gemm_problem*, int64_t, int64_t,
                                               int64_t) = ck_jit_gemm_problem_set_sizes;
int32_t (*const pinned_gemm_problem_set_range)(ck_jit_gemm_problem*, int32_t, int32_t, int64_t,
                                               int64_t) = ck_jit_gemm_problem_set_range;
int32_t (*const pinned_gemm_problem_set_matrix)(ck_jit_gemm_problem*, int32_t, int32_t, int32_t,
                                                int64_t) = ck_jit_gemm_problem_set_matrix;
int32_t (*const pinned_gemm_problem_set_batch)(ck_jit_gemm_problem*, int64_t,
                                               int64_t) = ck_jit_gemm_problem_set_batch;
int32_t (*const pinned_gemm_problem_set_strides)(ck_jit_gemm_problem*, int32_t, int64_t,
                                                 int64_t) = ck_jit_gemm_problem_set_strides;
int32_t (*const pinned_gemm_problem_set_pointer_arrays)(ck_jit_gemm_problem*, int) =
    ck_jit_gemm_problem_set_pointer_arrays;
int32_t (*const pinned_gemm_problem_set_math)(ck_jit_gemm_problem*,
                                              int32_t) = ck_jit_gemm_problem_set_math;
int32_t (*const pinned_gemm_problem_set_epilogue)(ck_jit_gemm_problem*,
                                                  const char*) = ck_jit_gemm_problem_set_epilogue;
int32_t (*const pinned_gemm_problem_add_operand_type)(
    ck_jit_gemm_problem*, const char*, int32_t, int32_t) = ck_jit_gemm_problem_add_operand_type;
int32_t (*const pinned_gemm_problem_set_scale)(ck_jit_gemm_problem*, int32_t, int32_t, int64_t,
                                               int32_t, int32_t,
                                               int) = ck_jit_gemm_problem_set_scale;
int32_t (*const pinned_gemm_problem_set_groups)(ck_jit_gemm_problem*, int32_t,
                                                int64_t) = ck_jit_gemm_problem_set_groups;
int32_t (*const pinned_gemm)(ck_jit_context*, const ck_jit_gemm_problem*, const ck_jit_gemm_args*,
                             void*) = ck_jit_gemm;
int32_t (*const pinned_gemm_get_workspace_size)(ck_jit_context*, const ck_jit_gemm_problem*,
                                                const ck_jit_gemm_args*,
                                                size_t*) = ck_jit_gemm_get_workspace_size;
int32_t (*const pinned_gemm_plan_create)(ck_jit_context*, const ck_jit_gemm_problem*,
                                         ck_jit_gemm_plan**) = ck_jit_gemm_plan_create;
void (*const pinned_gemm_plan_destroy)(ck_jit_gemm_plan*) = ck_jit_gemm_plan_destroy;
size_t (*const pinned_gemm_plan_workspace_size)(const ck_jit_gemm_plan*) =
    ck_jit_gemm_plan_workspace_size;
int32_t (*const pinned_gemm_plan_run)(const ck_jit_gemm_plan*, const ck_jit_gemm_args*,
                                      void*) = ck_jit_gemm_plan_run;
int32_t (*const pinned_gemm_prefetch)(ck_jit_context*,
                                      const ck_jit_gemm_problem*) = ck_jit_gemm_prefetch;
int32_t (*const pinned_gemm_tune)(ck_jit_context*, const ck_jit_gemm_problem*, double,
                                  ck_jit_tuning*) = ck_jit_gemm_tune;
int32_t (*const pinned_pack_weights)(const ck_jit_weight_packing*) = ck_jit_pack_weights;
int32_t (*const pinned_gemm_ex)(ck_jit_context*, int32_t, int32_t, int64_t, int64_t, int64_t,
                                const void*, const void*, int32_t, int64_t, const void*, int32_t,
                                int64_t, const void*, void*, int32_t, int64_t, int32_t, int32_t,
                                void*) = ck_jit_gemm_ex;
int32_t (*const pinned_gemm_batched_ex)(ck_jit_context*, int32_t, int32_t, int64_t, int64_t,
                                        int64_t, const void*, const void* const*, int32_t, int64_t,
                                        const void* const*, int32_t, int64_t, const void*,
                                        void* const*, int32_t, int64_t, int64_t, int32_t, int32_t,
                                        void*) = ck_jit_gemm_batched_ex;
int32_t (*const pinned_gemm_strided_batched_ex)(ck_jit_context*, int32_t, int32_t, int64_t, int64_t,
                                                int64_t, const void*, const void*, int32_t, int64_t,
                                                int64_t, const void*, int32_t, int64_t, int64_t,
                                                const void*, void*, int32_t, int64_t, int64_t,
                                                int64_t, int32_t, int32_t,
                                                void*) = ck_jit_gemm_strided_batched_ex;
