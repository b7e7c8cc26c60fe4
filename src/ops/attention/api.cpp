// The typed C API of attention.
#include <ck_jit/attention.h>

#include <algorithm>
#include <cstring>

#include "codegen/attention/problem.hpp"
#include "src/run/call.hpp"
#include "src/run/handles.hpp"
#include "src/run/plan.hpp"

using namespace ck_jit;
using namespace ck_jit::runtime;
using codegen::attention::AttentionProblem;

namespace {

AttentionProblem checked(const ck_jit_attention_problem* problem) {
  return AttentionProblem(checked_input(problem, "problem", "Set it to the size of the struct"));
}

const ck_jit_attention_args* checked(const ck_jit_attention_args* args) {
  return &checked_input(args, "args", "Start from ck_jit_attention_args_init()");
}

}  // namespace

void ck_jit_attention_args_init(ck_jit_attention_args* args, size_t struct_size) {
  if (args == nullptr) return;
  ck_jit_attention_args defaults = codegen::attention::default_args();
  defaults.struct_size = struct_size;
  std::memcpy(args, &defaults, std::min(struct_size, sizeof defaults));
}

ck_jit_status ck_jit_attention(ck_jit_context* context, const ck_jit_attention_problem* problem,
                               const ck_jit_attention_args* args, void* stream) {
  return guarded([&] { run(engine_of(context), checked(problem), checked(args), stream); });
}

ck_jit_status ck_jit_attention_get_workspace_size(ck_jit_context* context,
                                                  const ck_jit_attention_problem* problem,
                                                  const ck_jit_attention_args* args, size_t* size) {
  return guarded([&] {
    required(size, "size") = workspace_size(engine_of(context), checked(problem), checked(args));
  });
}

ck_jit_status ck_jit_attention_problem_create(const ck_jit_attention_problem* problem,
                                              ck_jit_problem** handle) {
  return guarded([&] {
    required(handle, "handle") = nullptr;
    const codegen::ProblemPtr copy = checked(problem).clone();
    *handle = new ck_jit_problem{copy, to_text(*copy)};
  });
}

ck_jit_status ck_jit_attention_plan_run(const ck_jit_plan* plan, const ck_jit_attention_args* args,
                                        void* stream) {
  return guarded([&] {
    const codegen::Operation& operation = required(plan, "plan").operation();
    if (!codegen::attention::is_attention(operation)) {
      reject("this is a plan of {}, not of attention", operation.name);
    }
    plan->run(checked(args), stream);
  });
}
