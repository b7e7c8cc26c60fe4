// BLAS is column-major. Its D = op(A) op(B) is, byte for byte, the row-major product in which its
// B comes first and its n counts the rows. So its B is our A here, and its n our m.
#include <map>

#include "codegen/common/dtype.hpp"
#include "codegen/common/errors.hpp"
#include "codegen/gemm/problem.hpp"
#include "tools/lists/blas_arguments.hpp"
#include "tools/lists/readers.hpp"
#include "tools/lists/spelling.hpp"
#include "tools/lists/text.hpp"

namespace ck_jit::tools {
namespace {

using std::int64_t;
using Text = std::string_view;

/// rocBLAS's one-letter types.
Text expand_type(Text type) {
  static const std::map<Text, Text> letters = {
      {"h", "f16"}, {"s", "f32"}, {"d", "f64"}, {"c", "f32_c"}, {"z", "f64_c"}};
  const auto found = letters.find(type);
  return found == letters.end() ? type : found->second;
}

/// How the libraries print a type that was never set.
bool is_unset(Text type) {
  return type.empty() || type == "default" || contains(type, "invalid") ||
         starts_with(type, "non-supported");
}

class BlasCall {
 public:
  /// `usual_type` is the command line's, for a call that names none.
  BlasCall(const BlasArguments& arguments, Text usual_type)
      : args_(arguments), usual_type_(usual_type) {}

  codegen::Fields translate() {
    read_function();
    read_types();
    args_.check_expressible();
    read_arithmetic();
    read_sizes();
    read_scales();
    read_epilogue();
    return std::move(fields_);
  }

 private:
  int64_t size(const char* name, Text value) const {
    if (value.empty()) reject("{} is missing", name);
    const int64_t number = whole_number(name, value);
    codegen::check_size(name, number);
    return number;
  }

  /// Given twice, a size is the last to rocblas-bench, but the first to hipblaslt-bench.
  int64_t single_size(const char* name, bool grouped) const {
    const int64_t last = size(name, args_.text(name));
    for (const Text value : args_.all(name)) {
      if (size(name, value) == last) continue;
      if (grouped) throw ForeignCall{"groups that differ in m or k"};
      reject("{} is given twice, as {} and {}", name, value, last);
    }
    return last;
  }

  bool is_transposed(Text name) const {
    const std::string flag = lower_case(args_.text(name));
    if (is_one_of(flag, {"", "n", "t", "c"})) return flag == "t" || flag == "c";
    reject("{}: {} is not N, T or C", name, in_quotes(args_.text(name)));
  }

  [[noreturn]] void refuse(Text name) const {
    throw ForeignCall{fmt::format("the {} {}", name, in_quotes(args_.text(name)))};
  }

  void set(const char* field, Text value) { fields_.emplace_back(field, value); }
  void set(const char* field, int64_t value) { set(field, std::to_string(value)); }

  void read_function() {
    const Text given = args_.text("function");
    Text name = given;
    if (drop_prefix(name, "rocblas_") && name.find("gemm") == 1) {
      function_type_ = name.substr(0, 1);
      name.remove_prefix(1);
    }
    for (const Text suffix : {"_64", "_ex3", "_ex"}) drop_suffix(name, suffix);
    if (!is_one_of(name, {"", "matmul", "gemm", "gemm_batched", "gemm_strided_batched"})) {
      if (contains(name, "$")) reject("{} is a shell variable", in_quotes(name));
      throw ForeignCall{"the routine " + in_quotes(given)};
    }
    const int64_t mode = args_.number("batch_mode", 0);
    if (mode != 0 && mode != 1) refuse("batch_mode");
    batched_ = name != "gemm";
    pointer_arrays_ = name == "gemm_batched" || mode == 1 ||
                      (!args_.text("strided_batch").empty() && !args_.is_set("strided_batch"));
  }

  Text type(Text name) const {
    for (const Text given : {args_.text(name), args_.text("precision")}) {
      if (!given.empty()) return expand_type(given);
    }
    return expand_type(function_type_);
  }

