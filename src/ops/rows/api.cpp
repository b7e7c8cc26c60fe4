// The typed C API of the row operations.
#include <ck_jit/rows.h>

#include "codegen/rows/problem.hpp"
#include "src/run/call.hpp"
#include "src/run/handles.hpp"
#include "src/run/plan.hpp"

using namespace ck_jit;
using namespace ck_jit::runtime;
using codegen::rows::RowProblem;

namespace {

RowProblem checked(const ck_jit_rows_problem* problem) {
  return RowProblem(checked_input(problem, "problem", "Set it to the size of the struct"));
}

const ck_jit_rows_args* checked(const ck_jit_rows_args* args) {
  return &checked_input(args, "args", "Start from CK_JIT_ROWS_ARGS_INIT");
}

}  // namespace

ck_jit_status ck_jit_rows(ck_jit_context* context, const ck_jit_rows_problem* problem,
                          const ck_jit_rows_args* args, void* stream) {
  return guarded([&] { run(engine_of(context), checked(problem), checked(args), stream); });
}

ck_jit_status ck_jit_rows_get_workspace_size(ck_jit_context* context,
                                             const ck_jit_rows_problem* problem,
                                             const ck_jit_rows_args* args, size_t* size) {
  return guarded([&] {
    required(size, "size") = workspace_size(engine_of(context), checked(problem), checked(args));
  });
}

ck_jit_status ck_jit_rows_problem_create(const ck_jit_rows_problem* problem,
                                         ck_jit_problem** handle) {
  return guarded([&] {
    required(handle, "handle") = nullptr;
    const codegen::ProblemPtr copy = checked(problem).clone();
    *handle = new ck_jit_problem{copy, to_text(*copy)};
  });
}

ck_jit_status ck_jit_rows_plan_run(const ck_jit_plan* plan, const ck_jit_rows_args* args,
                                   void* stream) {
  return guarded([&] {
    const codegen::Operation& operation = required(plan, "plan").operation();
    if (!codegen::rows::is_row_operation(operation)) {
      reject("this is a plan of {}, which is no row operation", operation.name);
    }
    plan->run(checked(args), stream);
  });
}
