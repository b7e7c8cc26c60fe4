// The C API: what an expression reads and writes, for bindings that turn shapes into problems.
#include "codegen/common/expression.hpp"

#include <string>

#include "src/ops/operations.hpp"
#include "src/run/handles.hpp"

using namespace ck_jit;
using namespace ck_jit::runtime;

namespace {

std::string axes_of(const codegen::ExpressionOperand& operand,
                    const codegen::Vocabulary& vocabulary) {
  std::string axes;
  for (std::size_t i = 0; i < vocabulary.axes.size(); ++i) {
    if ((static_cast<unsigned>(operand.indexing) >> i & 1U) == 0) continue;
    axes.append(axes.empty() ? "" : ",").append(vocabulary.axes[i]);
  }
  return axes;
}

}  // namespace

ck_jit_status ck_jit_expression_scan(const char* op, const char* expression,
                                     ck_jit_operand_callback visit, void* user_data,
                                     int* is_gated) {
  return guarded([&] {
    if (visit == nullptr) reject_null("visit");
    const codegen::Operation& operation = ops::operation_named(&required(op, "op")).operation;
    if (operation.vocabulary == nullptr) reject("{} takes no expression", operation.name);
    const codegen::Expression parsed = parse_expression(
        &required(expression, "expression"), *operation.vocabulary,
        operation.vocabulary->has_logic ? codegen::Result::either : codegen::Result::number);
    if (is_gated != nullptr) *is_gated = parsed.gated ? 1 : 0;
    for (const codegen::ExpressionOperand& operand : parsed.operands) {
      visit(operand.name.c_str(), axes_of(operand, *operation.vocabulary).c_str(),
            operand.output ? 1 : 0, user_data);
    }
  });
}
