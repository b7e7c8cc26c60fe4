// A problem as named fields of text: the columns of a list, the keys of JSON, and a cache's record.
#pragma once

#include <ck_jit/types.hpp>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ck_jit::codegen {

using Fields = std::vector<std::pair<std::string, std::string>>;

/// Every key, in the order that to_fields() uses.
const std::vector<std::string_view>& field_names();

/// The fields of a resolved problem that differ from their defaults, and always m, n, k, dtype and
/// layout. from_fields() gives the same problem back.
Fields to_fields(const GemmProblem& resolved);
/// Gives a resolved problem, or throws an Error that names the field. An empty value is a default.
GemmProblem from_fields(const Fields& fields);

/// The fields on one line: "m=1..8192; n=6144; k=4096; dtype=bf16; layout=rcr".
std::string to_text(const GemmProblem& resolved);
GemmProblem from_text(std::string_view text);

}  // namespace ck_jit::codegen
