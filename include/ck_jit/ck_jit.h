/* ck_jit: D = epilogue(alpha * A * B + beta * C), by kernels that are compiled at run time.
 *
 * Contexts and plans may be shared between threads. A problem may be read by many threads, but
 * not while one changes it. A null context is the process's default one. */
#ifndef CK_JIT_CK_JIT_H
#define CK_JIT_CK_JIT_H

#include <ck_jit/types.h>

#define CK_JIT_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ck_jit_context ck_jit_context;
typedef struct ck_jit_gemm_problem ck_jit_gemm_problem;
typedef struct ck_jit_gemm_plan ck_jit_gemm_plan;

/* "major.minor.patch" of the library that is loaded. */
CK_JIT_API const char* ck_jit_version(void);
/* Why this thread's latest failed call failed. Valid until its next failure. */
CK_JIT_API const char* ck_jit_last_error(void);
/* Such as "cache_miss"; "unknown" for a status that this release does not have. */
CK_JIT_API const char* ck_jit_status_name(ck_jit_status status);

/* ---- Contexts ---- */

/* An option such as "on_miss" overrides the variable of that name, CK_JIT_ON_MISS. */
typedef struct ck_jit_option {
  const char* name;
  const char* value;
} ck_jit_option;

/* Opens no file and no device: that waits for the first product. */
CK_JIT_API ck_jit_status ck_jit_context_create(const ck_jit_option* options, size_t count,
                                               ck_jit_context** context);
/* Abandons background work. The context's plans stay valid. */
CK_JIT_API void ck_jit_context_destroy(ck_jit_context* context);

typedef int32_t ck_jit_log_level;
enum { CK_JIT_LOG_WARNING = 1, CK_JIT_LOG_INFO = 2, CK_JIT_LOG_DEBUG = 3 };

/* May be called from any thread, and must not launch, plan or wait through the library. */
typedef void (*ck_jit_log_callback)(ck_jit_log_level level, const char* message, void* user_data);
/* Sends the messages that the option "log" allows to `callback`; null: to standard error. */
CK_JIT_API ck_jit_status ck_jit_context_set_log_callback(ck_jit_context* context,
                                                         ck_jit_log_callback callback,
                                                         void* user_data);

/* Totals since the context was made. Set struct_size; later releases only append fields. */
typedef struct ck_jit_counters {
  size_t struct_size;
  uint64_t memory_hits;       /* gemm calls whose kernel was loaded already */
  uint64_t system_cache_hits; /* kernels read from a read-only file */
  uint64_t user_cache_hits;   /* kernels read from the writable file */
  uint64_t misses;            /* kernels that no file held when they were first needed */
  uint64_t compiles;
  uint64_t failed_compiles;
  uint64_t fallbacks; /* gemm calls that ran the generic kernel for want of their own */
  uint64_t loaded_kernels;
  uint64_t warnings;
  double compile_seconds;
  double cache_seconds; /* reading and writing files */
  double wait_seconds;  /* for the compiles of other processes */
  double load_seconds;
} ck_jit_counters;

CK_JIT_API ck_jit_status ck_jit_context_get_counters(ck_jit_context* context,
                                                     ck_jit_counters* counters);

/* Set struct_size; later releases only append fields. The strings last as long as the process. */
typedef struct ck_jit_device_info {
  size_t struct_size;
  const char* platform; /* "hip", "cuda" or "sim" */
  const char* target;   /* "gfx90a:sramecc+:xnack-" */
  const char* model;    /* "AMD Instinct MI300X" */
  int32_t index;
  int32_t compute_units;
} ck_jit_device_info;

/* Describes the device that this thread's products would run on, and opens it if need be. */
CK_JIT_API ck_jit_status ck_jit_context_get_device_info(ck_jit_context* context,
                                                        ck_jit_device_info* info);

/* Returns when all prefetches and background compiles are done, with their first failure. */
CK_JIT_API ck_jit_status ck_jit_context_wait(ck_jit_context* context);

/* Lends the library's own scratch memory on the current device, for what this thread queues on
 * `stream` until it returns it. No launch that may overlap those gets it, in a graph's replays
 * either. Neither function waits for the device. */
CK_JIT_API ck_jit_status ck_jit_borrow_scratch(ck_jit_context* context, size_t bytes, void* stream,
                                               void** memory);
CK_JIT_API ck_jit_status ck_jit_return_scratch(ck_jit_context* context, void* memory, void* stream);

