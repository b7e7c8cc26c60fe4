// The typed C API of attention.
#include <ck_jit/attention.h>

#include <algorithm>
#include <cstring>

#include "codegen/attention/problem.hpp"
#include "src/ops/typed_api.hpp"

using namespace ck_jit;

namespace {

struct Names {
  using Problem = codegen::attention::AttentionProblem;
  static constexpr const char *kInit = "Start from ck_jit_attention_args_init()",
                              *kKind = "attention";
  static constexpr auto is_own = codegen::attention::is_attention;
};
using Api = ops::TypedApi<Names>;

}  // namespace

void ck_jit_attention_args_init(ck_jit_attention_args* args, size_t struct_size) {
  if (args == nullptr) return;
  ck_jit_attention_args defaults = codegen::attention::default_args();
  defaults.struct_size = struct_size;
  std::memcpy(args, &defaults, std::min(struct_size, sizeof defaults));
}

ck_jit_status ck_jit_attention(ck_jit_context* context, const ck_jit_attention_problem* problem,
                               const ck_jit_attention_args* args, void* stream) {
  return Api::run(context, problem, args, stream);
}

ck_jit_status ck_jit_attention_get_workspace_size(ck_jit_context* context,
                                                  const ck_jit_attention_problem* problem,
                                                  const ck_jit_attention_args* args, size_t* size) {
  return Api::workspace_size(context, problem, args, size);
}

ck_jit_status ck_jit_attention_problem_create(const ck_jit_attention_problem* problem,
                                              ck_jit_problem** handle) {
  return Api::create(problem, handle);
}

ck_jit_status ck_jit_attention_plan_run(const ck_jit_plan* plan, const ck_jit_attention_args* args,
                                        void* stream) {
  return Api::run_plan(plan, args, stream);
}
