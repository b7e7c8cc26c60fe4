// What the C++ APIs of all operations but GEMM share. Include an operation's own header.
//
// A problem names a Binding, which has its Args, its C functions, and to_c() and describe() to make
// their structs.
#pragma once

#include <ck_jit/ck_jit.hpp>

#include <array>
#include <cstddef>
#include <memory>
#include <type_traits>
#include <vector>

namespace ck_jit {
inline namespace v0_2 {
namespace detail {

inline ck_jit_size_range range_to_c(const SizeRange& range) {
  return {to_c(range.sizing), range.min, range.max};
}

template <class Problem, class = void>
inline constexpr bool kHasOperands = false;
template <class Problem>
inline constexpr bool kHasOperands<Problem, std::void_t<decltype(Problem::operand_types)>> = true;

/// A problem as the C API takes it. It borrows the text of the one that it is made from.
template <class Problem>
class Described {
  using Binding = typename Problem::Binding;

 public:
  explicit Described(const Problem& p) : c_(Binding::describe(p)) {
    c_.struct_size = sizeof c_;
    if constexpr (kHasOperands<Problem>) describe_operands(p);
  }
  Described(const Described&) = delete;
  Described& operator=(const Described&) = delete;
  ~Described() = default;

  const auto* get() const { return &c_; }

  std::shared_ptr<ck_jit_problem> handle() const {
    ck_jit_problem* created = nullptr;
    check(Binding::create(&c_, &created));
    return {created, ck_jit_problem_destroy};
  }

 private:
  void describe_operands(const Problem& p) {
    c_.operand_types = types_.data();
    for (const OperandType& x : p.operand_types) {
      if (c_.operand_type_count == types_.size() || x.layout == Layout::col_major) {
        throw Error(Status::invalid_argument, "there are at most 8 operands, all row-major");
      }
      types_[c_.operand_type_count++] = {c_text(x.name, "an operand's name"), to_c(x.dtype)};
    }
  }

  typename Binding::Description c_;
  std::array<ck_jit_operand_type, 8> types_{};
};

template <class Problem>
using ArgsOf = typename Problem::Binding::Args;

/// One operation's function, with a context and without.
template <class Problem>
struct Function {
  void operator()(Context& context, const Problem& problem, const ArgsOf<Problem>& args,
                  void* stream = nullptr) const {
    const auto launch = Problem::Binding::to_c(args);
    check(Problem::Binding::run(context.get(), Described<Problem>(problem).get(), &launch, stream));
  }
  void operator()(const Problem& problem, const ArgsOf<Problem>& args,
                  void* stream = nullptr) const {
    (*this)(default_context(), problem, args, stream);
  }
};

}  // namespace detail

/// A problem whose kernels are loaded on one device.
template <class Binding>
class BasicPlan {
 public:
  /// An empty plan, to be assigned to.
  BasicPlan() = default;
  template <class Problem>
  BasicPlan(Context& context, const Problem& problem) {
    ck_jit_plan* created = nullptr;
    const auto handle = detail::Described<Problem>(problem).handle();
    detail::check(ck_jit_plan_create(context.get(), handle.get(), &created));
    handle_ = {created, ck_jit_plan_destroy};
  }

  /// The bytes of workspace that cover every launch.
  std::size_t workspace_size() const { return ck_jit_plan_workspace_size(get()); }

  /// Takes no lock, reads no file and never synchronises, so a graph can capture it.
  void run(const typename Binding::Args& args, void* stream = nullptr) const {
    const auto launch = Binding::to_c(args);
    detail::check(Binding::run_plan(get(), &launch, stream));
  }

  const ck_jit_plan* get() const { return handle_.get(); }

 private:
  std::shared_ptr<ck_jit_plan> handle_;
};

// These do what their namesakes for a GemmProblem do.

template <class Problem, class Binding = typename Problem::Binding>
BasicPlan<Binding> plan(Context& context, const Problem& problem) {
  return {context, problem};
}
template <class Problem, class Binding = typename Problem::Binding>
BasicPlan<Binding> plan(const Problem& problem) {
  return {default_context(), problem};
}

template <class Problem>
std::size_t workspace_size(Context& context, const Problem& problem,
                           const detail::ArgsOf<Problem>& args) {
  const auto launch = Problem::Binding::to_c(args);
  std::size_t size = 0;
  detail::check(Problem::Binding::workspace_size(
      context.get(), detail::Described<Problem>(problem).get(), &launch, &size));
  return size;
}
template <class Problem>
std::size_t workspace_size(const Problem& problem, const detail::ArgsOf<Problem>& args) {
  return workspace_size(default_context(), problem, args);
}

template <class Problem, class = typename Problem::Binding>
void prefetch(Context& context, const Problem& problem) {
  detail::check(ck_jit_prefetch(context.get(), detail::Described<Problem>(problem).handle().get()));
}
template <class Problem, class = typename Problem::Binding>
void prefetch(const Problem& problem) {
  prefetch(default_context(), problem);
}

template <class Problem, class = typename Problem::Binding>
Tuning tune(Context& context, const Problem& problem, double budget_seconds = 10) {
  Tuning result{};
  result.struct_size = sizeof result;
  const auto handle = detail::Described<Problem>(problem).handle();
  detail::check(ck_jit_tune(context.get(), handle.get(), budget_seconds, &result));
  return result;
}
template <class Problem, class = typename Problem::Binding>
Tuning tune(const Problem& problem, double budget_seconds = 10) {
  return tune(default_context(), problem, budget_seconds);
}

}  // namespace v0_2
}  // namespace ck_jit