/* ---- Problems ----
 * The setters fill the fields of ck_jit::GemmProblem, which <ck_jit/types.hpp> describes. The
 * values are checked when the problem is used. */

typedef int32_t ck_jit_matrix;
enum { CK_JIT_MATRIX_A = 0, CK_JIT_MATRIX_B = 1, CK_JIT_MATRIX_C = 2, CK_JIT_MATRIX_D = 3 };

typedef int32_t ck_jit_dimension;
enum { CK_JIT_DIMENSION_M = 0, CK_JIT_DIMENSION_N = 1, CK_JIT_DIMENSION_K = 2 };

CK_JIT_API ck_jit_status ck_jit_gemm_problem_create(ck_jit_gemm_problem** problem);
CK_JIT_API void ck_jit_gemm_problem_destroy(ck_jit_gemm_problem* problem);
/* Gives every field its default. */
CK_JIT_API ck_jit_status ck_jit_gemm_problem_reset(ck_jit_gemm_problem* problem);
/* Sets every field from text such as "m=1..8192; n=6144; k=4096; dtype=bf16; layout=rcr". */
CK_JIT_API ck_jit_status ck_jit_gemm_problem_parse(ck_jit_gemm_problem* problem, const char* text);

CK_JIT_API ck_jit_status ck_jit_gemm_problem_set_sizes(ck_jit_gemm_problem* problem, int64_t m,
                                                       int64_t n, int64_t k);
CK_JIT_API ck_jit_status ck_jit_gemm_problem_set_range(ck_jit_gemm_problem* problem,
                                                       ck_jit_dimension dimension,
                                                       ck_jit_sizing sizing, int64_t min,
                                                       int64_t max);
/* A leading dimension of 0 is packed. */
CK_JIT_API ck_jit_status ck_jit_gemm_problem_set_matrix(ck_jit_gemm_problem* problem,
                                                        ck_jit_matrix matrix, ck_jit_dtype dtype,
                                                        ck_jit_layout layout, int64_t ld);
CK_JIT_API ck_jit_status ck_jit_gemm_problem_set_batch(ck_jit_gemm_problem* problem, int64_t batch,
                                                       int64_t outer_batch);
/* CK_JIT_UNSET is packed, and 0 broadcasts. */
CK_JIT_API ck_jit_status ck_jit_gemm_problem_set_strides(ck_jit_gemm_problem* problem,
                                                         ck_jit_matrix matrix, int64_t stride,
                                                         int64_t outer_stride);
CK_JIT_API ck_jit_status ck_jit_gemm_problem_set_pointer_arrays(ck_jit_gemm_problem* problem,
                                                                int enabled);
CK_JIT_API ck_jit_status ck_jit_gemm_problem_set_math(ck_jit_gemm_problem* problem,
                                                      ck_jit_math math);
/* Null or "" is no epilogue. */
CK_JIT_API ck_jit_status ck_jit_gemm_problem_set_epilogue(ck_jit_gemm_problem* problem,
                                                          const char* expression);
CK_JIT_API ck_jit_status ck_jit_gemm_problem_add_operand_type(ck_jit_gemm_problem* problem,
                                                              const char* name, ck_jit_dtype dtype,
                                                              ck_jit_layout layout);
/* `matrix` is A or B. */
CK_JIT_API ck_jit_status ck_jit_gemm_problem_set_scale(ck_jit_gemm_problem* problem,
                                                       ck_jit_matrix matrix, ck_jit_scaling scaling,
                                                       int64_t size, ck_jit_dtype dtype,
                                                       ck_jit_layout layout, int zero_points);
CK_JIT_API ck_jit_status ck_jit_gemm_problem_set_groups(ck_jit_gemm_problem* problem,
                                                        ck_jit_grouping grouping, int64_t count);

/* ---- Products ----
 * They run on the calling thread's current device. `stream` is a hipStream_t (or cudaStream_t) of
 * that device, or null for the default stream. */

CK_JIT_API ck_jit_status ck_jit_gemm(ck_jit_context* context, const ck_jit_gemm_problem* problem,
                                     const ck_jit_gemm_args* args, void* stream);

/* The bytes of workspace that ck_jit_gemm() would use for these very arguments, whose alignment
 * counts. It compiles nothing, and is as quick as a warm lookup. */
CK_JIT_API ck_jit_status ck_jit_gemm_get_workspace_size(ck_jit_context* context,
                                                        const ck_jit_gemm_problem* problem,
                                                        const ck_jit_gemm_args* args, size_t* size);

