/* The values that cross the C API. Include <ck_jit/ck_jit.h> rather than this file. */
#ifndef CK_JIT_TYPES_H
#define CK_JIT_TYPES_H

#include <stddef.h>
#include <stdint.h>

/* Of these headers. ck_jit_version() gives the library's. */
#define CK_JIT_VERSION_MAJOR 0
#define CK_JIT_VERSION_MINOR 2
#define CK_JIT_VERSION_PATCH 0

/* Marks a size or stride that is left to its default, where 0 has a meaning of its own. */
#define CK_JIT_UNSET INT64_MIN
/* The largest m, n or k. */
#define CK_JIT_MAX_SIZE INT64_C(2147483647)

/* Later releases may add values to any of these enumerations. */
typedef int32_t ck_jit_status;
enum {
  CK_JIT_SUCCESS = 0,
  CK_JIT_INVALID_ARGUMENT = 1,
  CK_JIT_UNKNOWN_TARGET = 2, /* malformed, or newer than the installed compiler */
  CK_JIT_NO_DEVICE = 3,
  CK_JIT_NO_COMPILER = 4,
  CK_JIT_COMPILE_FAILED = 5,
  CK_JIT_CACHE_MISS = 6, /* the kernel is not cached and compiling is turned off */
  CK_JIT_DEVICE_ERROR = 7,
  CK_JIT_OUT_OF_MEMORY = 8,
  CK_JIT_INTERNAL_ERROR = 9
};

/* No type has a number that HIP or hipBLAS uses for one, so neither is mistaken for the other. */
typedef int32_t ck_jit_dtype;
enum {
  CK_JIT_DTYPE_UNSPECIFIED = 0,
  CK_JIT_F64 = 201,
  CK_JIT_F32 = 202,
  CK_JIT_F16 = 203,
  CK_JIT_BF16 = 204,
  CK_JIT_I8 = 205,
  CK_JIT_I32 = 206,
  CK_JIT_F8E4M3 = 207,
  CK_JIT_F8E5M2 = 208,
  CK_JIT_F8E4M3FNUZ = 209,
  CK_JIT_F8E5M2FNUZ = 210,
  CK_JIT_U4 = 211, /* 4-bit weights: B only, column-major */
  CK_JIT_F4E2M1 =
      212, /* A or B, contiguous along k: two to a byte, the even one in the low nibble */
  CK_JIT_F8E8M0 = 213 /* scales only: 2 to the power of the byte less 127, or NaN for 255 */
};

typedef int32_t ck_jit_layout;
enum { CK_JIT_LAYOUT_UNSPECIFIED = 0, CK_JIT_ROW_MAJOR = 1, CK_JIT_COL_MAJOR = 2 };

/* Whether a size is compiled into the kernel or given at launch. */
typedef int32_t ck_jit_sizing;
enum {
  CK_JIT_SIZE_AUTOMATIC = 0, /* dynamic for D's outer dimension, or a k that groups divide */
  CK_JIT_SIZE_FIXED = 1,
  CK_JIT_SIZE_DYNAMIC = 2
};

typedef struct ck_jit_size_range {
  ck_jit_sizing sizing;
  int64_t min, max; /* read only if it is CK_JIT_SIZE_DYNAMIC */
} ck_jit_size_range;

typedef struct ck_jit_operand_type {
  const char* name;
  ck_jit_dtype dtype;
} ck_jit_operand_type;

typedef int32_t ck_jit_math;
enum {
  CK_JIT_MATH_STANDARD = 0,
  CK_JIT_MATH_TF32 = 1,           /* f32 operands may be rounded to 10 bits of mantissa */
  CK_JIT_MATH_KEEP_DENORMALS = 2, /* gfx90a multiplies f16 and bf16 with its f32 instruction */
  CK_JIT_MATH_FLUSH_DENORMALS = 3 /* gfx90a may take f16 and bf16 subnormals for 0, to be faster */
};

/* Which elements of A or B share one scale factor. A channel is a row of A or a column of B. */
typedef int32_t ck_jit_scaling;
enum {
  CK_JIT_SCALING_NONE = 0,
  CK_JIT_SCALING_TENSOR = 1,
  CK_JIT_SCALING_CHANNEL = 2,
  CK_JIT_SCALING_GROUP = 3, /* `size` elements along k of one channel */
  CK_JIT_SCALING_BLOCK = 4  /* `size` elements along k of `size` channels */
};

/* What the offsets of a grouped product divide. */
typedef int32_t ck_jit_grouping;
enum {
  CK_JIT_GROUPING_NONE = 0,
  CK_JIT_GROUPING_ROWS = 1, /* of A and D; each group has its own B */
  CK_JIT_GROUPING_DEPTH = 2 /* k; each group has its own D */
};

/* A named operand of the epilogue. Strides count elements. Start from one of the functions
 * below: it grows only together with ck_jit_gemm_args, whose struct_size then tells its size too.
 */
