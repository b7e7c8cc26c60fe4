#include "codegen/attention/operations.hpp"

#include <algorithm>
#include <array>
#include <deque>

#include "codegen/attention/problem_text.hpp"
#include "codegen/attention/tensors.hpp"

namespace ck_jit::codegen::attention {
namespace {

using Args = ck_jit_attention_args;

std::vector<Argument> arguments_of(ck_jit_attention_op op) {
  static auto& names = *new std::deque<std::string>;
  std::vector<Argument> list;
  const auto add = [&](std::string name, Argument::Kind kind, std::size_t offset) {
    list.push_back({names.emplace_back(std::move(name)), kind, offset});
  };
  for (const TensorRole& tensor : kTensorRoles) {
    if (tensor.use_in(op) == Use::absent) continue;
    std::size_t offset = tensor.argument;
    add(tensor.name, Argument::pointer, offset);
    for (const char* axis : {"batch", "head", "token", "column"}) {
      add(fmt::format("{}_{}_stride", tensor.name, axis), Argument::integer, offset += 8);
    }
  }
#define ADD(kind, name) add(#name, Argument::kind, offsetof(Args, name))
  ADD(integer, batch), ADD(integer, q_len);
  if (op == CK_JIT_ATTENTION_MERGE) return list;
  ADD(integer, kv_len), ADD(real, scale), ADD(pointer, sinks), ADD(pointer, kv_lens);
  ADD(pointer, q_offsets), ADD(pointer, kv_offsets), ADD(integer, seed), ADD(pointer, device_seed);
  if (op == CK_JIT_ATTENTION_BACKWARD) {
    ADD(pointer, dsinks);
    return list;
  }
  ADD(pointer, page_table), ADD(integer, page_table_stride), ADD(integer, pages);
  ADD(integer, k_chunk_stride), ADD(pointer, k_scale), ADD(pointer, v_scale);
#undef ADD
  for (const auto& [name, offset] : {std::pair{"k_scale", offsetof(Args, k_scale)},
                                     std::pair{"v_scale", offsetof(Args, v_scale)}}) {
    add(fmt::format("{}_stride", name), Argument::integer,
        offset + offsetof(ck_jit_kv_scale, stride));
    add(fmt::format("{}_value", name), Argument::real, offset + offsetof(ck_jit_kv_scale, value));
  }
  return list;
}

template <ck_jit_attention_op Op>
Operation describe(std::string_view name) {
  static const Vocabulary& vocabulary = *new Vocabulary(vocabulary_of("score or mask"));
  Operation operation = {name, generator_digest("attention"), fields_of(Op),
                         LaunchStruct::of(default_args(), arguments_of(Op)),
                         [](const Fields& fields) { return parse_problem(Op, fields); }};
  if (Op != CK_JIT_ATTENTION_MERGE) operation.vocabulary = &vocabulary;
  return operation;
}

const std::array<Operation, 3>& all_operations() {
  // Never destroyed, as threads may outlive the statics at exit.
  static const auto& all =
      *new std::array<Operation, 3>{describe<CK_JIT_ATTENTION>("attention"),
                                    describe<CK_JIT_ATTENTION_BACKWARD>("attention_backward"),
                                    describe<CK_JIT_ATTENTION_MERGE>("attention_merge")};
  return all;
}

}  // namespace

const Operation& operation_of(ck_jit_attention_op op) {
  if (op < CK_JIT_ATTENTION || op > CK_JIT_ATTENTION_MERGE) {
    reject("op is {}, which is no ck_jit_attention_op of this release", op);
  }
  return all_operations()[op - CK_JIT_ATTENTION];
}

bool is_attention(const Operation& operation) {
  return std::any_of(all_operations().begin(), all_operations().end(),
                     [&](const Operation& x) { return &x == &operation; });
}

Vocabulary vocabulary_of(std::string_view field) {
  Vocabulary vocabulary = {field, {"s", "b", "h", "i", "j"}, {"b", "h", "i", "j"}};
  vocabulary.has_logic = true;
  return vocabulary;
}

Args default_args() {
  Args args = {};
  args.struct_size = sizeof args;
  args.batch = args.q_len = args.kv_len = unset;
  return args;
}

}  // namespace ck_jit::codegen::attention