/* Loads every kernel that the problem's ranges need. The problem may be destroyed afterwards. */
CK_JIT_API ck_jit_status ck_jit_gemm_plan_create(ck_jit_context* context,
                                                 const ck_jit_gemm_problem* problem,
                                                 ck_jit_gemm_plan** plan);
CK_JIT_API void ck_jit_gemm_plan_destroy(ck_jit_gemm_plan* plan);
/* The bytes of workspace that cover every launch of the plan. */
CK_JIT_API size_t ck_jit_gemm_plan_workspace_size(const ck_jit_gemm_plan* plan);
/* Takes no lock, reads no file and never synchronises, so a graph can capture it. */
CK_JIT_API ck_jit_status ck_jit_gemm_plan_run(const ck_jit_gemm_plan* plan,
                                              const ck_jit_gemm_args* args, void* stream);

/* Checks the problem and returns, while its kernels are fetched or compiled in the background. */
CK_JIT_API ck_jit_status ck_jit_gemm_prefetch(ck_jit_context* context,
                                              const ck_jit_gemm_problem* problem);

/* Set struct_size; later releases only append fields. Times are of one launch at each size that
 * was tuned, summed. */
typedef struct ck_jit_tuning {
  size_t struct_size;
  uint64_t candidates; /* kernels that were checked and timed */
  double untuned_seconds;
  double tuned_seconds;
} ck_jit_tuning;

/* Times the most promising kernels for about `budget_seconds`, and stores the fastest for this
 * model of device. It synchronises the device. `result` may be null. */
CK_JIT_API ck_jit_status ck_jit_gemm_tune(ck_jit_context* context,
                                          const ck_jit_gemm_problem* problem, double budget_seconds,
                                          ck_jit_tuning* result);

/* Rearranges a GPTQ or AWQ layer into a u4 B and its zero points, on the host. The checkpoint's
 * scales serve as they are, as a row-major b_scale. */
CK_JIT_API ck_jit_status ck_jit_pack_weights(const ck_jit_weight_packing* packing);

/* ---- hipBLAS's interface ----
 * C = alpha * op(A) * op(B) + beta * C on column-major matrices, with every size dynamic. These
 * take the arguments of hipblasGemmEx() and its batched forms, with a context for the handle and
 * the stream at the end. hipBLAS's own constants serve, and the ones here have the same values.
 *
 * A type is a hipDataType, a hipblasDatatype_t or a ck_jit_dtype. alpha and beta are in host
 * memory, and of the compute type: f16, float, double or int32_t. */

typedef int32_t ck_jit_operation;
enum { CK_JIT_OP_N = 111, CK_JIT_OP_T = 112, CK_JIT_OP_C = 113 };

/* Or any other hipblasComputeType_t of these widths, or a hipblasDatatype_t. */
typedef int32_t ck_jit_compute_type;
enum {
  CK_JIT_COMPUTE_16F = 0, /* the sums are f32 all the same */
  CK_JIT_COMPUTE_32F = 2,
  CK_JIT_COMPUTE_32F_FAST_TF32 = 6,
  CK_JIT_COMPUTE_64F = 7,
  CK_JIT_COMPUTE_32I = 9
};

typedef int32_t ck_jit_gemm_algo;
enum { CK_JIT_GEMM_DEFAULT = 160 };

CK_JIT_API ck_jit_status ck_jit_gemm_ex(ck_jit_context* context, ck_jit_operation trans_a,
                                        ck_jit_operation trans_b, int64_t m, int64_t n, int64_t k,
                                        const void* alpha, const void* a, int32_t a_type,
                                        int64_t lda, const void* b, int32_t b_type, int64_t ldb,
                                        const void* beta, void* c, int32_t c_type, int64_t ldc,
                                        ck_jit_compute_type compute_type, ck_jit_gemm_algo algo,
                                        void* stream);

/* a, b and c are device arrays of batch_count pointers. */
CK_JIT_API ck_jit_status ck_jit_gemm_batched_ex(
    ck_jit_context* context, ck_jit_operation trans_a, ck_jit_operation trans_b, int64_t m,
    int64_t n, int64_t k, const void* alpha, const void* const* a, int32_t a_type, int64_t lda,
    const void* const* b, int32_t b_type, int64_t ldb, const void* beta, void* const* c,
    int32_t c_type, int64_t ldc, int64_t batch_count, ck_jit_compute_type compute_type,
    ck_jit_gemm_algo algo, void* stream);

