#include "codegen/gemm/problem_text.hpp"

#include <array>

#include "codegen/common/dtype.hpp"
#include "codegen/common/errors.hpp"
#include "codegen/gemm/problem.hpp"

namespace ck_jit::codegen {
namespace {

using Text = std::string_view;

constexpr std::array<Text, 4> kMathNames = {"standard", "tf32", "keep_denormals",
                                            "flush_denormals"};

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

using P = GemmProblem;

template <std::int64_t P::* Size, SizeRange P::* Range>
constexpr Field<P> size_field(Text name, Text help) {
  return {{name, help, FieldInfo::required},
          [](Text text, P& p) { read_size(text, p.*Size, p.*Range); },
          [](const P& p) { return write_size(p.*Size, p.*Range); }};
}

template <Matrix P::* Which, std::int64_t Matrix::* Member>
constexpr Field<P> placement_field(Text name, Text help) {
  return {{name, help},
          [](Text text, P& p) { p.*Which.*Member = read_integer(text); },
          [](const P& p) { return unless(p.*Which.*Member, Matrix().*Member); }};
}

constexpr Field<P> kFields[] = {
    size_field<&P::m, &P::m_range>("m", "Rows of D: a size, or a range such as 1..8192"),
    size_field<&P::n, &P::n_range>("n", "Columns of D"),
    size_field<&P::k, &P::k_range>("k", "Length of the sums"),
    {{"dtype", "Type of A and B, such as bf16", FieldInfo::required},
     [](Text text, P& p) { p.a.dtype = read_dtype(text); },
     [](const P& p) { return std::string(name_of(p.a.dtype)); }},
    {{"layout", "r or c for each of A, B and D (default rcr: x * W^T)", FieldInfo::main},
     read_layouts,
     [](const P& p) {
       return std::string{letter_of(p.a.layout), letter_of(p.b.layout), letter_of(p.d.layout)};
     }},
    {{"b_dtype", "Type of B, if it is not A's"},
     [](Text text, P& p) { p.b.dtype = read_dtype(text); },
     [](const P& p) { return unless(p.b.dtype, p.a.dtype); }},
    {{"out_dtype", "Type of D"},
     [](Text text, P& p) { p.d.dtype = read_dtype(text); },
     [](const P& p) {
       const bool wide = is_known(p.a.dtype) && bits_of(p.a.dtype) > 8;
       return unless(p.d.dtype, wide ? p.a.dtype : DType::unspecified);
     }},
    {{"c_dtype", "Type of C, if it is not D's"},
     [](Text text, P& p) { p.c.dtype = read_dtype(text); },
     [](const P& p) { return unless(p.c.dtype, p.d.dtype); }},
    {{"c_layout", "r or c for C, if it is not D's"},
     [](Text text, P& p) { p.c.layout = read_layout(text); },
     [](const P& p) {
       return std::string(p.c.layout == p.d.layout ? 0 : 1, letter_of(p.c.layout));
     }},
    {{"fixed", "Sizes to compile in, such as mnk"}, read_fixed, write_fixed},
    {{"batch", "Products in a batch"},
     [](Text text, P& p) { p.batch = read_integer(text); },
     [](const P& p) { return unless(p.batch, 1); }},
    {{"outer_batch", "Batches in a batch of batches"},
     [](Text text, P& p) { p.outer_batch = read_integer(text); },
     [](const P& p) { return unless(p.outer_batch, 1); }},
    {{"pointer_arrays", "true: a batch is arrays of pointers"},
     [](Text text, P& p) { p.pointer_arrays = read_boolean(text); },
     [](const P& p) { return std::string(p.pointer_arrays ? "true" : ""); }},
    placement_field<&P::a, &Matrix::ld>("lda", "Elements between A's rows or columns"),
    placement_field<&P::b, &Matrix::ld>("ldb", "Elements between B's rows or columns"),
    placement_field<&P::c, &Matrix::ld>("ldc", "Elements between C's rows or columns"),
    placement_field<&P::d, &Matrix::ld>("ldd", "Elements between D's rows or columns"),
    placement_field<&P::a, &Matrix::stride>("stride_a", "Elements between the As of a batch"),
    placement_field<&P::b, &Matrix::stride>("stride_b", "Elements between the Bs of a batch"),
    placement_field<&P::c, &Matrix::stride>("stride_c", "Elements between the Cs of a batch"),
    placement_field<&P::d, &Matrix::stride>("stride_d", "Elements between the Ds of a batch"),
    placement_field<&P::a, &Matrix::outer_stride>("outer_stride_a",
                                                  "Elements between batches of As"),
    placement_field<&P::b, &Matrix::outer_stride>("outer_stride_b",
                                                  "Elements between batches of Bs"),
    placement_field<&P::c, &Matrix::outer_stride>("outer_stride_c",
                                                  "Elements between batches of Cs"),
    placement_field<&P::d, &Matrix::outer_stride>("outer_stride_d",
                                                  "Elements between batches of Ds"),
    {{"math", "standard, tf32, flush_denormals or keep_denormals"},
     [](Text text, P& p) { p.math = read_math(text); },
     [](const P& p) { return write_math(p.math); }},
    {{"epilogue", "Such as 'gelu(acc + bias[n])'"},
     [](Text text, P& p) { p.epilogue = text; },
     [](const P& p) { return write_expression(p.epilogue); }},
    {{"operand_types", "Of the epilogue's operands, such as bias:f32"},
     [](Text text, P& p) { p.operand_types = read_operand_types(text); },
     [](const P& p) { return write_operand_types(p.operand_types, p.d.layout); }},
    {{"a_scale", "tensor, channel, group:SIZE or block:SIZE"},
     [](Text text, P& p) { p.a_scale = read_scale(text); },
     [](const P& p) { return write_scale(p.a_scale, p.a); }},
    {{"b_scale", "Likewise; for 4-bit weights, such as group:128:f16:zeros or group:32:f8e8m0"},
     [](Text text, P& p) { p.b_scale = read_scale(text); },
     [](const P& p) { return write_scale(p.b_scale, p.b); }},
    {{"groups", "Experts of a grouped product"},
     [](Text text, P& p) {
       p.groups.count = read_integer(text);
       if (p.groups.count != 0 && p.groups.grouping == Grouping::none)
         p.groups.grouping = Grouping::rows;
     },
     [](const P& p) { return unless(p.groups.count, 0); }},
    {{"grouping", "What the groups divide: m (default), or k for the experts' weight gradient"},
     [](Text text, P& p) {
       if (text != "m" && text != "k") expected("m or k", text);
       if (text == "k") p.groups.grouping = Grouping::depth;
     },
     [](const P& p) { return std::string(p.groups.grouping == Grouping::depth ? "k" : ""); }},
};

}  // namespace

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

Math read_math(Text text) { return read_name<Math>(kMathNames, text); }

std::string write_math(Math math) {
  return std::string(math == Math::standard ? "" : kMathNames.at(static_cast<int>(math)));
}

std::vector<FieldInfo> gemm_fields() { return describe_fields(kFields); }

Fields to_fields(const GemmProblem& resolved) { return write_fields(kFields, resolved); }

GemmProblem from_fields(const Fields& fields) {
  GemmProblem problem;
  read_fields(kFields, fields, problem);
  return resolve(problem);
}

std::string to_text(const GemmProblem& resolved) { return to_text(to_fields(resolved)); }

GemmProblem from_text(std::string_view text) { return from_fields(split_fields(text)); }

}  // namespace ck_jit::codegen
