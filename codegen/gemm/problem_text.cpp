#include "codegen/gemm/problem_text.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "codegen/common/dtype.hpp"
#include "codegen/common/errors.hpp"
#include "codegen/gemm/problem.hpp"

namespace ck_jit::codegen {
namespace {

using Text = std::string_view;

constexpr std::array<Text, 4> kMathNames = {"standard", "tf32", "keep_denormals",
                                            "flush_denormals"};

Text trimmed(Text text) {
  const auto first = text.find_first_not_of(" \t");
  if (first == Text::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t") - first + 1);
}

std::vector<Text> split(Text text, Text separators) {
  std::vector<Text> parts;
  while (!text.empty()) {
    const auto end = std::min(text.find_first_of(separators), text.size());
    if (const Text part = trimmed(text.substr(0, end)); !part.empty()) parts.push_back(part);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

[[noreturn]] void expected(Text what, Text text) {
  reject("'{}' is not {}", text.substr(0, 80), what);
}

std::int64_t read_integer(Text text) {
  text = trimmed(text);
  std::int64_t value = 0;
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (status != std::errc() || end != text.data() + text.size() || value == unset) {
    expected("a whole number", text);
  }
  return value;
}

DType read_dtype(Text text) {
  if (const auto type = dtype_named(text)) return *type;
  expected(fmt::format("a type; use one of {}", dtype_names()), text);
}

Layout read_layout(Text text) {
  if (text != "r" && text != "c") expected("a layout; use r or c", text);
  return text == "r" ? Layout::row_major : Layout::col_major;
}

template <class Enum, std::size_t N>
Enum read_name(const std::array<Text, N>& names, Text text) {
  const auto* found = std::find(names.begin(), names.end(), text);
  if (found != names.end()) return static_cast<Enum>(found - names.begin());
  std::string choices = "one of";
  for (const Text name : names) choices.append(" ").append(name);
  expected(choices, text);
}

// The size that a launch has if it names none.
std::int64_t default_size(const SizeRange& range) {
  return range.max == max_size ? std::max<std::int64_t>(range.min, 1) : range.max;
}

// "16", "1..8192", "1.." for no limit, or "16 in 1..8192".
void read_size(Text text, std::int64_t& size, SizeRange& range) {
  const auto dots = text.find("..");
  if (dots == Text::npos) {
    size = read_integer(text);
    return;
  }
  const auto in = text.substr(0, dots).find(" in ");
  const std::size_t first = in == Text::npos ? 0 : in + 4;
  const Text last = trimmed(text.substr(dots + 2));
  range = dynamic(read_integer(text.substr(first, dots - first)),
                  last.empty() ? max_size : read_integer(last));
  size = in == Text::npos ? default_size(range) : read_integer(text.substr(0, in));
}

std::string write_size(std::int64_t size, const SizeRange& range) {
  if (range.sizing != Sizing::dynamic) return std::to_string(size);
  return fmt::format("{}{}..{}", size == default_size(range) ? "" : fmt::format("{} in ", size),
                     range.min, range.max == max_size ? "" : std::to_string(range.max));
}

// The scaling, then in any order a size, a type, a layout and "zeros": "group:128:f16:r:zeros".
Scale read_scale(Text text) {
  const std::vector<Text> parts = split(text, ":");
  Scale scale;
  scale.scaling = read_name<Scaling>(kScalingNames, parts.empty() ? text : parts[0]);
  for (std::size_t i = 1; i < parts.size(); ++i) {
    if (parts[i] == "zeros") {
      scale.zero_points = true;
    } else if (parts[i] == "r" || parts[i] == "c") {
      scale.layout = read_layout(parts[i]);
    } else if (const auto type = dtype_named(parts[i])) {
      scale.dtype = *type;
    } else {
      scale.size = read_integer(parts[i]);
    }
  }
  return scale;
}

std::string write_scale(const Scale& scale, const Matrix& matrix) {
  if (scale.scaling == Scaling::none) return "";
  std::string text(name_of(scale.scaling));
  if (varies_along_k(scale)) text += fmt::format(":{}", scale.size);
  if (scale.dtype != Scale().dtype) text += fmt::format(":{}", name_of(scale.dtype));
  if (scale.layout != matrix.layout) text += fmt::format(":{}", letter_of(scale.layout));
  return scale.zero_points ? text + ":zeros" : text;
}

// "bias:f32 residual:f16:c"
void read_operand_types(Text text, GemmProblem& p) {
  for (const Text item : split(text, " ,")) {
    const std::vector<Text> parts = split(item, ":");
    if (parts.size() != 2 && parts.size() != 3) expected("NAME:TYPE or NAME:TYPE:LAYOUT", item);
    p.operand_types.push_back({std::string(parts[0]), read_dtype(parts[1]),
                               parts.size() == 3 ? read_layout(parts[2]) : Layout::unspecified});
  }
}

std::string write_operand_types(const GemmProblem& p) {
  std::string text;
  for (const OperandType& operand : p.operand_types) {
    text += fmt::format("{}{}:{}", text.empty() ? "" : " ", operand.name, name_of(operand.dtype));
    if (operand.layout != p.d.layout) text += fmt::format(":{}", letter_of(operand.layout));
  }
  return text;
}

void read_layouts(Text text, GemmProblem& p) {
  if (text.size() != 3 || text.find_first_not_of("rc") != Text::npos) {
    expected("a layout; give r or c for each of A, B and D, as in rcr", text);
  }
  p.a.layout = read_layout(text.substr(0, 1));
  p.b.layout = read_layout(text.substr(1, 1));
  p.d.layout = read_layout(text.substr(2, 1));
}

// The letters of the sizes that are compiled in: "m", or "mnk".
void read_fixed(Text text, GemmProblem& p) {
  if (text.find_first_not_of("mnk") != Text::npos) expected("letters out of m, n and k", text);
  for (const char letter : text) {
    SizeRange& range = letter == 'm' ? p.m_range : letter == 'n' ? p.n_range : p.k_range;
    if (range.sizing == Sizing::dynamic) reject("{} cannot be both fixed and a range", letter);
    range = fixed();
  }
}

std::string write_fixed(const GemmProblem& p) {
  const auto letter = [](const SizeRange& range, Text name) {
    return range.sizing == Sizing::fixed ? name : Text();
  };
  return fmt::format("{}{}{}", letter(p.m_range, "m"), letter(p.n_range, "n"),
                     letter(p.k_range, "k"));
}

std::string write_epilogue(const GemmProblem& p) {
  std::string text = p.epilogue;
  std::replace_if(text.begin(), text.end(), [](char c) { return c < ' '; }, ' ');
  return std::string(trimmed(text));
}

std::string unless(std::int64_t value, std::int64_t usual) {
  return value == usual ? "" : std::to_string(value);
}

std::string unless(DType type, DType usual) {
  return std::string(type == usual ? "" : name_of(type));
}

struct Field {
  Text name;
  void (*read)(Text, GemmProblem&);
  std::string (*write)(const GemmProblem&);  // gives nothing for a default
};

using P = GemmProblem;

template <std::int64_t P::* Size, SizeRange P::* Range>
constexpr Field size_field(Text name) {
  return {name, [](Text text, P& p) { read_size(text, p.*Size, p.*Range); },
          [](const P& p) { return write_size(p.*Size, p.*Range); }};
}

template <Matrix P::* Which, std::int64_t Matrix::* Member>
constexpr Field placement_field(Text name) {
  return {name, [](Text text, P& p) { p.*Which.*Member = read_integer(text); },
          [](const P& p) { return unless(p.*Which.*Member, Matrix().*Member); }};
}

constexpr Field kFields[] = {
    size_field<&P::m, &P::m_range>("m"),
    size_field<&P::n, &P::n_range>("n"),
    size_field<&P::k, &P::k_range>("k"),
    {"dtype", [](Text text, P& p) { p.a.dtype = read_dtype(text); },
     [](const P& p) { return std::string(name_of(p.a.dtype)); }},
    {"layout", read_layouts,
     [](const P& p) {
       return std::string{letter_of(p.a.layout), letter_of(p.b.layout), letter_of(p.d.layout)};
     }},
    {"b_dtype", [](Text text, P& p) { p.b.dtype = read_dtype(text); },
     [](const P& p) { return unless(p.b.dtype, p.a.dtype); }},
    {"out_dtype", [](Text text, P& p) { p.d.dtype = read_dtype(text); },
     [](const P& p) {
       return unless(p.d.dtype, bits_of(p.a.dtype) > 8 ? p.a.dtype : DType::unspecified);
     }},
    {"c_dtype", [](Text text, P& p) { p.c.dtype = read_dtype(text); },
     [](const P& p) { return unless(p.c.dtype, p.d.dtype); }},
    {"c_layout", [](Text text, P& p) { p.c.layout = read_layout(text); },
     [](const P& p) {
       return std::string(p.c.layout == p.d.layout ? 0 : 1, letter_of(p.c.layout));
     }},
    {"fixed", read_fixed, write_fixed},
    {"batch", [](Text text, P& p) { p.batch = read_integer(text); },
     [](const P& p) { return unless(p.batch, 1); }},
    {"outer_batch", [](Text text, P& p) { p.outer_batch = read_integer(text); },
     [](const P& p) { return unless(p.outer_batch, 1); }},
    {"pointer_arrays",
     [](Text text, P& p) {
       p.pointer_arrays =
           read_name<int>(std::array<Text, 4>{"false", "true", "0", "1"}, text) % 2 != 0;
     },
     [](const P& p) { return std::string(p.pointer_arrays ? "true" : ""); }},
    placement_field<&P::a, &Matrix::ld>("lda"),
    placement_field<&P::b, &Matrix::ld>("ldb"),
    placement_field<&P::c, &Matrix::ld>("ldc"),
    placement_field<&P::d, &Matrix::ld>("ldd"),
    placement_field<&P::a, &Matrix::stride>("stride_a"),
    placement_field<&P::b, &Matrix::stride>("stride_b"),
    placement_field<&P::c, &Matrix::stride>("stride_c"),
    placement_field<&P::d, &Matrix::stride>("stride_d"),
    placement_field<&P::a, &Matrix::outer_stride>("outer_stride_a"),
    placement_field<&P::b, &Matrix::outer_stride>("outer_stride_b"),
    placement_field<&P::c, &Matrix::outer_stride>("outer_stride_c"),
    placement_field<&P::d, &Matrix::outer_stride>("outer_stride_d"),
    {"math", [](Text text, P& p) { p.math = read_name<Math>(kMathNames, text); },
     [](const P& p) {
       return std::string(p.math == Math::standard ? "" : kMathNames[static_cast<int>(p.math)]);
     }},
    {"epilogue", [](Text text, P& p) { p.epilogue = text; }, write_epilogue},
    {"operand_types", read_operand_types, write_operand_types},
    {"a_scale", [](Text text, P& p) { p.a_scale = read_scale(text); },
     [](const P& p) { return write_scale(p.a_scale, p.a); }},
    {"b_scale", [](Text text, P& p) { p.b_scale = read_scale(text); },
     [](const P& p) { return write_scale(p.b_scale, p.b); }},
    {"groups",
     [](Text text, P& p) {
       if (const std::int64_t count = read_integer(text)) p.groups = {Grouping::rows, count};
     },
     [](const P& p) { return unless(p.groups.count, 0); }},
};

constexpr std::size_t kRequiredFields = 4;

}  // namespace

const std::vector<std::string_view>& field_names() {
  static const auto* names = [] {
    auto* list = new std::vector<Text>;  // outlives threads at exit
    for (const Field& field : kFields) list->push_back(field.name);
    return list;
  }();
  return *names;
}

Fields to_fields(const GemmProblem& resolved) {
  Fields fields;
  for (const Field& field : kFields) {
    std::string value = field.write(resolved);
    if (!value.empty()) fields.emplace_back(field.name, std::move(value));
  }
  return fields;
}

GemmProblem from_fields(const Fields& fields) {
  const std::vector<Text>& names = field_names();
  std::array<Text, std::size(kFields)> values;
  for (const auto& [name, value] : fields) {
    const auto found = std::find(names.begin(), names.end(), name);
    if (found == names.end()) expected("a field of a problem", name);
    Text& slot = values[found - names.begin()];
    if (!slot.empty()) reject("{} is given twice", name);
    slot = trimmed(value);
  }

  GemmProblem problem;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i].empty() && i < kRequiredFields) reject("{} is missing", names[i]);
    try {
      if (!values[i].empty()) kFields[i].read(values[i], problem);
    } catch (const Error& error) {
      reject("{}: {}", names[i], error.what());
    }
  }
  return resolve(problem);
}

std::string to_text(const GemmProblem& resolved) {
  std::string text;
  for (const auto& [name, value] : to_fields(resolved)) {
    text += fmt::format("{}{}={}", text.empty() ? "" : "; ", name, value);
  }
  return text;
}

GemmProblem from_text(std::string_view text) {
  Fields fields;
  for (const Text item : split(text, ";")) {
    const auto equals = item.find('=');
    if (equals == Text::npos) expected("NAME=VALUE", item);
    fields.emplace_back(trimmed(item.substr(0, equals)), item.substr(equals + 1));
  }
  return from_fields(fields);
}

}  // namespace ck_jit::codegen
