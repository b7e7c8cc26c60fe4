#include "tools/commands/commands.hpp"

int main(int argc, char** argv) {
  using namespace ck_jit::tools;
  const char* help =
      "Runs programs on ck_jit, and inspects, checks, times and stores its kernels.\n"
      "ck-jit-warm compiles them ahead of time.";
  char** const to_run = take_program(argc, argv);
  return run_program("ck-jit", help, argc, argv, [&](Command& program) {
    add_run(program, to_run);
    add_info(program);
    add_inspect(program);
    add_verify(program);
    add_bench(program);
    add_report(program);
    add_tune(program);
    add_cache(program);
  });
}
