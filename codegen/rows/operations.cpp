#include "codegen/rows/operations.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>

#include "codegen/rows/group_menu.hpp"
#include "codegen/rows/problem_text.hpp"
#include "codegen/rows/row_menu.hpp"

namespace ck_jit::codegen::rows {
namespace {

constexpr unsigned kNorm = kWeight | kBackward;

// In the order of their numbers.
constexpr Traits kTraits[] = {
    {CK_JIT_RMS_NORM, "rms_norm", kNorm | kResidual | kQuantize, 1, "n",  //
     "rows/norms.hpp", "RmsNorm<Real>", "RmsNorm<Real>", row_menu},
    {CK_JIT_LAYER_NORM, "layer_norm", kNorm | kBias | kResidual | kQuantize, 2, "n",  //
     "rows/norms.hpp", "LayerNorm<Real>", "LayerNorm<Real>", row_menu},
    {CK_JIT_SOFTMAX, "softmax", kBackward | kLog | kQuantize, 0, "n",  //
     "rows/softmax.hpp", "Softmax<Real, kLog>", "SoftmaxResult<Real, kLog>", row_menu},
    {CK_JIT_QUANTIZE, "quantize", kQuantize, 0, "n",  //
     "rows/quantize.hpp", "Unchanged", "", row_menu},
    {CK_JIT_GROUP_NORM, "group_norm", kNorm | kBias | kChannels, 2, "c",  //
     "rows/norms.hpp", "LayerNorm<Real>", "LayerNorm<Real>", group_menu},
};
constexpr std::size_t kCount = std::size(kTraits);

LaunchStruct launch_struct() {
#define ARGUMENT(kind, name) \
  Argument { #name, Argument::kind, offsetof(ck_jit_rows_args, name) }
  return LaunchStruct::of<ck_jit_rows_args>(
      CK_JIT_ROWS_ARGS_INIT, {ARGUMENT(pointer, x),           ARGUMENT(pointer, y),
                              ARGUMENT(pointer, weight),      ARGUMENT(pointer, bias),
                              ARGUMENT(pointer, residual),    ARGUMENT(pointer, sum),
                              ARGUMENT(pointer, mean),        ARGUMENT(pointer, rstd),
                              ARGUMENT(pointer, scale),       ARGUMENT(real, eps),
                              ARGUMENT(pointer, dy),          ARGUMENT(pointer, dx),
                              ARGUMENT(pointer, dweight),     ARGUMENT(pointer, dbias),
                              ARGUMENT(integer, m),           ARGUMENT(integer, n),
                              ARGUMENT(integer, ldx),         ARGUMENT(integer, ldy),
                              ARGUMENT(integer, ld_residual), ARGUMENT(integer, ld_sum),
                              ARGUMENT(integer, ld_dy),       ARGUMENT(integer, ld_dx)});
#undef ARGUMENT
}

template <std::size_t I>
Operation describe() {
  static const Vocabulary& vocabulary =
      *new Vocabulary{"epilogue", {"y"}, {"m", kTraits[I].column_axis}};
  const auto parse = [](const Fields& fields) { return parse_problem(kTraits[I], fields); };
  Operation operation = {kTraits[I].name, generator_digest("rows"), fields_of(kTraits[I]),
                         launch_struct(), parse};
  operation.vocabulary = &vocabulary;
  return operation;
}

template <std::size_t... I>
std::array<Operation, kCount> describe_all(std::index_sequence<I...> /*indices*/) {
  return {describe<I>()...};
}

}  // namespace

const Traits& traits_of(ck_jit_rows_op op) {
  if (op < 1 || op > static_cast<int>(kCount)) {
    reject("op is {}, which is no row operation of this release", op);
  }
  return kTraits[op - 1];
}

const Operation& operation_of(ck_jit_rows_op op) {
  // Never destroyed, as threads may outlive the statics at exit.
  static const auto& all = *new std::array(describe_all(std::make_index_sequence<kCount>()));
  return all[traits_of(op).op - 1];
}

bool is_row_operation(const Operation& operation) {
  return std::any_of(std::begin(kTraits), std::end(kTraits),
                     [&](const Traits& x) { return &operation == &operation_of(x.op); });
}

}  // namespace ck_jit::codegen::rows