/* Strides count elements. One of 0 shares A or B among the batch. */
CK_JIT_API ck_jit_status ck_jit_gemm_strided_batched_ex(
    ck_jit_context* context, ck_jit_operation trans_a, ck_jit_operation trans_b, int64_t m,
    int64_t n, int64_t k, const void* alpha, const void* a, int32_t a_type, int64_t lda,
    int64_t stride_a, const void* b, int32_t b_type, int64_t ldb, int64_t stride_b,
    const void* beta, void* c, int32_t c_type, int64_t ldc, int64_t stride_c, int64_t batch_count,
    ck_jit_compute_type compute_type, ck_jit_gemm_algo algo, void* stream);

/* Any operation, described by text and launched by names. Each also has typed functions. */

/* Immutable, so threads may share it. */
typedef struct ck_jit_problem ck_jit_problem;
typedef struct ck_jit_plan ck_jit_plan;

/* Takes a list's fields on one line: "op=softmax; m=1..64; n=50257; dtype=f32". */
CK_JIT_API ck_jit_status ck_jit_problem_parse(const char* text, ck_jit_problem** problem);
CK_JIT_API void ck_jit_problem_destroy(ck_jit_problem* problem);
/* Its fields as a record has them. The text lasts as long as the problem. */
CK_JIT_API const char* ck_jit_problem_text(const ck_jit_problem* problem);

/* One member of the operation's launch struct, such as "a" or "alpha" of ck_jit_gemm_args. */
typedef struct ck_jit_argument {
  const char* name;
  const void* data; /* of a pointer */
  double value;     /* of a number */
} ck_jit_argument;

/* One launch. Start from CK_JIT_ARGS_INIT; later releases only append fields. */
typedef struct ck_jit_args {
  size_t struct_size;
  const ck_jit_argument* arguments; /* those left out have their defaults */
  size_t argument_count;
  const ck_jit_operand* operands; /* of the problem's expression */
  size_t operand_count;
  void* workspace; /* null, or of size 0: the library's own scratch memory is used */
  size_t workspace_size;
  /* With no workspace, ck_jit_run() calls this once if its kernel needs one, in place of using
   * scratch memory. After a null result it goes on as if there were none. Plans never call it. */
  void* (*allocate)(size_t bytes, void* user_data);
  void* user_data;
} ck_jit_args;

#define CK_JIT_ARGS_INIT {sizeof(ck_jit_args), NULL, 0, NULL, 0, NULL, 0, NULL, NULL}

/* Each of these does what its ck_jit_gemm namesake does. */
CK_JIT_API ck_jit_status ck_jit_run(ck_jit_context* context, const ck_jit_problem* problem,
                                    const ck_jit_args* args, void* stream);
CK_JIT_API ck_jit_status ck_jit_get_workspace_size(ck_jit_context* context,
                                                   const ck_jit_problem* problem,
                                                   const ck_jit_args* args, size_t* size);
CK_JIT_API ck_jit_status ck_jit_plan_create(ck_jit_context* context, const ck_jit_problem* problem,
                                            ck_jit_plan** plan);
CK_JIT_API void ck_jit_plan_destroy(ck_jit_plan* plan);
CK_JIT_API size_t ck_jit_plan_workspace_size(const ck_jit_plan* plan);
CK_JIT_API ck_jit_status ck_jit_plan_run(const ck_jit_plan* plan, const ck_jit_args* args,
                                         void* stream);
CK_JIT_API ck_jit_status ck_jit_prefetch(ck_jit_context* context, const ck_jit_problem* problem);
CK_JIT_API ck_jit_status ck_jit_tune(ck_jit_context* context, const ck_jit_problem* problem,
                                     double budget_seconds, ck_jit_tuning* result);

/* Starts to fetch or compile only what this launch needs, for a caller that is about to make it.
 * Of each address only the alignment counts. */
CK_JIT_API ck_jit_status ck_jit_prefetch_launch(ck_jit_context* context,
                                                const ck_jit_problem* problem,
                                                const ck_jit_args* args);

/* `axes` is what stands between the operand's brackets: "", "n" or "m,n". */
typedef void (*ck_jit_operand_callback)(const char* name, const char* axes, int is_written,
                                        void* user_data);
/* Parses an expression of the operation `op`, and calls `visit` for each operand in the order of
 * first use. `is_gated`, which may be null, tells whether it reads `gate` and `up`. */
CK_JIT_API ck_jit_status ck_jit_expression_scan(const char* op, const char* expression,
                                                ck_jit_operand_callback visit, void* user_data,
                                                int* is_gated);

#ifdef __cplusplus
}
#endif

#endif /* CK_JIT_CK_JIT_H */
