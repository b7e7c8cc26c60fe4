// The typed C API of convolution.
#include <ck_jit/conv.h>

#include <algorithm>
#include <cstring>

#include "codegen/conv/problem.hpp"
#include "src/run/call.hpp"
#include "src/run/handles.hpp"
#include "src/run/plan.hpp"

using namespace ck_jit;
using namespace ck_jit::runtime;
using codegen::conv::ConvProblem;

namespace {

ConvProblem checked(const ck_jit_conv_problem* problem) {
  return ConvProblem(checked_input(problem, "problem", "Set it to the size of the struct"));
}

const ck_jit_conv_args* checked(const ck_jit_conv_args* args) {
  return &checked_input(args, "args", "Start from ck_jit_conv_args_init()");
}

}  // namespace

void ck_jit_conv_args_init(ck_jit_conv_args* args, size_t struct_size) {
  if (args == nullptr) return;
  ck_jit_conv_args defaults = codegen::conv::default_args();
  defaults.struct_size = struct_size;
  std::memcpy(args, &defaults, std::min(struct_size, sizeof defaults));
}

ck_jit_status ck_jit_conv(ck_jit_context* context, const ck_jit_conv_problem* problem,
                          const ck_jit_conv_args* args, void* stream) {
  return guarded([&] { run(engine_of(context), checked(problem), checked(args), stream); });
}

ck_jit_status ck_jit_conv_get_workspace_size(ck_jit_context* context,
                                             const ck_jit_conv_problem* problem,
                                             const ck_jit_conv_args* args, size_t* size) {
  return guarded([&] {
    required(size, "size") = workspace_size(engine_of(context), checked(problem), checked(args));
  });
}

ck_jit_status ck_jit_conv_get_output_size(const ck_jit_conv_problem* problem, int64_t* size) {
  return guarded([&] {
    const codegen::conv::Layer layer = codegen::conv::layer_of(checked(problem).description());
    const codegen::conv::Extent extent = layer.extent(problem->batch, problem->size);
    const codegen::conv::Places& y = layer.transposed ? extent.x : extent.y;
    std::copy(y.begin() + layer.outermost(), y.end(), &required(size, "size"));
  });
}

ck_jit_status ck_jit_conv_problem_create(const ck_jit_conv_problem* problem,
                                         ck_jit_problem** handle) {
  return guarded([&] {
    required(handle, "handle") = nullptr;
    const codegen::ProblemPtr copy = checked(problem).clone();
    *handle = new ck_jit_problem{copy, to_text(*copy)};
  });
}

ck_jit_status ck_jit_conv_plan_run(const ck_jit_plan* plan, const ck_jit_conv_args* args,
                                   void* stream) {
  return guarded([&] {
    const codegen::Operation& operation = required(plan, "plan").operation();
    if (!codegen::conv::is_conv(operation)) {
      reject("this is a plan of {}, not of a convolution", operation.name);
    }
    plan->run(checked(args), stream);
  });
}
