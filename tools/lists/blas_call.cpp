// BLAS is column-major. Its D = op(A) op(B) is, byte for byte, the row-major product in which its
// B comes first and its n counts the rows. So its B is our A here, and its n our m.
#include <map>

#include "codegen/dtype.hpp"
#include "codegen/errors.hpp"
#include "codegen/problem.hpp"
#include "tools/lists/readers.hpp"
#include "tools/lists/spelling.hpp"
#include "tools/lists/text.hpp"

namespace ck_jit::tools {
namespace {

using std::int64_t;
using Text = std::string_view;
using Names = std::initializer_list<Text>;

/// rocBLAS's one-letter types.
Text expand_type(Text type) {
  static const std::map<Text, Text> letters = {
      {"h", "f16"}, {"s", "f32"}, {"d", "f64"}, {"c", "f32_c"}, {"z", "f64_c"}};
  const auto found = letters.find(type);
  return found == letters.end() ? type : found->second;
}

class BlasCall {
 public:
  explicit BlasCall(const codegen::Fields& arguments) : arguments_(arguments) {}

  codegen::Fields translate() {
    read_function();
    read_types();
    read_sizes();
    read_scales();
    read_epilogue();
    return std::move(fields_);
  }

 private:
  /// The value under the first of these names that has one.
  Text text(Names names) const {
    for (const Text name : names) {
      const std::string* value = find_value(arguments_, name);
      if (value != nullptr && !value->empty()) return *value;
    }
    return {};
  }
  int64_t number(Names names, int64_t otherwise) const {
    const Text value = text(names);
    return value.empty() ? otherwise : whole_number(*names.begin(), value);
  }
  int64_t size(Names names) const {
    if (text(names).empty()) reject("{} is missing", *names.begin());
    const int64_t value = number(names, 0);
    codegen::check_size(std::string(*names.begin()).c_str(), value);
    return value;
  }
  bool is_set(Names names) const { return truth_value(*names.begin(), text(names)); }

  bool is_transposed(Names names) const {
    const std::string flag = lower_case(text(names));
    if (is_one_of(flag, {"", "n", "t", "c"})) return flag == "t" || flag == "c";
    reject("{}: {} is not N, T or C", *names.begin(), in_quotes(text(names)));
  }

  void set(const char* field, Text value) { fields_.emplace_back(field, value); }
  void set(const char* field, int64_t value) { set(field, std::to_string(value)); }

  void read_function() {
    const Text given = text({"f", "function", "rocblas_function"});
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
    batched_ = name != "gemm";
    pointer_arrays_ = name == "gemm_batched";
  }

  Text type(Text name) const {
    const Text given = text({name, "r", "precision", "dtype"});
    return expand_type(given.empty() ? function_type_ : given);
  }

  void read_types() {
    const Text a = type("b_type"), b = type("a_type");
    if (a.empty() != b.empty()) reject("only one of a_type and b_type is given");
    const Text d = text({"d_type"}).empty() ? type("c_type") : type("d_type");
    if (!a.empty()) {
      const DType ours_a = type_named("b_type", a).dtype, ours_b = type_named("a_type", b).dtype;
      if (!codegen::has_quantised_weights(ours_a, ours_b) && ours_a != ours_b &&
          !(codegen::is_fp8(ours_a) && codegen::is_fp8(ours_b))) {
        throw ForeignCall{fmt::format("a_type {} with b_type {}", b, a)};
      }
    }
    set("dtype", a);
    set("b_dtype", b);
    set("out_dtype", d);
    set("c_dtype", expand_type(text({"c_type"})));
    const bool xf32 = text({"compute_type"}) == "xf32_r" || text({"math_mode"}) == "1";
    if (xf32 && !a.empty() && type_named("b_type", a).dtype == DType::f32) set("math", "tf32");
  }

  /// hipBLASLt repeats the sizes for each group. Ours may differ only in their rows.
  int64_t read_groups() {
    int64_t groups = 0, rows = 0;
    for (const auto& [name, value] : arguments_) {
      if (name == "n") ++groups, rows += std::min(whole_number(name, value), max_size + 1);
      if ((name == "m" || name == "k") && value != text({name})) {
        throw ForeignCall{"groups that differ in m or k"};
      }
    }
    set("groups", groups);
    return rows;
  }

