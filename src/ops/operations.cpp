#include "src/ops/operations.hpp"

#include <algorithm>

#include "codegen/attention/operations.hpp"
#include "codegen/common/quote.hpp"
#include "codegen/conv/operations.hpp"
#include "codegen/gemm/operation.hpp"
#include "codegen/moe/problem.hpp"
#include "codegen/rows/operations.hpp"
#include "src/ops/attention/reference.hpp"
#include "src/ops/conv/reference.hpp"
#include "src/ops/gemm/reference.hpp"
#include "src/ops/moe/reference.hpp"
#include "src/ops/rows/reference.hpp"

namespace ck_jit::ops {
namespace {

Entry row_operation(ck_jit_rows_op op) {
  return {codegen::rows::operation_of(op), check::rows_reference(op)};
}

Entry attention_operation(ck_jit_attention_op op) {
  return {codegen::attention::operation_of(op), check::attention_reference(op)};
}

Entry conv_operation(ck_jit_conv_op op) {
  return {codegen::conv::operation_of(op), check::conv_reference(op)};
}

}  // namespace

const std::vector<Entry>& operations() {
  // Never destroyed, as other threads may use it to the end.
  static const auto* entries = new std::vector<Entry>{
      {codegen::gemm_operation(), check::gemm_reference()},
      row_operation(CK_JIT_RMS_NORM),
      row_operation(CK_JIT_LAYER_NORM),
      row_operation(CK_JIT_SOFTMAX),
      row_operation(CK_JIT_QUANTIZE),
      row_operation(CK_JIT_GROUP_NORM),
      attention_operation(CK_JIT_ATTENTION),
      attention_operation(CK_JIT_ATTENTION_BACKWARD),
      attention_operation(CK_JIT_ATTENTION_MERGE),
      conv_operation(CK_JIT_CONV),
      conv_operation(CK_JIT_CONV_INPUT_GRAD),
      conv_operation(CK_JIT_CONV_WEIGHT_GRAD),
      {codegen::moe::operation_of(CK_JIT_MOE), check::moe_reference(CK_JIT_MOE)},
      {codegen::moe::operation_of(CK_JIT_MOE_ROUTE), check::moe_reference(CK_JIT_MOE_ROUTE)},
  };
  return *entries;
}

const Entry* find_operation(std::string_view name) {
  for (const Entry& entry : operations()) {
    if (name.empty() ? entry.operation.is_default : entry.operation.name == name) return &entry;
  }
  return nullptr;
}

const Entry& operation_named(std::string_view name) {
  if (const Entry* entry = find_operation(name)) return *entry;
  std::string names;
  for (const Entry& entry : operations()) names.append(" ").append(entry.operation.name);
  reject("op: {} is not one of{}", in_quotes(name), names);
}

const check::Reference& reference_of(const codegen::Problem& problem) {
  return operation_named(problem.operation().name).reference;
}

codegen::ProblemPtr parse_problem(codegen::Fields fields) {
  const auto named = std::find_if(fields.begin(), fields.end(),
                                  [](const auto& field) { return field.first == "op"; });
  if (named == fields.end()) return operation_named("").operation.parse(fields);
  const codegen::Operation& operation = operation_named(codegen::trimmed(named->second)).operation;
  fields.erase(named);
  return operation.parse(fields);
}

}  // namespace ck_jit::ops
