// The many ways in which people and programs write a key, a type, a number or a truth value.
#pragma once

#include <ck_jit/types.hpp>

#include <cstdint>
#include <string>
#include <string_view>

#include "codegen/common/operation.hpp"

namespace ck_jit::tools {

/// Thrown for a well-formed call that is no problem of ours. It is counted, and is no fault.
struct ForeignCall {
  std::string reason;
};

/// "Out Dtype" and "outdtype" give "out_dtype". A key that is none of ours comes back in lower
/// case.
std::string key_named(std::string_view text);
/// `op`, and each field of any operation once.
const std::vector<codegen::FieldInfo>& all_fields();
bool is_field(std::string_view key);
bool is_field(const codegen::Operation& operation, std::string_view key);
/// The first value of `key`; null if there is none.
const std::string* find_value(const codegen::Fields& fields, std::string_view key);

struct SpeltType {
  DType dtype = DType::unspecified;
  bool native_fp8 = false;  // "fp8" and "f8_r" do not say which kind
};

/// Takes our names and those of C, PyTorch, NumPy and BLAS. Throws ForeignCall for a type that
/// exists but is not ours.
SpeltType type_named(std::string_view what, std::string_view text);

/// Also "4096.0", "4,096" and "4.096E+03", as spreadsheets write it.
std::int64_t whole_number(std::string_view what, std::string_view text);
/// Also "-0.000000", and nothing at all.
bool is_zero(std::string_view number);
bool truth_value(std::string_view what, std::string_view text);

/// Rewrites each value as an operation takes it. True if an fp8 type left its kind open.
bool respell(codegen::Fields& fields);

}  // namespace ck_jit::tools