  void read_types() {
    const Text a = type("b_type"), b = type("a_type");
    if (a.empty() != b.empty()) reject("only one of a_type and b_type is given");
    const Text d = args_.text("d_type").empty() ? type("c_type") : type("d_type");
    if (!a.empty()) {
      a_ = type_named("b_type", a).dtype, b_ = type_named("a_type", b).dtype;
      if (!codegen::multiplies(a_, b_)) {
        throw ForeignCall{fmt::format("a_type {} with b_type {}", b, a)};
      }
    } else if (!usual_type_.empty()) {
      a_ = b_ = type_named("dtype", usual_type_).dtype;
    }
    set("dtype", a);
    set("b_dtype", b);
    set("out_dtype", d);
    set("c_dtype", expand_type(args_.text("c_type")));
  }

  /// A compute type may round the operands first. That changes nothing if they are of its type.
  void read_compute_type(Text name) {
    const std::string given = lower_case(args_.text(name));
    Text type = given;
    drop_prefix(type, "c_");  // as hipBLASLt's YAML has it
    drop_suffix(type, "_r");
    drop_suffix(type, "_pedantic");
    if (is_unset(type) || a_ == DType::unspecified) return;
    if (is_one_of(type, {"x", "xf32"})) {
      tf32_ = true;
      return;
    }
    const bool keeps_operands =
        is_one_of(type, {"s", "f32", "i32", "i_r32"}) ||
        (is_one_of(type, {"d", "f64"}) && a_ == DType::f64) ||
        (is_one_of(type, {"h", "f16", "f32_f16", "f32_fast_f16"}) && a_ == DType::f16) ||
        (is_one_of(type, {"bf16", "f32_bf16", "f32_fast_bf16"}) && a_ == DType::bf16) ||
        (codegen::is_fp8(a_) && type == fmt::format("{}_{}_f32", fp8_name(b_), fp8_name(a_)));
    if (!keeps_operands) refuse(name);
  }

  static Text fp8_name(DType type) {
    return type == DType::f8e5m2 || type == DType::f8e5m2fnuz ? "bf8" : "f8";
  }

  void read_flags() const {
    // Of rocblas_gemm_flags, the others choose among kernels, or keep f16's subnormals.
    constexpr int64_t kPackedInt8 = 0x1, kStochastic = 0x20, kKnown = 0x3f;
    const Text flags = args_.text("flags");
    const int64_t bits = starts_with_digit(flags) ? args_.number("flags", 0) : 0;
    if ((bits & kStochastic) != 0 || contains(flags, "stochastic")) {
      throw ForeignCall{"stochastic rounding (flags)"};
    }
    if (((bits & kPackedInt8) != 0 || contains(flags, "pack_int8x4")) && a_ == DType::i8) {
      throw ForeignCall{"i8 operands that are packed in fours (flags)"};
    }
    if (bits > kKnown) refuse("flags");
  }

  void read_arithmetic() {
    read_compute_type("compute_type");
    read_compute_type("composite_compute_type");
    for (const auto& [name, ours] :
         {std::pair<Text, DType>{"compute_input_typea", b_}, {"compute_input_typeb", a_}}) {
      const Text given = args_.text(name);
      if (is_unset(given)) continue;
      const DType input = type_named(name, given).dtype;
      if (input != ours && input != a_) refuse(name);  // quantised weights become A's type anyway
    }
    const int64_t mode = args_.number("math_mode", 0);
    if (mode != 0 && mode != 1) refuse("math_mode");
    if ((tf32_ || mode == 1) && a_ == DType::f32) set("math", "tf32");
    read_flags();
  }

  /// A command says only that there are groups; YAML and tables count them.
  int64_t stated_groups() const {
    const std::string given = lower_case(args_.text("grouped_gemm"));
    if (is_one_of(given, {"", "false", "true"})) return given == "true" ? 1 : 0;
    return size("grouped_gemm", given);
  }

