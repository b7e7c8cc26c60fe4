// The arguments of a rocBLAS or hipBLASLt call, sorted by what they do to its product.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "codegen/gemm/problem_text.hpp"

namespace ck_jit::tools {

/// The one name of an argument that BlasArguments keeps: "transa" for "transposeA" or "Trans A".
/// Empty for any other.
std::string_view blas_argument_named(std::string_view spelling);

/// Refers to the fields that it was made from.
class BlasArguments {
 public:
  explicit BlasArguments(const codegen::Fields& given);

  /// The last value that was given, as the bench programs take it; empty if there is none.
  std::string_view text(std::string_view name) const;
  /// Every value, in order. Groups have one each.
  std::vector<std::string_view> all(std::string_view name) const;
  std::int64_t number(std::string_view name, std::int64_t otherwise) const;
  bool is_set(std::string_view name) const;

  /// Throws a ForeignCall if an argument asks for what no problem can express.
  void check_expressible() const;

  struct Unknown {
    std::string_view name;
    bool is_on = false;  // its value is not 0, false or none
  };
  const std::vector<Unknown>& unknown() const { return unknown_; }

 private:
  std::vector<std::pair<std::string_view, std::string_view>> kept_;
  std::vector<Unknown> unknown_;
  std::string refusal_;
};

}  // namespace ck_jit::tools
