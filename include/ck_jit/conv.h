/* Convolution in 1, 2 or 3 dimensions, transposed or not, and its two gradients. */
#ifndef CK_JIT_CONV_H
#define CK_JIT_CONV_H

#include <ck_jit/ck_jit.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t ck_jit_conv_op;
enum { CK_JIT_CONV = 1, CK_JIT_CONV_INPUT_GRAD = 2, CK_JIT_CONV_WEIGHT_GRAD = 3 };

/* Of w, whose channels are its second axis. */
typedef int32_t ck_jit_conv_weight_layout;
enum { CK_JIT_W_AS_X = 0, CK_JIT_W_CHANNELS_FIRST = 1, CK_JIT_W_CHANNELS_LAST = 2 };

/* Start from zeros and set struct_size; later releases only append fields. Of each array, the first
 * `dims` are used, outermost first. All describe the forward pass, whatever `op` is. */
typedef struct ck_jit_conv_problem {
  size_t struct_size;
  ck_jit_conv_op op;
  ck_jit_dtype dtype;
  ck_jit_dtype w_dtype;   /* unspecified: dtype. It may be another kind of fp8 */
  ck_jit_dtype out_dtype; /* unspecified: dtype, but i32 for i8 and bf16 for fp8 */
  int32_t dims;
  int64_t batch; /* never compiled in, and nor is `size` */
  ck_jit_size_range batch_range;
  int64_t in_channels, out_channels; /* of all groups */
  int64_t groups;                    /* 0: 1 */
  int64_t size[3];                   /* of x */
  int64_t kernel[3];
  int64_t stride[3], dilation[3]; /* 0: 1 */
  int64_t padding_before[3], padding_after[3];
  int32_t transposed;
  int64_t output_padding[3];
  int32_t channels_last; /* of x, y and their gradients */
  ck_jit_conv_weight_layout w_layout;
  ck_jit_math math;
  const char* epilogue; /* over acc, with [n] by channel and [m,n] like the result; or null */
  const ck_jit_operand_type* operand_types;
  size_t operand_type_count;
} ck_jit_conv_problem;

/* Its axes are PyTorch's: (batch, channels, ...), or for w (out_channels, in_channels / groups,
 * ...) and if transposed (in_channels, out_channels / groups, ...). Strides count elements. If all
 * are 0, the tensor is packed in the problem's layout. */
typedef struct ck_jit_conv_tensor {
  const void* data;
  int64_t strides[5];
} ck_jit_conv_tensor;

/* One launch. Start from ck_jit_conv_args_init(); later releases only append fields. */
typedef struct ck_jit_conv_args {
  size_t struct_size;
  ck_jit_conv_tensor x, w, y;
  ck_jit_conv_tensor dy, dx, dw; /* dx is made from dy and w, and dw from dy and x */
  int64_t batch, size[3];        /* unset: the problem's */
  /* An [m,n] operand is packed as the result is, unless it has strides: ld between its pixels,
   * stride between its channels, and outer_stride between its images. */
  const ck_jit_operand* operands;
  size_t operand_count;
  void* workspace; /* null, or of size 0: the library's own scratch memory is used */
  size_t workspace_size;
} ck_jit_conv_args;

CK_JIT_API void ck_jit_conv_args_init(ck_jit_conv_args* args, size_t struct_size);

CK_JIT_API ck_jit_status ck_jit_conv(ck_jit_context* context, const ck_jit_conv_problem* problem,
                                     const ck_jit_conv_args* args, void* stream);
/* It is 0 but for the weights' gradient. */
CK_JIT_API ck_jit_status ck_jit_conv_get_workspace_size(ck_jit_context* context,
                                                        const ck_jit_conv_problem* problem,
                                                        const ck_jit_conv_args* args, size_t* size);
/* Writes the first `dims` sizes of y, for the problem's own size of x. */
CK_JIT_API ck_jit_status ck_jit_conv_get_output_size(const ck_jit_conv_problem* problem,
                                                     int64_t* size);

/* Checks and copies a problem, for ck_jit_plan_create(), ck_jit_prefetch() and ck_jit_tune(). */
CK_JIT_API ck_jit_status ck_jit_conv_problem_create(const ck_jit_conv_problem* problem,
                                                    ck_jit_problem** handle);
/* The plan must be of one of these operations. */
CK_JIT_API ck_jit_status ck_jit_conv_plan_run(const ck_jit_plan* plan, const ck_jit_conv_args* args,
                                              void* stream);

#ifdef __cplusplus
}
#endif

#endif /* CK_JIT_CONV_H */