  /// hipBLASLt repeats the sizes for each group, and the last stands for any that follow. Ours may
  /// differ only in their rows. Gives the sum of those.
  int64_t read_groups(int64_t groups) {
    if (args_.number("batch_count", 1) > 1) throw ForeignCall{"groups of batches"};
    if (pointer_arrays_) throw ForeignCall{"groups with arrays of pointers"};
    for (const Text name : {"m", "n", "k", "lda", "ldb", "ldc", "ldd"}) {
      groups = std::max(groups, static_cast<int64_t>(args_.all(name).size()));
    }
    set("groups", groups);
    const std::vector<Text> given = args_.all("n");
    int64_t rows = (groups - static_cast<int64_t>(given.size())) * size("n", args_.text("n"));
    for (const Text value : given) rows += size("n", value);
    return rows;
  }

  void read_sizes() {
    const int64_t groups = stated_groups();
    const int64_t m = groups != 0 ? read_groups(groups) : single_size("n", false);
    const int64_t n = single_size("m", groups != 0), k = single_size("k", groups != 0);
    const bool a_by_columns = is_transposed("transb"), b_by_columns = is_transposed("transa");
    set("m", m);
    set("n", n);
    set("k", k);
    set("layout", std::string{a_by_columns ? 'c' : 'r', b_by_columns ? 'c' : 'r', 'r'});
    for (const Text name : {"row_stride_a", "row_stride_b", "row_stride_c", "row_stride_d"}) {
      if (args_.number(name, 1) != 1) refuse(name);
    }
    if (groups != 0) return;

    const int64_t batch = batched_ ? args_.number("batch_count", 1) : 1;
    codegen::check_size("batch_count", batch);
    set("batch", batch);
    if (pointer_arrays_) set("pointer_arrays", "true");
    strided_ = batch > 1 && !pointer_arrays_;

    place("lda", "stride_a",
          placement("ldb", "stride_b", a_by_columns ? m : k, a_by_columns ? k : m));
    place("ldb", "stride_b",
          placement("lda", "stride_a", b_by_columns ? k : n, b_by_columns ? n : k));
    Placement d = placement(either("ldd", "ldc"), either("stride_d", "stride_c"), n, m);
    Placement c = placement(either("ldc", "ldd"), either("stride_c", "stride_d"), n, m);
    // The bench programs raise a stride at which the members of D would overlap.
    if (strided_ && d.stride < d.packed_stride &&
        (d.stride < n || d.stride > (d.ld - n) / (batch - 1))) {
      d.stride = d.packed_stride;
      c.stride = std::max(c.stride, c.packed_stride);
    }
    place("ldd", "stride_d", d);
    if (c.ld != d.ld) set("ldc", c.ld);
    if (strided_ && (c.ld != d.ld || c.stride != d.stride)) set("stride_c", c.stride);
  }

  Text either(Text name, Text other) const { return args_.text(name).empty() ? other : name; }

  struct Placement {
    int64_t ld, packed_ld, stride, packed_stride;
  };

  /// The bench programs raise a leading dimension that is too short, and scripts rely on that.
  Placement placement(Text ld_name, Text stride_name, int64_t length, int64_t lines) const {
    const int64_t given = args_.number(ld_name, 0);
    if (given > max_size) reject("{} is {}; the limit is {}", ld_name, given, max_size);
    const int64_t ld = length == 0 ? 0 : std::max(given, length);
    return {ld, length, args_.number(stride_name, ld * lines), ld * lines};
  }

  /// What is packed stays unsaid, so that the same product from any format is one problem.
  void place(const char* ld, const char* stride, const Placement& x) {
    if (x.ld != x.packed_ld) set(ld, x.ld);
    if (strided_ && x.stride != x.packed_stride) set(stride, x.stride);
  }

