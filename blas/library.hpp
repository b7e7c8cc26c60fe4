// libck_jit, which is loaded by the first call that needs it. A preloaded library is in every
// process that the program starts, and must bring no other library along.
#pragma once

#include <ck_jit/ck_jit.h>

#include <cstddef>
#include <stdexcept>

namespace ck_jit::blas {

/// Nothing was written, so the vendor's library can take the call.
struct Refusal : std::runtime_error {
  using runtime_error::runtime_error;
};

/// The call can be neither finished nor passed on.
struct Failure : std::runtime_error {
  using runtime_error::runtime_error;
};

// clang-format off
#define CK_JIT_USED_FUNCTIONS(X)                                                               \
  X(last_error) X(borrow_scratch) X(return_scratch) X(gemm) X(gemm_get_workspace_size)         \
  X(gemm_problem_create) X(gemm_problem_destroy) X(gemm_problem_reset)                         \
  X(gemm_problem_set_range) X(gemm_problem_set_matrix) X(gemm_problem_set_pointer_arrays)      \
  X(gemm_problem_set_math) X(gemm_problem_set_epilogue) X(gemm_problem_add_operand_type)       \
  X(gemm_problem_set_scale)
// clang-format on

struct Library {
// NOLINTNEXTLINE(bugprone-macro-parentheses): a member's name
#define CK_JIT_DECLARE(name) decltype(&ck_jit_##name) name = nullptr;
  CK_JIT_USED_FUNCTIONS(CK_JIT_DECLARE)
#undef CK_JIT_DECLARE
};

const Library& library();

/// Throws for any status but success.
void check(ck_jit_status status);

/// Runs launches of which the first may already change the result.
template <class Launches>
void without_refusal(Launches launches) {
  try {
    launches();
  } catch (const Refusal& refusal) {
    throw Failure(refusal.what());
  }
}

/// Device memory for the launches that this thread queues on `stream` meanwhile.
class Scratch {
 public:
  /// What a routine should keep to, by working on panels.
  static constexpr std::size_t kMostBytes = std::size_t{128} << 20;

  Scratch(std::size_t bytes, void* stream) : stream_(stream) {
    check(library().borrow_scratch(nullptr, bytes, stream, &data_));
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { give_back_(nullptr, data_, stream_); }

  char* data() const { return static_cast<char*>(data_); }

 private:
  decltype(Library::return_scratch) give_back_ = library().return_scratch;
  void* data_ = nullptr;
  void* stream_;
};

}  // namespace ck_jit::blas
