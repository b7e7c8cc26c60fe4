// A line of PyTorch's TunableOp: "GemmTunableOp_Half_TN,tn_1536_16_7168_ld_7168_7168_1536".
#include "codegen/common/errors.hpp"
#include "tools/lists/readers.hpp"
#include "tools/lists/spelling.hpp"
#include "tools/lists/text.hpp"

namespace ck_jit::tools {
namespace {

using Text = std::string_view;

/// The parts between underscores, of which an fp8 type's name has some of its own.
std::vector<std::string> parts_of(Text text) {
  std::vector<std::string> parts;
  for (const Text word : words_of(text, "_")) {
    if (!parts.empty() && (is_one_of(parts.back(), {"Float8", "Float4"}) || word == "x2")) {
      parts.back().append("_").append(word);
    } else {
      parts.emplace_back(word);
    }
  }
  return parts;
}

void read_operation(Text text, codegen::Fields& arguments) {
  const std::vector<std::string> parts = parts_of(text);
  const Text name = parts.at(0);
  const bool scaled = name == "ScaledGemmTunableOp";
  if (!scaled &&
      !is_one_of(name, {"GemmTunableOp", "GemmAndBiasTunableOp", "GemmStridedBatchedTunableOp"})) {
    throw ForeignCall{"the operation " + in_quotes(name)};
  }
  if (parts.size() != (scaled ? 5 : 3)) reject("{} is not a TunableOp's name", in_quotes(text));
  if (scaled) {
    // These types are those of PyTorch's own operands, the first of which is BLAS's B.
    arguments.insert(arguments.end(),
                     {{"b_type", parts[1]}, {"a_type", parts[2]}, {"d_type", parts[3]}});
  } else if (parts[1] == "tf32") {
    arguments.insert(arguments.end(), {{"precision", "f32"}, {"compute_type", "xf32_r"}});
  } else {
    arguments.emplace_back("precision", parts[1]);
  }
  if (name == "GemmAndBiasTunableOp") arguments.emplace_back("bias_vector", "true");
}

void read_parameters(Text text, codegen::Fields& arguments) {
  const std::vector<std::string> parts = parts_of(text);
  std::size_t next = 0;
  const auto take = [&]() -> const std::string& {
    if (next == parts.size()) reject("{} ends too soon", in_quotes(text));
    return parts[next++];
  };
  const std::string& transposes = take();
  if (transposes.size() != 2) reject("{} does not start with nn, nt, tn or tt", in_quotes(text));
  arguments.emplace_back("transa", transposes.substr(0, 1));
  arguments.emplace_back("transb", transposes.substr(1));
  for (const char* size : {"m", "n", "k"}) arguments.emplace_back(size, take());

  while (next < parts.size()) {
    const std::string& tag = take();
    if (tag == "B") {
      arguments.emplace_back("batch", take());
    } else if (tag == "ld") {
      for (const char* ld : {"lda", "ldb", "ldc"}) arguments.emplace_back(ld, take());
    } else if (tag == "rw") {
      const char* scaling = truth_value(tag, take()) ? "v" : "s";
      arguments.insert(arguments.end(), {{"scalea", scaling}, {"scaleb", scaling}});
    } else if (tag == "bias") {
      const std::string& type = take();
      if (type == "None") continue;
      arguments.insert(arguments.end(), {{"bias_vector", "true"}, {"bias_type", type}});
    } else {
      reject("{} has the unknown part {}", in_quotes(text), in_quotes(tag));
    }
  }
}

/// A line of results may end with its call in YAML, which has what the parameters leave out.
void read_signature(const std::vector<Text>& cells, codegen::Fields& arguments) {
  for (std::size_t i = 2; i + 1 < cells.size(); ++i) {
    if (cells[i] == "activation:") arguments.emplace_back("activation_type", cells[i + 1]);
    if (cells[i] == "c_type:" && starts_with(cells[0], "GemmStridedBatched")) {
      arguments.emplace_back("c_type", cells[i + 1]);
    }
  }
}

}  // namespace

void read_tunable_op(Text text, Collector& collector) {
  // Neither of the two cells that matter ever holds a separator or a quotation mark.
  const std::vector<Text> cells = words_of(text, ",;|\t \"'()");
  if (cells.size() < 2) reject("{} is not followed by its sizes", in_quotes(text));
  codegen::Fields arguments;
  read_operation(cells[0], arguments);
  read_parameters(cells[1], arguments);
  read_signature(cells, arguments);
  // Before PyTorch had row-wise scales, it did not say which kind a product had.
  if (starts_with(text, "Scaled") && find_value(arguments, "scalea") == nullptr) {
    arguments.insert(arguments.end(), {{"scalea", "s"}, {"scaleb", "s"}});
  }
  read_blas_call(arguments, collector);
}

}  // namespace ck_jit::tools
