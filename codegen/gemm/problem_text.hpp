// A product as named fields of text.
#pragma once

#include <ck_jit/types.hpp>

#include <string>
#include <string_view>
#include <vector>

#include "codegen/common/fields.hpp"

namespace ck_jit::codegen {

Scale read_scale(std::string_view text);
std::string write_scale(const Scale& scale, const Matrix& matrix);
Math read_math(std::string_view text);
std::string write_math(Math math);

/// In the order that to_fields() uses.
std::vector<FieldInfo> gemm_fields();

/// The fields of a resolved problem that differ from their defaults, and always m, n, k, dtype and
/// layout. from_fields() gives the same problem back.
Fields to_fields(const GemmProblem& resolved);
/// Gives a resolved problem, or throws an Error that names the field. An empty value is a default.
GemmProblem from_fields(const Fields& fields);

/// The fields on one line: "m=1..8192; n=6144; k=4096; dtype=bf16; layout=rcr".
std::string to_text(const GemmProblem& resolved);
GemmProblem from_text(std::string_view text);

}  // namespace ck_jit::codegen
