/* The names that the manual's examples take for granted, in C and in C++. The mock HIP checks each
 * launch but reads no operand, so one buffer stands for all inputs, and outputs are mere addresses.
 */
#include <ck_jit/attention.h>
#include <ck_jit/ck_jit.h>
#include <ck_jit/conv.h>
#include <ck_jit/moe.h>
#include <ck_jit/rows.h>

#include <stdio.h>
#include <stdlib.h>

#ifdef HAS_HIPBLAS
#define __HIP_PLATFORM_AMD__
#define HIPBLAS_V2
#include <hipblas/hipblas.h>
#else
enum { HIPBLAS_OP_N = 111, HIPBLAS_OP_T = 112, HIP_R_16BF = 14 };
enum { HIPBLAS_COMPUTE_32F = 2, HIPBLAS_GEMM_DEFAULT = 160 };
#endif

static int32_t device[4096], qweight[8192], qzeros[64], packed[8192], zeros[256];
static const int m = 16, n = 256, k = 256, tokens = 100, count = 4;
static void *x = device, *w = device, *bias = device, *scratch = device;
static void* y = (void*)((uintptr_t)1 << 60);
static void *residual = (void*)((uintptr_t)2 << 60), *dw = (void*)((uintptr_t)3 << 60);
static float* scales = (float*)((uintptr_t)4 << 60);
static int32_t* ids = (int32_t*)((uintptr_t)5 << 60);
static float* weights = (float*)((uintptr_t)6 << 60);
static void *logits = device, *w1 = device, *w2 = device;
static void *mean = device, *rstd = device;
static void *activation_scales = device, *weight_scale_inv = device;
static void *packed_on_device = device, *scales_on_device = device, *zeros_on_device = device;
static const int32_t* offsets = device;
static void* stream;

/* The C examples need not check each status. */
static void expect_no_error(void) {
  if (ck_jit_last_error()[0] == '\0') return;
  fprintf(stderr, "%s\n", ck_jit_last_error());
  exit(1);
}

#ifdef __cplusplus
#include <ck_jit/attention.hpp>
#include <ck_jit/ck_jit.hpp>
#include <ck_jit/conv.hpp>
#include <ck_jit/moe.hpp>
#include <ck_jit/rows.hpp>

/* An example may change `p` and `args` or declare its own. What it leaves must be a valid launch.
 */
#define BEGIN_EXAMPLE                   \
  {                                     \
    ck_jit::GemmProblem p;              \
    p.m = m, p.n = n, p.k = k;          \
    p.a.dtype = ck_jit::DType::f16;     \
    ck_jit::GemmArgs args;              \
    args.a = x, args.b = w, args.d = y; \
    {
#define END_EXAMPLE      \
  ck_jit::gemm(p, args); \
  expect_no_error();     \
  }                      \
  }
#else
#define BEGIN_EXAMPLE {
#define END_EXAMPLE  \
  expect_no_error(); \
  }
#endif
