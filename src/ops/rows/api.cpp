// The typed C API of the row operations.
#include <ck_jit/rows.h>

#include "codegen/rows/problem.hpp"
#include "src/ops/typed_api.hpp"

using namespace ck_jit;

namespace {

struct Names {
  using Problem = codegen::rows::RowProblem;
  static constexpr const char *kInit = "Start from CK_JIT_ROWS_ARGS_INIT",
                              *kKind = "a row operation";
  static constexpr auto is_own = codegen::rows::is_row_operation;
};
using Api = ops::TypedApi<Names>;

}  // namespace

ck_jit_status ck_jit_rows(ck_jit_context* context, const ck_jit_rows_problem* problem,
                          const ck_jit_rows_args* args, void* stream) {
  return Api::run(context, problem, args, stream);
}

ck_jit_status ck_jit_rows_get_workspace_size(ck_jit_context* context,
                                             const ck_jit_rows_problem* problem,
                                             const ck_jit_rows_args* args, size_t* size) {
  return Api::workspace_size(context, problem, args, size);
}

ck_jit_status ck_jit_rows_problem_create(const ck_jit_rows_problem* problem,
                                         ck_jit_problem** handle) {
  return Api::create(problem, handle);
}

ck_jit_status ck_jit_rows_plan_run(const ck_jit_plan* plan, const ck_jit_rows_args* args,
                                   void* stream) {
  return Api::run_plan(plan, args, stream);
}