  Text scaling(Text name) const {
    const std::string mode = lower_case(args_.text(name));
    if (is_one_of(mode, {"", "0", "false", "none"})) return {};
    if (is_one_of(mode, {"true", "1", "s", "scalar"})) return "tensor";
    if (is_one_of(mode, {"2", "v", "vector"})) return "channel";
    if (mode == "3") return "group:32:f8e8m0";
    if (mode == "6") return "group:16:f8e4m3";
    const Text kind = mode == "1001" ? " (MX, shuffled)" : "";
    throw ForeignCall{fmt::format("scales of mode {}{}", in_quotes(mode), kind)};
  }

  void read_scales() {
    Text b_scale = scaling("scalea");
    if (args_.is_set("scalealpha_vector")) {
      if (!b_scale.empty()) throw ForeignCall{"an alpha vector together with a scale of A"};
      b_scale = "channel";
    }
    set("a_scale", scaling("scaleb"));
    set("b_scale", b_scale);
    // hipBLASLt logs scaleC whenever D has a scale.
    if (args_.is_set("scalec") && !is_zero(args_.text("beta"))) {
      throw ForeignCall{"a scale of C with a beta other than 0 (scaleC)"};
    }
  }

  void read_epilogue() {
    std::string epilogue = "acc", types;
    const auto describe = [&](Text operand, Text type) {
      if (is_unset(type)) return;
      const DType dtype = type_named(operand, type).dtype;
      const Text out = *find_value(fields_, "out_dtype");
      if (!out.empty() && dtype == type_named("d_type", out).dtype) return;
      types += fmt::format(" {}:{}", operand, codegen::name_of(dtype));
    };
    if (args_.is_set("bias_vector")) {
      if (!is_one_of(lower_case(args_.text("bias_source")), {"", "d"})) refuse("bias_source");
      epilogue += " + bias[n]";
      describe("bias", args_.text("bias_type"));
    }
    if (args_.is_set("use_e")) {
      epilogue = fmt::format("save(aux[m,n], {})", epilogue);
      describe("aux", args_.text("aux_type"));
    }
    static const std::map<Text, Text> activations = {{"relu", "relu"},
                                                     {"gelu", "gelu_tanh"},
                                                     {"swish", "silu"},
                                                     {"sigmoid", "sigmoid"},
                                                     {"clamp", "clamp"}};
    const std::string name = lower_case(args_.text("activation_type"));
    if (!name.empty() && name != "none") {
      if (activations.count(name) == 0) throw ForeignCall{"the activation " + in_quotes(name)};
      epilogue = fmt::format("{}({}{})", activations.at(name), epilogue,
                             name == "clamp" ? ", low, high" : "");
    }
    if (args_.is_set("amaxd")) epilogue = fmt::format("save_amax(amax, {})", epilogue);
    if (args_.is_set("scaled")) {
      epilogue = fmt::format("({}) * d_scale", epilogue);
      describe("d_scale", "f32");
    }
    if (epilogue != "acc") set("epilogue", epilogue);
    set("operand_types", types);
  }

  const BlasArguments& args_;
  Text usual_type_;
  codegen::Fields fields_;
  Text function_type_;                                     // the s of rocblas_sgemm
  DType a_ = DType::unspecified, b_ = DType::unspecified;  // of our A and B
  bool batched_ = false, pointer_arrays_ = false, strided_ = false, tf32_ = false;
};

void add_call(const codegen::Fields& given, bool is_row, Collector& collector) {
  const BlasArguments arguments(given);
  const codegen::Fields fields = BlasCall(arguments, collector.default_for("dtype")).translate();
  for (const auto& [name, is_on] : arguments.unknown()) {
    if (is_on && !is_row) throw ForeignCall{"the unknown argument " + in_quotes(name)};
    collector.remark(fmt::format("{} is no known argument, and was ignored", in_quotes(name)));
  }
  collector.add(fields, arguments.text("label"));
}

}  // namespace

void read_blas_call(const codegen::Fields& arguments, Collector& collector) {
  add_call(arguments, false, collector);
}

void read_blas_row(const codegen::Fields& row, Collector& collector) {
  add_call(row, true, collector);
}

}  // namespace ck_jit::tools
