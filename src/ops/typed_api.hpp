// The four C functions of an operation whose problem is a struct of the C API.
#pragma once

#include "src/run/call.hpp"
#include "src/run/handles.hpp"
#include "src/run/plan.hpp"

namespace ck_jit::ops {

/// Names has the Problem that borrows that struct, is_own(operation), and for messages kInit and
/// kKind.
template <class Names>
struct TypedApi {
  template <class Description>
  static typename Names::Problem problem_of(const Description* problem) {
    return typename Names::Problem(
        runtime::checked_input(problem, "problem", "Set it to the size of the struct"));
  }

  template <class Description, class Args>
  static ck_jit_status run(ck_jit_context* context, const Description* problem, const Args* args,
                           void* stream) {
    return runtime::guarded([&] {
      runtime::run(runtime::engine_of(context), problem_of(problem), checked(args), stream);
    });
  }

  template <class Description, class Args>
  static ck_jit_status workspace_size(ck_jit_context* context, const Description* problem,
                                      const Args* args, size_t* size) {
    return runtime::guarded([&] {
      runtime::required(size, "size") =
          runtime::workspace_size(runtime::engine_of(context), problem_of(problem), checked(args));
    });
  }

  template <class Description>
  static ck_jit_status create(const Description* problem, ck_jit_problem** handle) {
    return runtime::guarded([&] {
      runtime::required(handle, "handle") = nullptr;
      const codegen::ProblemPtr copy = problem_of(problem).clone();
      *handle = new ck_jit_problem{copy, to_text(*copy)};
    });
  }

  template <class Args>
  static ck_jit_status run_plan(const ck_jit_plan* plan, const Args* args, void* stream) {
    return runtime::guarded([&] {
      const codegen::Operation& operation = runtime::required(plan, "plan").operation();
      if (!Names::is_own(operation))
        reject("this is a plan of {}, not of {}", operation.name, Names::kKind);
      plan->run(checked(args), stream);
    });
  }

 private:
  template <class Args>
  static const Args* checked(const Args* args) {
    return &runtime::checked_input(args, "args", Names::kInit);
  }
};

}  // namespace ck_jit::ops
