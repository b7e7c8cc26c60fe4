/* A mixture-of-experts layer, and the routing that chooses each token's experts. */
#ifndef CK_JIT_MOE_H
#define CK_JIT_MOE_H

#include <ck_jit/ck_jit.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t ck_jit_moe_op;
enum { CK_JIT_MOE = 1, CK_JIT_MOE_ROUTE = 2 };

/* Start from zeros and set struct_size; later releases only append fields. */
typedef struct ck_jit_moe_problem {
  size_t struct_size;
  ck_jit_moe_op op;
  ck_jit_dtype dtype; /* of x and out, or of the logits: f32, f16 or bf16 */
  int64_t m;          /* the tokens, which are never compiled in */
  ck_jit_size_range m_range;
  int64_t experts, topk;

  /* The layer alone. */
  int64_t hidden, inter;
  const char* activation; /* an expression over gate and up, or with no gate acc. Null: swiglu */
  int32_t interleaved;    /* w1's rows of gate and up alternate, as do its bias and scales */
  int64_t global_experts; /* the length of expert_map, or 0 if there is none */
  ck_jit_dtype bias;      /* of w1_bias and w2_bias; unspecified: there are none */
  int32_t has_factors;    /* w1_factor and w2_factor */
  ck_jit_math math;

  /* Each expert's w1 and w2 is the B of a product, and has these as a B does. */
  ck_jit_dtype w_dtype;   /* unspecified: dtype */
  ck_jit_layout w_layout; /* unspecified: column-major, which is (outputs, inputs) in memory */
  ck_jit_scaling w_scaling;
  int64_t w_scale_size;
  ck_jit_dtype w_scale_dtype; /* unspecified: f32 */
  ck_jit_layout w_scale_layout;
  int32_t w_zero_points;

  /* The routing alone. */
  int32_t sigmoid;     /* gives the scores, in place of a softmax */
  int32_t renormalize; /* a token's weights add up to 1, before `scale` */
  int32_t has_choice_bias;
  int64_t groups,
      topk_groups; /* the experts form groups, and only the best are chosen from; or 0 */
} ck_jit_moe_problem;

/* An expert's part of each lies right after that of the one before. */
typedef struct ck_jit_moe_weights {
  const void* data;
  const void* scale;
  const void* zero;
  const void* bias;    /* for each output */
  const float* factor; /* one for each expert, as NVFP4 has; it applies before the bias */
} ck_jit_moe_weights;

/* One launch. Start from CK_JIT_MOE_ARGS_INIT; later releases only append fields. */
typedef struct ck_jit_moe_args {
  size_t struct_size;
  const void* x;     /* m x hidden, or the logits, m x experts */
  int32_t* topk_ids; /* m x topk: the routing writes both, and the layer reads them */
  float* topk_weights;
  void* out;                 /* m x hidden; may be x */
  ck_jit_moe_weights w1, w2; /* 2 * inter x hidden (inter with no gate), and hidden x inter */
  const int32_t* expert_map; /* each id's expert here, or -1 */

  const float*
      choice_bias; /* is added to each expert's score for choosing, but not to its weight */
  double scale;    /* multiplies the routing's weights */

  int64_t m;           /* unset: the problem's */
  int64_t ldx, ld_out; /* 0: packed */

  const ck_jit_operand* operands; /* neither operation has any */
  size_t operand_count;
  void* workspace; /* null, or of size 0: the library's own scratch memory is used */
  size_t workspace_size;
} ck_jit_moe_args;

/* clang-format off */
#define CK_JIT_MOE_ARGS_INIT {                                                          \
    sizeof(ck_jit_moe_args), NULL, NULL, NULL, NULL, {NULL, NULL, NULL, NULL, NULL},    \
    {NULL, NULL, NULL, NULL, NULL}, NULL, NULL, 1.0, CK_JIT_UNSET, 0, 0, NULL, 0, NULL, 0}
/* clang-format on */

CK_JIT_API ck_jit_status ck_jit_moe(ck_jit_context* context, const ck_jit_moe_problem* problem,
                                    const ck_jit_moe_args* args, void* stream);
CK_JIT_API ck_jit_status ck_jit_moe_get_workspace_size(ck_jit_context* context,
                                                       const ck_jit_moe_problem* problem,
                                                       const ck_jit_moe_args* args, size_t* size);
/* Checks and copies a problem, for ck_jit_plan_create(), ck_jit_prefetch() and ck_jit_tune(). */
CK_JIT_API ck_jit_status ck_jit_moe_problem_create(const ck_jit_moe_problem* problem,
                                                   ck_jit_problem** handle);
/* The plan must be of one of these two operations. */
CK_JIT_API ck_jit_status ck_jit_moe_plan_run(const ck_jit_plan* plan, const ck_jit_moe_args* args,
                                             void* stream);

#ifdef __cplusplus
}
#endif

#endif /* CK_JIT_MOE_H */
