// The typed C API of mixtures of experts.
#include <ck_jit/moe.h>

#include "codegen/moe/problem.hpp"
#include "src/ops/typed_api.hpp"

using namespace ck_jit;

namespace {

struct Names {
  using Problem = codegen::moe::MoeProblem;
  static constexpr const char *kInit = "Start from CK_JIT_MOE_ARGS_INIT",
                              *kKind = "a mixture of experts";
  static constexpr auto is_own = codegen::moe::is_moe;
};
using Api = ops::TypedApi<Names>;

}  // namespace

ck_jit_status ck_jit_moe(ck_jit_context* context, const ck_jit_moe_problem* problem,
                         const ck_jit_moe_args* args, void* stream) {
  return Api::run(context, problem, args, stream);
}

ck_jit_status ck_jit_moe_get_workspace_size(ck_jit_context* context,
                                            const ck_jit_moe_problem* problem,
                                            const ck_jit_moe_args* args, size_t* size) {
  return Api::workspace_size(context, problem, args, size);
}

ck_jit_status ck_jit_moe_problem_create(const ck_jit_moe_problem* problem,
                                        ck_jit_problem** handle) {
  return Api::create(problem, handle);
}

ck_jit_status ck_jit_moe_plan_run(const ck_jit_plan* plan, const ck_jit_moe_args* args,
                                  void* stream) {
  return Api::run_plan(plan, args, stream);
}