  void read_sizes() {
    const int64_t first_rows = size({"n", "sizen"});
    const int64_t n = size({"m", "sizem"}), k = size({"k", "sizek"});
    const bool a_by_columns = is_transposed({"transb", "transposeb"});
    const bool b_by_columns = is_transposed({"transa", "transposea"});
    const bool grouped = is_set({"grouped_gemm"});
    const int64_t m = grouped ? read_groups() : first_rows;
    set("m", m);
    set("n", n);
    set("k", k);
    set("layout", std::string{a_by_columns ? 'c' : 'r', b_by_columns ? 'c' : 'r', 'r'});
    if (grouped) return;

    const int64_t batch = batched_ ? number({"batch_count", "batch"}, 1) : 1;
    set("batch", batch);
    if (pointer_arrays_) set("pointer_arrays", "true");
    strided_ = batch > 1 && !pointer_arrays_;

    const Placement a =
        placement({"ldb"}, {"stride_b"}, a_by_columns ? m : k, a_by_columns ? k : m);
    const Placement b =
        placement({"lda"}, {"stride_a"}, b_by_columns ? k : n, b_by_columns ? n : k);
    Placement d = placement({"ldd", "ldc"}, {"stride_d", "stride_c"}, n, m);
    const Placement c = placement({"ldc", "ldd"}, {"stride_c", "stride_d"}, n, m);
    if (d.stride == 0) d.stride = d.packed_stride;  // what the bench programs make of it
    place("lda", "stride_a", a);
    place("ldb", "stride_b", b);
    place("ldd", "stride_d", d);
    if (c.ld != d.ld) set("ldc", c.ld);
    if (strided_ && (c.ld != d.ld || c.stride != d.stride)) set("stride_c", c.stride);
  }

  struct Placement {
    int64_t ld, packed_ld, stride, packed_stride;
  };

  Placement placement(Names ld_names, Names stride_names, int64_t length, int64_t lines) const {
    int64_t ld = number(ld_names, 0);
    if (ld == 0 || length == 0) ld = length;
    if (ld < length || ld > max_size) {
      reject("{} is {}, but the matrix's columns have {} elements", *ld_names.begin(), ld, length);
    }
    return {ld, length, number(stride_names, ld * lines), ld * lines};
  }

  /// What is packed stays unsaid, so that the same product from any format is one problem.
  void place(const char* ld, const char* stride, const Placement& x) {
    if (x.ld != x.packed_ld) set(ld, x.ld);
    if (strided_ && x.stride != x.packed_stride) set(stride, x.stride);
  }

  Text scaling(Text name) const {
    const std::string mode = lower_case(text({name}));
    if (is_one_of(mode, {"", "0", "false", "none"})) return {};
    if (is_one_of(mode, {"true", "1", "s", "scalar"})) return "tensor";
    if (is_one_of(mode, {"2", "v", "vector"})) return "channel";
    throw ForeignCall{"scales of mode " + in_quotes(mode)};
  }

  void read_scales() {
    Text b_scale = scaling("scalea");
    if (is_set({"scalealpha_vector"})) {
      if (!b_scale.empty()) throw ForeignCall{"an alpha vector together with a scale of A"};
      b_scale = "channel";
    }
    set("a_scale", scaling("scaleb"));
    set("b_scale", b_scale);
    if (is_set({"scalec"})) throw ForeignCall{"a scale of C"};
  }

  void read_epilogue() {
    if (is_set({"gradient"})) throw ForeignCall{"gradient epilogues"};
    std::string epilogue = "acc", types;
    const auto describe = [&](Text operand, Text type) {
      if (type.empty() || type == "default") return;
      const DType dtype = type_named(operand, type).dtype;
      const Text out = *find_value(fields_, "out_dtype");
      if (!out.empty() && dtype == type_named("d_type", out).dtype) return;
      types += fmt::format(" {}:{}", operand, codegen::name_of(dtype));
    };
    if (is_set({"bias_vector"})) {
      if (is_one_of(text({"bias_source"}), {"a", "b"})) throw ForeignCall{"gradient epilogues"};
      epilogue += " + bias[n]";
      describe("bias", text({"bias_type"}));
    }
    if (is_set({"use_e"})) {
      epilogue = fmt::format("save(aux[m,n], {})", epilogue);
      describe("aux", text({"aux_type"}));
    }
    static const std::map<Text, Text> activations = {
        {"relu", "relu"}, {"gelu", "gelu_tanh"}, {"swish", "silu"}, {"sigmoid", "sigmoid"}};
    if (const Text name = text({"activation_type"}); !name.empty() && name != "none") {
      if (activations.count(name) == 0) throw ForeignCall{"the activation " + in_quotes(name)};
      epilogue = fmt::format("{}({})", activations.at(name), epilogue);
    }
    if (is_set({"scaled"})) {
      epilogue = fmt::format("({}) * d_scale", epilogue);
      describe("d_scale", "f32");
    }
    if (epilogue != "acc") set("epilogue", epilogue);
    set("operand_types", types);
  }

  const codegen::Fields& arguments_;
  codegen::Fields fields_;
  Text function_type_;  // the s of rocblas_sgemm
  bool batched_ = false, pointer_arrays_ = false, strided_ = false;
};

}  // namespace

void read_blas_call(const codegen::Fields& arguments, Collector& collector) {
  collector.add(BlasCall(arguments).translate());
}

}  // namespace ck_jit::tools
