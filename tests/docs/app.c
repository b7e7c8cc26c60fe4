/* The manual's ./app: one layer of the stand-in model on the mock HIP, or its log on another BLAS.
 */
#include <ck_jit/ck_jit.h>

#include <stdio.h>
#include <stdlib.h>

int main(void) {
  static short a[16 * 64], b[64 * 64], d[16 * 64];
  ck_jit_gemm_args args = CK_JIT_GEMM_ARGS_INIT;
  ck_jit_gemm_problem* problem = NULL;
  const char* blas = getenv("ROCBLAS_LAYER") ? "rocblas-bench -f gemm" : "hipblaslt-bench";
  if (getenv("ROCBLAS_LAYER") || getenv("HIPBLASLT_LOG_MASK")) {
    fprintf(stderr, "%s -r bf16_r --transposeA T --transposeB N -m 64 -n 16 -k 64\n", blas);
    return 0;
  }
  if (getenv("MIOPEN_ENABLE_LOGGING_CMD")) {
    fprintf(stderr, "./bin/MIOpenDriver convfp16 -n 2 -c 8 -H 9 -W 9 -k 8 -y 3 -x 3 -g 8 -F 1\n");
    return 0;
  }
  args.a = a, args.b = b, args.d = d;
  ck_jit_gemm_problem_create(&problem);
  ck_jit_gemm_problem_parse(problem, "m=16; n=64; k=64; dtype=bf16");
  if (ck_jit_gemm(NULL, problem, &args, NULL) == CK_JIT_SUCCESS) return 0;
  fprintf(stderr, "%s\n", ck_jit_last_error());
  return 1;
}
