#include "codegen/conv/operations.hpp"

#include <algorithm>
#include <deque>

#include "codegen/common/errors.hpp"
#include "codegen/conv/problem_text.hpp"

namespace ck_jit::codegen::conv {
namespace {

using Args = ck_jit_conv_args;

std::vector<Argument> arguments_of(ck_jit_conv_op op) {
  static auto& names = *new std::deque<std::string>;
  std::vector<Argument> list;
  const Args args = {};
  const auto add = [&](std::string name, Argument::Kind kind, const void* member) {
    const auto offset = static_cast<const char*>(member) - reinterpret_cast<const char*>(&args);
    list.push_back({names.emplace_back(std::move(name)), kind, static_cast<std::size_t>(offset)});
  };
  for (const auto& [name, member] : roles_of(op)) {
    const ck_jit_conv_tensor& tensor = args.*member;
    add(name, Argument::pointer, static_cast<const void*>(&tensor.data));
    for (std::size_t i = 0; i < std::size(tensor.strides); ++i)
      add(fmt::format("{}_stride{}", name, i), Argument::integer, &tensor.strides[i]);
  }
  add("batch", Argument::integer, &args.batch);
  for (std::size_t i = 0; i < std::size(args.size); ++i)
    add(fmt::format("size{}", i), Argument::integer, &args.size[i]);
  return list;
}

template <ck_jit_conv_op Op>
Operation describe(std::string_view name) {
  Operation operation = {name, generator_digest("conv"), fields_of(Op),
                         LaunchStruct::of(default_args(), arguments_of(Op)),
                         [](const Fields& fields) { return parse_problem(Op, fields); }};
  if (Op != CK_JIT_CONV_WEIGHT_GRAD) operation.vocabulary = &conv_vocabulary();
  return operation;
}

const std::array<Operation, 3>& all_operations() {
  // Never destroyed, as threads may outlive the statics at exit.
  static const auto& all = *new std::array<Operation, 3>{
      describe<CK_JIT_CONV>("conv"), describe<CK_JIT_CONV_INPUT_GRAD>("conv_input_grad"),
      describe<CK_JIT_CONV_WEIGHT_GRAD>("conv_weight_grad")};
  return all;
}

}  // namespace

const Operation& operation_of(ck_jit_conv_op op) {
  if (op < CK_JIT_CONV || op > CK_JIT_CONV_WEIGHT_GRAD) {
    reject("op is {}, which is no ck_jit_conv_op of this release", op);
  }
  return all_operations()[op - CK_JIT_CONV];
}

bool is_conv(const Operation& operation) {
  return std::any_of(all_operations().begin(), all_operations().end(),
                     [&](const Operation& x) { return &x == &operation; });
}

const Vocabulary& conv_vocabulary() {
  static const auto* vocabulary = new Vocabulary{"epilogue", {"acc"}, {"m", "n"}, true};
  return *vocabulary;
}

Args default_args() {
  Args args = {};
  args.struct_size = sizeof args;
  args.batch = args.size[0] = args.size[1] = args.size[2] = unset;
  return args;
}

std::array<Role, 3> roles_of(ck_jit_conv_op op) {
  return {op == CK_JIT_CONV_INPUT_GRAD ? Role{"dx", &Args::dx} : Role{"x", &Args::x},
          op == CK_JIT_CONV_WEIGHT_GRAD ? Role{"dw", &Args::dw} : Role{"w", &Args::w},
          op == CK_JIT_CONV ? Role{"y", &Args::y} : Role{"dy", &Args::dy}};
}

}  // namespace ck_jit::codegen::conv
