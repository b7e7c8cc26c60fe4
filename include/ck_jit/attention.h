/* Attention: softmax(score(q k^T * scale)) v, its backward pass, and the merging of two results. */
#ifndef CK_JIT_ATTENTION_H
#define CK_JIT_ATTENTION_H

#include <ck_jit/ck_jit.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t ck_jit_attention_op;
enum { CK_JIT_ATTENTION = 1, CK_JIT_ATTENTION_BACKWARD = 2, CK_JIT_ATTENTION_MERGE = 3 };

/* A side of a window that has no limit, and an operand's stride that repeats one element. */
enum { CK_JIT_NO_LIMIT = -1, CK_JIT_BROADCAST = -1 };

/* Start from zeros and set struct_size; later releases only append fields. */
typedef struct ck_jit_attention_problem {
  size_t struct_size;
  ck_jit_attention_op op;
  ck_jit_dtype dtype;
  ck_jit_dtype kv_dtype; /* unspecified: dtype. An fp8 or i8 cache has scales */

  int64_t batch, q_len, kv_len; /* never compiled in */
  ck_jit_size_range batch_range, q_len_range, kv_len_range;
  int64_t heads, kv_heads;      /* kv_heads of 0: heads */
  int64_t head_dim, v_head_dim; /* v_head_dim of 0: head_dim */

  int32_t causal;
  int32_t top_left; /* the corner that causal, the window and i count from; else bottom right */
  int32_t windowed;
  int64_t window_left, window_right; /* the keys before and after a query's own place */

  const char* score; /* expressions over s, b, h, i and j, or null */
  const char* mask;
  const ck_jit_operand_type* operand_types;
  size_t operand_type_count;
  const char* gradient_of; /* backward: the score's operand whose gradient is wanted, or null */

  int32_t packed;      /* q_offsets cut q_len tokens into `batch` sequences */
  int64_t page_size;   /* 0: k and v are not paged */
  int32_t split_cache; /* k is (pages, heads, d / x, page, x), and v (pages, heads, d, page) */

  double dropout;
  int32_t batch_invariant; /* a sequence's bits do not depend on the other sequences */
  int32_t flush_denormals; /* gfx90a may take f16 subnormals for 0, to be faster */
} ck_jit_attention_problem;

/* (batch, heads, tokens, columns). Strides count elements. If all are 0, the tensor is packed; a
 * column_stride of 0 is otherwise 1. */
typedef struct ck_jit_attention_tensor {
  const void* data;
  int64_t batch_stride, head_stride, token_stride, column_stride;
} ck_jit_attention_tensor;

/* What an 8-bit cache's elements are multiplied by. */
typedef struct ck_jit_kv_scale {
  const float* data; /* device memory, or null for `value` */
  int64_t stride;    /* between KV heads; 0: shared */
  double value;      /* 0: 1 */
} ck_jit_kv_scale;

/* One launch. Start from ck_jit_attention_args_init(); later releases only append fields. */
typedef struct ck_jit_attention_args {
  size_t struct_size;
  ck_jit_attention_tensor q, k, v, out;
  ck_jit_attention_tensor lse; /* f32, one column: optional, but the backward pass reads it */
  double scale;                /* 0: 1 / sqrt(head_dim) */
  const float* sinks;          /* optional: a logit for each head */

  const int32_t* kv_lens;    /* optional: the keys in use, for each sequence */
  const int32_t* q_offsets;  /* batch + 1 ascending tokens, if the problem is packed */
  const int32_t* kv_offsets; /* optional: the same for keys, or for entries of the page table */
  const int32_t* page_table;
  int64_t page_table_stride; /* 0: kv_len / page_size, rounded up */
  int64_t pages;             /* that k and v hold */
  int64_t k_chunk_stride;    /* of a split cache's axis d / x; 0: page_size * x */
  ck_jit_kv_scale k_scale, v_scale;

  int64_t seed;
  const int32_t* device_seed; /* optional: two words, low first, that are xored into the seed */

  /* The backward pass. dlse and dsinks are optional. */
  ck_jit_attention_tensor dout, dlse, dq, dk, dv;
  ck_jit_attention_tensor delta;    /* f32, two columns: written, then read, by the pass */
  ck_jit_attention_tensor gradient; /* f32, kv_len columns: of gradient_of, for each score */
  float* dsinks;

  /* Merging: two results, either of which may also be out and lse. */
  ck_jit_attention_tensor first, first_lse, second, second_lse;

  int64_t batch, q_len, kv_len; /* unset: the problem's */

  /* From an operand's last axis back, its strides are group_stride, ld, stride and outer_stride. */
  const ck_jit_operand* operands;
  size_t operand_count;
  void* workspace; /* null, or of size 0: the library's own scratch memory is used */
  size_t workspace_size;
} ck_jit_attention_args;

CK_JIT_API void ck_jit_attention_args_init(ck_jit_attention_args* args, size_t struct_size);

CK_JIT_API ck_jit_status ck_jit_attention(ck_jit_context* context,
                                          const ck_jit_attention_problem* problem,
                                          const ck_jit_attention_args* args, void* stream);
CK_JIT_API ck_jit_status ck_jit_attention_get_workspace_size(
    ck_jit_context* context, const ck_jit_attention_problem* problem,
    const ck_jit_attention_args* args, size_t* size);
/* Checks and copies a problem, for ck_jit_plan_create(), ck_jit_prefetch() and ck_jit_tune(). */
CK_JIT_API ck_jit_status ck_jit_attention_problem_create(const ck_jit_attention_problem* problem,
                                                         ck_jit_problem** handle);
/* The plan must be of one of these operations. */
CK_JIT_API ck_jit_status ck_jit_attention_plan_run(const ck_jit_plan* plan,
                                                   const ck_jit_attention_args* args, void* stream);

#ifdef __cplusplus
}
#endif

#endif /* CK_JIT_ATTENTION_H */
