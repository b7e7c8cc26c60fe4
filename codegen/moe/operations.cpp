// The two operations, and the names of their launches' arguments.
#include <array>
#include <cstddef>

#include "codegen/moe/problem.hpp"
#include "codegen/moe/problem_text.hpp"

namespace ck_jit::codegen::moe {
namespace {

LaunchStruct launch_struct() {
#define NAMED(kind, name, member) Argument{name, Argument::kind, offsetof(ck_jit_moe_args, member)}
#define ARGUMENT(kind, name) NAMED(kind, #name, name)
  // clang-format off
  return LaunchStruct::of<ck_jit_moe_args>(CK_JIT_MOE_ARGS_INIT, {
      ARGUMENT(pointer, x), ARGUMENT(pointer, topk_ids), ARGUMENT(pointer, topk_weights),
      ARGUMENT(pointer, out), ARGUMENT(pointer, expert_map), ARGUMENT(pointer, choice_bias),
      NAMED(pointer, "w1", w1.data),          NAMED(pointer, "w2", w2.data),
      NAMED(pointer, "w1_scale", w1.scale),   NAMED(pointer, "w2_scale", w2.scale),
      NAMED(pointer, "w1_zero", w1.zero),     NAMED(pointer, "w2_zero", w2.zero),
      NAMED(pointer, "w1_bias", w1.bias),     NAMED(pointer, "w2_bias", w2.bias),
      NAMED(pointer, "w1_factor", w1.factor), NAMED(pointer, "w2_factor", w2.factor),
      ARGUMENT(real, scale), ARGUMENT(integer, m), ARGUMENT(integer, ldx), ARGUMENT(integer, ld_out)});
  // clang-format on
#undef ARGUMENT
#undef NAMED
}

template <ck_jit_moe_op Op>
Operation describe(std::string_view name) {
  Operation operation = {name, generator_digest("moe"), fields_of(Op), launch_struct(),
                         [](const Fields& fields) { return parse_problem(Op, fields); }};
  if (Op == CK_JIT_MOE) operation.vocabulary = &activation_vocabulary();
  return operation;
}

}  // namespace

const Operation& operation_of(ck_jit_moe_op op) {
  // Never destroyed, as threads may outlive the statics at exit.
  static const auto& both =
      *new std::array{describe<CK_JIT_MOE>("moe"), describe<CK_JIT_MOE_ROUTE>("moe_route")};
  if (op != CK_JIT_MOE && op != CK_JIT_MOE_ROUTE)
    reject("op is {}, which is no ck_jit_moe_op of this release", op);
  return both.at(op - CK_JIT_MOE);
}

bool is_moe(const Operation& operation) {
  return &operation == &operation_of(CK_JIT_MOE) || &operation == &operation_of(CK_JIT_MOE_ROUTE);
}

const Vocabulary& activation_vocabulary() {
  static const auto* vocabulary = new Vocabulary{"activation", {"acc"}, {"m", "n"}, false, true};
  return *vocabulary;
}

}  // namespace ck_jit::codegen::moe
