// The C API: products, plans and tuning.
#include "src/run/call.hpp"

#include "codegen/gemm/operation.hpp"
#include "codegen/gemm/weight_packing.hpp"
#include "src/ops/gemm/handle.hpp"
#include "src/ops/gemm/reference.hpp"
#include "src/run/plan.hpp"
#include "src/run/tune.hpp"

using namespace ck_jit::runtime;

struct ck_jit_gemm_plan : Plan {
  using Plan::Plan;
};

namespace {

ck_jit::codegen::Gemm checked(const ck_jit_gemm_problem* problem) {
  return ck_jit::codegen::Gemm(required(problem, "problem"));
}

const ck_jit_gemm_args* checked(const ck_jit_gemm_args* args) {
  return &checked_input(args, "args", "Start from CK_JIT_GEMM_ARGS_INIT");
}

}  // namespace

ck_jit_status ck_jit_gemm(ck_jit_context* context, const ck_jit_gemm_problem* problem,
                          const ck_jit_gemm_args* args, void* stream) {
  return guarded([&] { run(engine_of(context), checked(problem), checked(args), stream); });
}

ck_jit_status ck_jit_gemm_get_workspace_size(ck_jit_context* context,
                                             const ck_jit_gemm_problem* problem,
                                             const ck_jit_gemm_args* args, size_t* size) {
  return guarded([&] {
    required(size, "size") = workspace_size(engine_of(context), checked(problem), checked(args));
  });
}

ck_jit_status ck_jit_gemm_plan_create(ck_jit_context* context, const ck_jit_gemm_problem* problem,
                                      ck_jit_gemm_plan** plan) {
  return guarded([&] {
    required(plan, "plan") = nullptr;
    *plan = new ck_jit_gemm_plan(engine_of(context), checked(problem));
  });
}

void ck_jit_gemm_plan_destroy(ck_jit_gemm_plan* plan) { delete plan; }

size_t ck_jit_gemm_plan_workspace_size(const ck_jit_gemm_plan* plan) {
  return plan == nullptr ? 0 : plan->workspace_size();
}

ck_jit_status ck_jit_gemm_plan_run(const ck_jit_gemm_plan* plan, const ck_jit_gemm_args* args,
                                   void* stream) {
  return guarded([&] { required(plan, "plan").run(checked(args), stream); });
}

ck_jit_status ck_jit_gemm_prefetch(ck_jit_context* context, const ck_jit_gemm_problem* problem) {
  return guarded([&] { prefetch(engine_of(context), checked(problem)); });
}

ck_jit_status ck_jit_pack_weights(const ck_jit_weight_packing* packing) {
  return guarded([&] {
    ck_jit::codegen::pack_weights(
        checked_input(packing, "packing", "Set it to the size of the struct"));
  });
}

ck_jit_status ck_jit_gemm_tune(ck_jit_context* context, const ck_jit_gemm_problem* problem,
                               double budget_seconds, ck_jit_tuning* result) {
  return guarded([&] {
    if (result != nullptr) check_output(result, "result");
    const ck_jit_tuning total =
        totals_of(tune(engine_of(context), ck_jit::codegen::Gemm(required(problem, "problem")),
                       ck_jit::check::gemm_reference(), budget_seconds));
    if (result != nullptr) *result = total;
  });
}
