#include "tools/commands/commands.hpp"

int main(int argc, char** argv) {
  using namespace ck_jit::tools;
  const char* help = "Inspects, checks, times and stores GEMM kernels.";
  return run_program("ck-jit", help, argc, argv, [](Command& program) {
    add_info(program);
    add_inspect(program);
    add_verify(program);
    add_bench(program);
    add_tune(program);
    add_cache(program);
  });
}
