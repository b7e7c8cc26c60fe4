// A row of our own lists or of AITER's, which have a few columns of their own.
#include "codegen/common/dtype.hpp"
#include "codegen/common/errors.hpp"
#include "src/ops/operations.hpp"
#include "tools/lists/blas_arguments.hpp"
#include "tools/lists/readers.hpp"
#include "tools/lists/spelling.hpp"
#include "tools/lists/text.hpp"

namespace ck_jit::tools {
namespace {

using Text = std::string_view;

/// What AITER's tuner adds to a row: the card, the kernel that won and its speed.
bool is_tuning_result(Text key) {
  return is_one_of(key, {"gfx", "cu_num", "libtype", "kernelid", "solidx", "splitk", "kernelname",
                         "us", "tflops", "bw", "errratio", "err_ratio"});
}

class Row {
 public:
  Row(const codegen::Fields& row, Collector& collector) : collector_(collector) {
    operation_ = &operation_of(row);
    for (const auto& [key, value] : row) {
      if (!trimmed(value).empty()) read_cell(key, value);
    }
  }

  void add(Text path) {
    if (!operation_->is_default) return collector_.add(fields_, label_);
    if (!foreign_field_.empty() && !is_stated("k")) {
      reject("{} is no field of a product; name the operation in a column op, or by --op",
             foreign_field_);
    }
    if (bias_) imply("epilogue", "acc + bias[n]");
    imply_scales(path);
    collector_.add(fields_, label_);
  }

 private:
  /// A table of products may have a column `op` of its own, with its layers' names.
  const codegen::Operation& operation_of(const codegen::Fields& row) {
    const auto cell = [&](Text key) {
      const std::string* value = find_value(row, key);
      return value != nullptr && !trimmed(*value).empty() ? trimmed(*value)
                                                          : collector_.default_for(key);
    };
    std::string name = lower_case(cell("op"));
    if (ops::find_operation(name) == nullptr && !cell("k").empty() &&
        name != collector_.default_for("op")) {
      collector_.remark("its column op names no operation, so such rows were read as products");
      name.clear();
    }
    const codegen::Operation& operation = ops::operation_named(name).operation;
    fields_.emplace_back("op", operation.name);
    return operation;
  }

  void read_cell(const std::string& key, const std::string& value) {
    if (key == "op") return;
    if (is_field(*operation_, key)) {
      fields_.emplace_back(key, value);
    } else if (key == "label") {
      label_ = value;
    } else if (!operation_->is_default && is_field(key)) {
      reject("{} is no field of {}; leave it empty", key, operation_->name);
    } else if (key == "b") {
      fields_.emplace_back("batch", value);
    } else if (key == "bias") {
      bias_ = truth_value(key, value);
    } else if (key == "scaleab") {
      scale_ab_ = truth_value("scaleAB", value);
    } else if (key == "q_dtype_w") {
      fields_.emplace_back("dtype", value);
      quantised_ = true;
    } else if (key == "bpreshuffle") {
      if (!truth_value(key, value)) return;
      collector_.remark("'bpreshuffle' was ignored: ck_jit takes weights as they are stored");
    } else if (!key.empty() && !is_tuning_result(key)) {
      if (is_field(key)) foreign_field_ = key;
      collector_.remark(
          fmt::format("{} is no field of a problem, and was ignored", in_quotes(key)));
    }
  }

  bool is_stated(Text field) const {
    return find_value(fields_, field) != nullptr || !collector_.default_for(field).empty();
  }

  void imply(const char* field, const char* value) {
    if (!is_stated(field)) fields_.emplace_back(field, value);
  }

  /// AITER has a file for each kind of product, and only its name says which.
  void imply_scales(Text path) {
    const std::string name = lower_case(path.substr(path.rfind('/') + 1));
    // AITER gives a dtype only together with scaleAB, so this row is complete as it stands.
    if (!quantised_ && !scale_ab_ && find_value(fields_, "dtype") != nullptr) {
      if (contains(name, "a8w8") && !is_stated("b_scale")) {
        collector_.remark("it names types but no scales; --a-scale and --b-scale supply any");
      }
      return;
    }
    if (contains(name, "a4w4")) {
      imply("dtype", "f4e2m1");
      for (const char* scale : {"a_scale", "b_scale"}) imply(scale, "group:32:f8e8m0");
      return;
    }
    for (const Text kind : {"a8w4", "mxscale"}) {
      if (contains(name, kind)) throw ForeignCall{fmt::format("AITER's {} products (MX)", kind)};
    }
    const Text usual = collector_.default_for("dtype");
    const bool scaled = quantised_ || scale_ab_ ||
                        (!usual.empty() && codegen::bits_of(type_named("dtype", usual).dtype) == 8);
    if (scaled && contains(name, "blockscale")) {
      imply("a_scale", "group:128");
      imply("b_scale", "block:128");
    } else if (scale_ab_) {
      imply("a_scale", "tensor");
      imply("b_scale", "tensor");
    } else if (quantised_ || (scaled && contains(name, "a8w8"))) {
      if (!contains(name, "a8w8") && !is_stated("b_scale")) {
        collector_.remark(
            "q_dtype_w was read as a scale for each token and channel; for a blockscale file under "
            "another name, add --a-scale group:128 --b-scale block:128");
      }
      imply("a_scale", "channel");
      imply("b_scale", "channel");
    }
  }

  Collector& collector_;
  codegen::Fields fields_;
  const codegen::Operation* operation_;
  Text label_, foreign_field_;
  bool bias_ = false, scale_ab_ = false, quantised_ = false;
};

}  // namespace

void read_row(const codegen::Fields& row, Collector& collector, std::string_view path) {
  // A row with transposes has our names for its sizes, but means column-major matrices by them.
  for (const auto& [key, value] : row) {
    if (starts_with(key, "trans") && !blas_argument_named(key).empty()) {
      return read_blas_row(row, collector);
    }
  }
  if (find_value(row, "model_dim") != nullptr && find_value(row, "inter_dim") != nullptr)
    return read_aiter_experts(row, collector);
  Row(row, collector).add(path);
}

void read_aiter_line(std::string_view text, Collector& collector) {
  // "shape is M:4, N:8, K:128 dtype='torch.float16' bias=False, not found tuned config in FILE"
  const std::vector<Text> words = words_of(text, " ,:='\"");
  codegen::Fields row;
  for (std::size_t i = 2; i + 1 < words.size() && !is_one_of(words[i], {"not", "found", "is"});
       i += 2) {
    const Text key = words[i];
    if (words[i + 1] == "is" && i + 2 < words.size()) ++i;  // "dtype is bf16"
    row.emplace_back(key == "otype" ? "out_dtype" : key_named(key), words[i + 1]);
  }
  const auto path =
      std::find_if(words.begin(), words.end(), [](Text x) { return contains(x, ".csv"); });
  // A server's log has other calls too, which this one must not cost.
  if (find_value(row, "dtype") == nullptr && find_value(row, "q_dtype_w") == nullptr &&
      collector.default_for("dtype").empty()) {
    throw ForeignCall{"a shape of AITER's with no type, which --dtype supplies"};
  }
  read_row(row, collector, path == words.end() ? Text() : *path);
}

}  // namespace ck_jit::tools
