// An application that links libck_jit.so and the mock HIP. Its argument names what it does, and it
// exits with 0 if all was well.
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <ck_jit/ck_jit.hpp>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <iterator>
#include <thread>

#include "tests/rig/mock_hip.hpp"
#include "tests/rig/sample_problem.hpp"

namespace {

using namespace ck_jit;
using rig::small_problem;
using rig::unread_operands;

thread_local long allocations = 0;

long count_in(const char* folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

int do_nothing() {
  const long threads = count_in("/proc/self/task"), descriptors = count_in("/proc/self/fd");
  const Context context;
  return mock_hip::controls().calls == 0 && (threads == 1 || rig::kSanitized) &&
                 count_in("/proc/self/task") == threads && count_in("/proc/self/fd") == descriptors
             ? 0
             : 1;
}

int multiply() {
  gemm(small_problem(), unread_operands());
  std::printf("compiles %d\n", static_cast<int>(default_context().counters().compiles));
  return 0;
}

/// Its destructor runs after the main thread's thread-local objects are gone.
struct LastWords {
  ~LastWords() noexcept(false) { gemm(small_problem(), unread_operands()); }
};

int exit_while_compiling(int microseconds) {
  static Context context{{"cache", "off"}};
  static const GemmPlan alive = plan(small_problem());
  static const LastWords last_words;
  prefetch(context, {small_problem(128), small_problem(192), small_problem(256)});
  prefetch({small_problem(320)});
  std::this_thread::sleep_for(std::chrono::microseconds(microseconds));
  return 0;
}

int stay_warm() {
  GemmProblem fused = small_problem();
  fused.epilogue = "relu(acc + a_bias_with_a_long_name[n])";
  fused.operand_types = {{"a_bias_with_a_long_name", DType::f32}};
  const GemmProblem plain = small_problem();
  GemmArgs args = unread_operands();
  args.operands = {operand("a_bias_with_a_long_name", args.a)};
  const GemmPlan made = plan(plain);
  mock_hip::controls().keep_launches = false;
  const float one = 1;
  const auto work = [&] {
    gemm(fused, args);
    gemm(plain, args);
    made.run(args);
    ck_jit_gemm_ex(nullptr, CK_JIT_OP_T, CK_JIT_OP_N, 8, 8, 8, &one, args.a, CK_JIT_F16, 8, args.b,
                   CK_JIT_F16, 8, &one, args.d, CK_JIT_F16, 8, CK_JIT_COMPUTE_32F,
                   CK_JIT_GEMM_DEFAULT, nullptr);
  };
  work();

  const long before = allocations;
  for (int i = 0; i < 1000; ++i) work();
  if (allocations != before) return 1;
  if (rig::kSanitized) return 0;  // a sanitizer makes system calls of its own

  const pid_t child = fork();
  if (child == 0) {
    // From here on, any system call but read, write and exit is fatal.
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) != 0) _exit(0);
    for (int i = 0; i < 1000; ++i) work();
    syscall(SYS_exit, 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0 ? 0 : 3;
}

}  // namespace

void* operator new(std::size_t size) {
  ++allocations;
  return std::malloc(size);
}
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return operator new(size);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

int main(int argc, char** argv) try {
  const std::string action = argc > 1 ? argv[1] : "";
  if (action == "nothing") return do_nothing();
  if (action == "multiply") return multiply();
  if (action == "exit" && argc > 2) return exit_while_compiling(std::stoi(argv[2]));
  return action == "warm" ? stay_warm() : 2;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
