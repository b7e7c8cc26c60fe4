// What operations share whose problem is a struct of the C API: its checks, its text and its
// fields.
#pragma once

#include <ck_jit/types.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "codegen/common/expression.hpp"
#include "codegen/common/fields.hpp"

namespace ck_jit::codegen {

SizeRange range_of(const ck_jit_size_range& range);
/// The end of the range if it has one, or else `usual`.
std::int64_t largest(std::int64_t usual, const ck_jit_size_range& range);
/// Refuses a number that is neither a type nor unspecified.
DType known_type(std::string_view field, ck_jit_dtype number);

constexpr std::uint64_t mix_hash(std::uint64_t hash, std::uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15;
  return hash ^ hash >> 32;
}

/// 32 digits that tell expressions apart in a kernel's name.
std::string digest_of(std::string_view canonical);

/// A member of a struct, by its offset.
template <class T, class Struct>
T& member_at(Struct& whole, std::size_t offset) {
  using Byte = std::conditional_t<std::is_const_v<Struct>, const char, char>;
  return *reinterpret_cast<T*>(reinterpret_cast<Byte*>(&whole) + offset);
}

/// A description's operand_types, borrowed.
struct OperandTypes {
  template <class Description>
  explicit OperandTypes(const Description& p)
      : first(p.operand_types), count(p.operand_type_count) {}

  const ck_jit_operand_type* first;
  std::size_t count;

  const ck_jit_operand_type* begin() const { return first; }
  const ck_jit_operand_type* end() const { return first + count; }

  void check_names() const;
  bool operator==(const OperandTypes& other) const;
  /// Those that differ from `usual`.
  std::vector<OperandType> unusual(ck_jit_dtype usual) const;
  /// Gives each operand its type, or `usual`. `user` names the expression in errors.
  void assign(std::vector<ExpressionOperand>& operands, DType usual, std::string_view user) const;
};

/// The C form of `types`, whose names it borrows.
std::vector<ck_jit_operand_type> to_c(const std::vector<OperandType>& types);

/// Copies of the text that a description points to.
class OwnedText {
 public:
  /// Points the description at the copies. `texts` are its members that hold text.
  template <class Description, class... Texts>
  explicit OwnedText(Description& p, Texts&... texts)
      : types_(OperandTypes(p).begin(), OperandTypes(p).end()) {
    texts_.reserve(types_.size() + sizeof...(texts));
    for (ck_jit_operand_type& type : types_) adopt(type.name);
    (adopt(texts), ...);
    p.operand_types = types_.data();
  }
  OwnedText(const OwnedText&) = delete;
  OwnedText& operator=(const OwnedText&) = delete;
  ~OwnedText() = default;

 private:
  void adopt(const char*& text) { text = texts_.emplace_back(text).c_str(); }

  std::vector<ck_jit_operand_type> types_;
  std::vector<std::string> texts_;
};

/// The fields of a Draft, which is a description with room for the text that is read.
template <class Draft>
struct FieldsOf {
  using Text = std::string_view;

  template <auto Size, auto Range>
  static Field<Draft> size(Text name, Text help, FieldInfo::Role role = FieldInfo::required) {
    return {{name, help, role},
            [](Text text, Draft& p) {
              SizeRange range;
              read_size(text, p.*Size, range);
              p.*Range = {static_cast<ck_jit_sizing>(range.sizing), range.min, range.max};
            },
            [](const Draft& p) { return write_size(p.*Size, range_of(p.*Range)); }};
  }

  template <auto Member>
  static Field<Draft> type(Text name, Text help, FieldInfo::Role role = FieldInfo::other) {
    return {
        {name, help, role},
        [](Text text, Draft& p) { p.*Member = static_cast<ck_jit_dtype>(read_dtype(text)); },
        [](const Draft& p) { return unless(static_cast<DType>(p.*Member), DType::unspecified); }};
  }

  template <auto Member>
  static Field<Draft> flag(Text name, Text help) {
    return {{name, help},
            [](Text text, Draft& p) { p.*Member = read_boolean(text) ? 1 : 0; },
            [](const Draft& p) { return std::string(p.*Member != 0 ? "true" : ""); }};
  }

  /// 0 is the default.
  template <auto Member>
  static Field<Draft> count(Text name, Text help, FieldInfo::Role role = FieldInfo::required) {
    return {{name, help, role},
            [](Text text, Draft& p) { p.*Member = read_integer(text); },
            [](const Draft& p) { return unless(p.*Member, 0); }};
  }

  template <auto Member>
  static Field<Draft> expression(Text name, Text help) {
    return {{name, help},
            [](Text text, Draft& p) {
              if (text.find('\0') != Text::npos) reject("it has a null character");
              p.*Member = text;
            },
            [](const Draft& p) { return write_expression(p.*Member); }};
  }

  template <auto Member>
  static Field<Draft> operand_types(Text help) {
    return {{"operand_types", help},
            [](Text text, Draft& p) { p.*Member = read_operand_types(text); },
            [](const Draft& p) { return write_operand_types(p.*Member, Layout::unspecified); }};
  }
};

}  // namespace ck_jit::codegen
