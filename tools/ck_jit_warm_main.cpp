#include "tools/warm/warm.hpp"

int main(int argc, char** argv) {
  return ck_jit::tools::run_program(
      "ck-jit-warm",
      "Compiles the kernels that lists of problems need, and stores them in a cache.", argc, argv,
      ck_jit::tools::declare_warm);
}
