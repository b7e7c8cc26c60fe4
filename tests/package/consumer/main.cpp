// One fused product through the C++ API. Exits with 0 if it is right.
#include <ck_jit/ck_jit.hpp>

#include <cstdio>

int main() try {
  const float a[2][3] = {{1, 2, 3}, {4, 5, 6}}, b[2][3] = {{1, 0, 1}, {0, -1, 0}};
  const float bias[2] = {10, 3};
  float d[2][2] = {};
  ck_jit::GemmProblem problem;
  problem.m = 2, problem.n = 2, problem.k = 3;
  problem.a.dtype = ck_jit::DType::f32;
  problem.epilogue = "relu(acc + bias[n])";
  ck_jit::GemmArgs args;
  args.a = a, args.b = b, args.d = d;
  args.operands = {ck_jit::operand("bias", bias)};
  ck_jit::Context context{{"device", "sim:gfx942"}};
  ck_jit::gemm(context, problem, args);
  return d[0][0] == 14 && d[0][1] == 1 && d[1][0] == 20 && d[1][1] == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
