// The typed C API of convolution.
#include <ck_jit/conv.h>

#include <algorithm>
#include <cstring>

#include "codegen/conv/problem.hpp"
#include "src/ops/typed_api.hpp"

using namespace ck_jit;
using namespace ck_jit::runtime;

namespace {

struct Names {
  using Problem = codegen::conv::ConvProblem;
  static constexpr const char *kInit = "Start from ck_jit_conv_args_init()",
                              *kKind = "a convolution";
  static constexpr auto is_own = codegen::conv::is_conv;
};
using Api = ops::TypedApi<Names>;

}  // namespace

void ck_jit_conv_args_init(ck_jit_conv_args* args, size_t struct_size) {
  if (args == nullptr) return;
  ck_jit_conv_args defaults = codegen::conv::default_args();
  defaults.struct_size = struct_size;
  std::memcpy(args, &defaults, std::min(struct_size, sizeof defaults));
}

ck_jit_status ck_jit_conv(ck_jit_context* context, const ck_jit_conv_problem* problem,
                          const ck_jit_conv_args* args, void* stream) {
  return Api::run(context, problem, args, stream);
}

ck_jit_status ck_jit_conv_get_workspace_size(ck_jit_context* context,
                                             const ck_jit_conv_problem* problem,
                                             const ck_jit_conv_args* args, size_t* size) {
  return Api::workspace_size(context, problem, args, size);
}

ck_jit_status ck_jit_conv_get_output_size(const ck_jit_conv_problem* problem, int64_t* size) {
  return guarded([&] {
    const codegen::conv::Layer layer =
        codegen::conv::layer_of(Api::problem_of(problem).description());
    const codegen::conv::Extent extent = layer.extent(problem->batch, problem->size);
    const codegen::conv::Places& y = layer.transposed ? extent.x : extent.y;
    std::copy(y.begin() + layer.outermost(), y.end(), &required(size, "size"));
  });
}

ck_jit_status ck_jit_conv_problem_create(const ck_jit_conv_problem* problem,
                                         ck_jit_problem** handle) {
  return Api::create(problem, handle);
}

ck_jit_status ck_jit_conv_plan_run(const ck_jit_plan* plan, const ck_jit_conv_args* args,
                                   void* stream) {
  return Api::run_plan(plan, args, stream);
}