typedef struct ck_jit_operand {
  const char* name;
  const void* data;     /* device memory; null for a scalar that is given as `value` */
  double value;         /* with data: 0, or what ck_jit_typed_operand() puts here */
  int64_t ld;           /* of a matrix; 0: packed */
  int64_t stride;       /* between batch members; unset: packed for a matrix, else shared */
  int64_t outer_stride; /* between outer batch members, likewise */
  int64_t group_stride; /* of a scalar or [n] vector, between groups; 0: shared */
} ck_jit_operand;

static inline ck_jit_operand ck_jit_device_operand(const char* name, const void* data) {
  ck_jit_operand operand = {name, data, 0.0, 0, CK_JIT_UNSET, CK_JIT_UNSET, 0};
  return operand;
}

/* The launch fails unless the problem declares this type for the operand. In place of a type, the
 * bits of an element (8, 16, 32 or 64) stand for any type of that size. */
#define CK_JIT_TYPE_TAG 4503599627370496.0
static inline ck_jit_operand ck_jit_typed_operand(const char* name, const void* data,
                                                  ck_jit_dtype type) {
  ck_jit_operand operand = ck_jit_device_operand(name, data);
  if (data && type != CK_JIT_DTYPE_UNSPECIFIED) operand.value = CK_JIT_TYPE_TAG + type;
  return operand;
}

static inline ck_jit_operand ck_jit_scalar_operand(const char* name, double value) {
  ck_jit_operand operand = {name, 0, value, 0, CK_JIT_UNSET, CK_JIT_UNSET, 0}; /* NOLINT: C */
  return operand;
}

/* One launch. Start from CK_JIT_GEMM_ARGS_INIT; later releases only append fields. */
typedef struct ck_jit_gemm_args {
  size_t struct_size;
  const void* a; /* with pointer arrays, each of the four is a device array of pointers */
  const void* b;
  const void* c; /* read only if beta is not 0; may be d */
  void* d;
  double alpha;
  double beta;

  /* This launch's own shape. A leading dimension of 0, or an unset field, is the problem's. */
  int64_t m, n, k;
  int64_t lda, ldb, ldc, ldd;
  int64_t batch, outer_batch;
  int64_t stride_a, stride_b, stride_c, stride_d;
  int64_t outer_stride_a, outer_stride_b, outer_stride_c, outer_stride_d;

  void* workspace;       /* null, or of size 0: the library's own scratch memory is used */
  size_t workspace_size; /* in bytes */

  const ck_jit_operand* operands;
  size_t operand_count;

  const void* a_scale;
  const void* b_scale;
  const void* b_zero;    /* zero points, of the type and shape of b_scale */
  int64_t a_scale_count; /* elements behind a_scale, checked unless 0 */
  int64_t b_scale_count;

  const int32_t* group_offsets; /* device memory: count + 1 ascending rows, the last at most m */
} ck_jit_gemm_args;

/* clang-format off */
#define CK_JIT_GEMM_ARGS_INIT {                                   \
    sizeof(ck_jit_gemm_args), NULL, NULL, NULL, NULL, 1.0, 0.0,   \
    CK_JIT_UNSET, CK_JIT_UNSET, CK_JIT_UNSET, 0, 0, 0, 0,         \
    CK_JIT_UNSET, CK_JIT_UNSET,                                   \
    CK_JIT_UNSET, CK_JIT_UNSET, CK_JIT_UNSET, CK_JIT_UNSET,       \
    CK_JIT_UNSET, CK_JIT_UNSET, CK_JIT_UNSET, CK_JIT_UNSET,       \
    NULL, 0, NULL, 0, NULL, NULL, NULL, 0, 0, NULL}
/* clang-format on */

/* How a checkpoint holds 4-bit weights, eight to a 32-bit word. */
typedef int32_t ck_jit_weight_format;
enum {
  CK_JIT_WEIGHTS_GPTQ = 1,    /* qweight is [k/8, n]; qzeros holds each zero point less one */
  CK_JIT_WEIGHTS_GPTQ_V2 = 2, /* the same, with the zero points as they are */
  CK_JIT_WEIGHTS_AWQ = 3      /* AWQ's GEMM layout: qweight is [k, n/8] */
};

/* The arguments of ck_jit_pack_weights(). Start from zeros and set struct_size; later releases only
 * append fields. All pointers are to host memory. */
typedef struct ck_jit_weight_packing {
  size_t struct_size;
  ck_jit_weight_format format;
  ck_jit_dtype zero_dtype; /* the type of the scales */
  int64_t k, n, group_size;
  const void* qweight;
  const void* qzeros;   /* [k/group_size, n/8] words, or null */
  const int32_t* g_idx; /* GPTQ's group of each row, which is checked, or null */
  void* b;              /* receives a column-major u4 B: k * n / 2 bytes */
  void* b_zero;         /* receives k/group_size x n zero points, row-major like the scales */
} ck_jit_weight_packing;

#endif /* CK_JIT_TYPES_H */
