// The C++17 API: inline code over <ck_jit/ck_jit.h>. Failures are thrown as ck_jit::Error.
#pragma once

#include <ck_jit/ck_jit.h>
#include <ck_jit/types.hpp>

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace ck_jit {
inline namespace v0_2 {

using Counters = ck_jit_counters;
using DeviceInfo = ck_jit_device_info;
using Tuning = ck_jit_tuning;

namespace detail {

inline void check(ck_jit_status status) {
  if (status != CK_JIT_SUCCESS) throw Error(static_cast<Status>(status), ck_jit_last_error());
}

template <class Enum>
constexpr std::int32_t to_c(Enum value) {
  return static_cast<std::int32_t>(value);
}

/// The C API would read only as far as a null character.
inline const char* c_text(const std::string& text, const char* what) {
  if (text.find('\0') == std::string::npos) return text.c_str();
  throw Error(Status::invalid_argument, std::string(what) + " contains a null character");
}

inline void describe(ck_jit_gemm_problem* to, ck_jit_matrix which, const Matrix& x) {
  check(ck_jit_gemm_problem_set_matrix(to, which, to_c(x.dtype), to_c(x.layout), x.ld));
  if (x.stride == unset && x.outer_stride == unset) return;
  check(ck_jit_gemm_problem_set_strides(to, which, x.stride, x.outer_stride));
}

inline void describe(ck_jit_gemm_problem* to, ck_jit_dimension which, const SizeRange& x) {
  check(ck_jit_gemm_problem_set_range(to, which, to_c(x.sizing), x.min, x.max));
}

inline void describe(ck_jit_gemm_problem* to, ck_jit_matrix which, const Scale& x) {
  check(ck_jit_gemm_problem_set_scale(to, which, to_c(x.scaling), x.size, to_c(x.dtype),
                                      to_c(x.layout), x.zero_points));
}

/// One handle serves all of a thread's calls, so that a warm call allocates nothing.
inline ck_jit_gemm_problem* thread_problem() {
  // The pointer outlives its owner, for the sake of calls from other objects' destructors.
  static thread_local ck_jit_gemm_problem* handle = nullptr;
  struct Owner {
    ~Owner() { ck_jit_gemm_problem_destroy(std::exchange(handle, nullptr)); }
  };
  if (handle == nullptr) {
    static thread_local Owner owner;
    check(ck_jit_gemm_problem_create(&handle));
  }
  return handle;
}

/// Valid until this thread's next call.
inline const ck_jit_gemm_problem* handle_of(const GemmProblem& p) {
  ck_jit_gemm_problem* to = thread_problem();
  check(ck_jit_gemm_problem_reset(to));
  check(ck_jit_gemm_problem_set_sizes(to, p.m, p.n, p.k));
  describe(to, CK_JIT_MATRIX_A, p.a);
  describe(to, CK_JIT_MATRIX_B, p.b);
  describe(to, CK_JIT_MATRIX_C, p.c);
  describe(to, CK_JIT_MATRIX_D, p.d);
  describe(to, CK_JIT_DIMENSION_M, p.m_range);
  describe(to, CK_JIT_DIMENSION_N, p.n_range);
  describe(to, CK_JIT_DIMENSION_K, p.k_range);
  describe(to, CK_JIT_MATRIX_A, p.a_scale);
  describe(to, CK_JIT_MATRIX_B, p.b_scale);
  check(ck_jit_gemm_problem_set_batch(to, p.batch, p.outer_batch));
  check(ck_jit_gemm_problem_set_groups(to, to_c(p.groups.grouping), p.groups.count));
  if (p.pointer_arrays) check(ck_jit_gemm_problem_set_pointer_arrays(to, 1));
  if (p.math != Math::standard) check(ck_jit_gemm_problem_set_math(to, to_c(p.math)));
  if (!p.epilogue.empty()) {
    check(ck_jit_gemm_problem_set_epilogue(to, c_text(p.epilogue, "the epilogue")));
  }
  for (const OperandType& x : p.operand_types) {
    check(ck_jit_gemm_problem_add_operand_type(to, c_text(x.name, "an operand's name"),
                                               to_c(x.dtype), to_c(x.layout)));
  }
  return to;
}

struct Destroy {
  void operator()(ck_jit_context* context) const { ck_jit_context_destroy(context); }
  void operator()(ck_jit_gemm_plan* plan) const { ck_jit_gemm_plan_destroy(plan); }
};

}  // namespace detail

/// Such as {"on_miss", "fail"}, which overrides CK_JIT_ON_MISS.
struct Option {
  std::string name, value;
};

/// Options, loaded kernels and counters.
class Context {
 public:
  Context() : Context(std::vector<Option>()) {}
  Context(std::initializer_list<Option> options) : Context(std::vector<Option>(options)) {}
  explicit Context(const std::vector<Option>& options) {
    std::vector<ck_jit_option> list;
    list.reserve(options.size());
    for (const auto& [name, value] : options) {
      list.push_back({detail::c_text(name, "an option"), detail::c_text(value, name.c_str())});
    }
    ck_jit_context* created = nullptr;
    detail::check(ck_jit_context_create(list.data(), list.size(), &created));
    handle_.reset(created);
  }

  Counters counters() const {
    Counters counters{};
    counters.struct_size = sizeof counters;
    detail::check(ck_jit_context_get_counters(get(), &counters));
    return counters;
  }

  /// The device that this thread's products would run on, which it opens if need be.
  DeviceInfo device_info() const {
    DeviceInfo info{};
    info.struct_size = sizeof info;
    detail::check(ck_jit_context_get_device_info(get(), &info));
    return info;
  }

  void set_log_callback(ck_jit_log_callback callback, void* user_data = nullptr) {
    detail::check(ck_jit_context_set_log_callback(get(), callback, user_data));
  }

  /// Returns when all prefetches and background compiles are done, and throws their first failure.
  void wait() { detail::check(ck_jit_context_wait(get())); }

  ck_jit_context* get() const { return handle_.get(); }

 private:
  friend Context& default_context();
  struct Default {};
  explicit Context(Default /*tag*/) {}

  std::unique_ptr<ck_jit_context, detail::Destroy> handle_;
};

/// What calls without a context use. It reads the environment when it is first needed.
inline Context& default_context() {
  static Context context{Context::Default{}};
  return context;
}

/// A problem whose kernels are loaded on one device.
class GemmPlan {
 public:
  /// An empty plan, to be assigned to.
  GemmPlan() = default;
  GemmPlan(Context& context, const GemmProblem& problem) {
    ck_jit_gemm_plan* created = nullptr;
    detail::check(ck_jit_gemm_plan_create(context.get(), detail::handle_of(problem), &created));
    handle_ = {created, detail::Destroy()};
  }

  /// The bytes of workspace that cover every launch.
  std::size_t workspace_size() const { return ck_jit_gemm_plan_workspace_size(get()); }

  /// Takes no lock, reads no file and never synchronises, so a graph can capture it.
  void run(const GemmArgs& args, void* stream = nullptr) const {
    const ck_jit_gemm_args launch = detail::to_c(args);
    detail::check(ck_jit_gemm_plan_run(get(), &launch, stream));
  }

  const ck_jit_gemm_plan* get() const { return handle_.get(); }

 private:
  std::shared_ptr<ck_jit_gemm_plan> handle_;
};

/// Runs on the current device. `stream` is a hipStream_t (or cudaStream_t) of that device.
inline void gemm(Context& context, const GemmProblem& problem, const GemmArgs& args,
                 void* stream = nullptr) {
  const ck_jit_gemm_args launch = detail::to_c(args);
  detail::check(ck_jit_gemm(context.get(), detail::handle_of(problem), &launch, stream));
}
inline void gemm(const GemmProblem& problem, const GemmArgs& args, void* stream = nullptr) {
  gemm(default_context(), problem, args, stream);
}

/// The bytes of workspace that gemm() would use for these very arguments. It compiles nothing.
inline std::size_t workspace_size(Context& context, const GemmProblem& problem,
                                  const GemmArgs& args) {
  const ck_jit_gemm_args launch = detail::to_c(args);
  std::size_t size = 0;
  detail::check(
      ck_jit_gemm_get_workspace_size(context.get(), detail::handle_of(problem), &launch, &size));
  return size;
}
inline std::size_t workspace_size(const GemmProblem& problem, const GemmArgs& args) {
  return workspace_size(default_context(), problem, args);
}

inline GemmPlan plan(Context& context, const GemmProblem& problem) { return {context, problem}; }
inline GemmPlan plan(const GemmProblem& problem) { return {default_context(), problem}; }

/// Fetches or compiles the problems' kernels in the background. Context::wait() waits for them.
inline void prefetch(Context& context, const std::vector<GemmProblem>& problems) {
  for (const GemmProblem& problem : problems) {
    detail::check(ck_jit_gemm_prefetch(context.get(), detail::handle_of(problem)));
  }
}
inline void prefetch(const std::vector<GemmProblem>& problems) {
  prefetch(default_context(), problems);
}

/// Rearranges a GPTQ or AWQ layer into a u4 B and its zero points, on the host.
inline void pack_weights(WeightPacking packing) {
  packing.struct_size = sizeof packing;
  detail::check(ck_jit_pack_weights(&packing));
}

/// Times the most promising kernels, and stores the fastest for this model of device.
inline Tuning tune(Context& context, const GemmProblem& problem, double budget_seconds = 10) {
  Tuning result{};
  result.struct_size = sizeof result;
  const ck_jit_gemm_problem* handle = detail::handle_of(problem);
  detail::check(ck_jit_gemm_tune(context.get(), handle, budget_seconds, &result));
  return result;
}
inline Tuning tune(const GemmProblem& problem, double budget_seconds = 10) {
  return tune(default_context(), problem, budget_seconds);
}

}  // namespace v0_2
}  // namespace ck_jit
