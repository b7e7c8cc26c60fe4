// The one list of operations.
#pragma once

#include <string_view>
#include <vector>

#include "codegen/common/operation.hpp"
#include "src/check/reference.hpp"

namespace ck_jit::ops {

struct Entry {
  const codegen::Operation& operation;
  const check::Reference& reference;
};

/// The default one first.
const std::vector<Entry>& operations();

/// An empty name is the default's. Null for an unknown one.
const Entry* find_operation(std::string_view name);
/// The same, but throws an Error that lists the names.
const Entry& operation_named(std::string_view name);

const check::Reference& reference_of(const codegen::Problem& problem);

/// Of the operation that the field `op` names. Throws an Error that names the faulty field.
codegen::ProblemPtr parse_problem(codegen::Fields fields);

}  // namespace ck_jit::ops
