#include "codegen/moe/layer.hpp"

#include "codegen/common/dtype.hpp"
#include "codegen/gemm/problem.hpp"
#include "templates/moe/params.hpp"

namespace ck_jit::codegen::moe {
namespace {

using std::int64_t;

constexpr int64_t kMostGlobalExperts = int64_t{1} << 20;

Expression activation_of(const Description& p) {
  Expression activation =
      parse_expression(*p.activation == 0 ? "swiglu" : p.activation, activation_vocabulary());
  if (!activation.operands.empty()) {
    reject("the activation reads '{}', but may read only gate and up, or acc",
           activation.operands[0].name);
  }
  return activation;
}

void check_fields(const Description& p, bool gated) {
  for (const auto& [name, size] : {std::pair{"hidden", p.hidden}, {"inter", p.inter}}) {
    if (size < 1 || size > max_size / 4)
      reject("{} is {}; it must be from 1 to {}", name, size, max_size / 4);
  }
  if (p.experts < 1 || p.experts > kMaxGroups)
    reject("experts is {}; it must be from 1 to {}", p.experts, kMaxGroups);
  if (p.global_experts < 0 || p.global_experts > kMostGlobalExperts)
    reject("global_experts is {}; it must be from 0 to {}", p.global_experts, kMostGlobalExperts);
  const DType bias = known_type("bias", p.bias);
  if (bias != DType::unspecified && bias != DType::f32 && !is_half(bias))
    reject("bias is {}; it must be f32, f16 or bf16", name_of(bias));
  if (p.interleaved != 0 && !gated) reject("interleaved is set, but the activation has no gate");
  if (p.interleaved != 0 && p.w_layout == CK_JIT_ROW_MAJOR)
    reject("interleaved weights must be (outputs, inputs) in memory, so w_layout cannot be r");
}

// The rows of D are padded, so that the kernel that reads them finds them aligned.
GemmProblem product_of(const Description& p, int64_t n, int64_t k, int64_t padding, bool gated) {
  GemmProblem product;
  product.n = n, product.k = k, product.m_range = dynamic();
  product.a.dtype = static_cast<DType>(p.dtype), product.d.ld = round_up(n, padding);
  product.b = {static_cast<DType>(p.w_dtype), static_cast<Layout>(p.w_layout)};
  product.b_scale = {static_cast<Scaling>(p.w_scaling), p.w_scale_size,
                     p.w_scale_dtype == 0 ? DType::f32 : static_cast<DType>(p.w_scale_dtype),
                     static_cast<Layout>(p.w_scale_layout), p.w_zero_points != 0};
  product.groups = {Grouping::rows, p.experts}, product.math = static_cast<Math>(p.math);
  product.epilogue = gated ? "swiglu" : "";
  try {
    return resolve(product);
  } catch (const Error& error) {
    reject("as the B of a product, {} x {}: {}", k, n, error.what());
  }
}

// Each sum is multiplied by its expert's factor, and gets its bias, before the expression reads it.
Expression after_factor_and_bias(const Description& p, const Expression& expression) {
  Expression result;
  result.gated = expression.gated;
  const auto add = [&](Node node) {
    result.nodes.push_back(node);
    return static_cast<int>(result.nodes.size()) - 1;
  };
  const auto apply = [&](Op op, int value, ExpressionOperand operand) {
    auto& all = result.operands;
    const auto same = [&](const ExpressionOperand& x) { return x.name == operand.name; };
    const auto index = static_cast<int>(std::find_if(all.begin(), all.end(), same) - all.begin());
    if (index == static_cast<int>(all.size())) all.push_back(std::move(operand));
    return add({op, {value, add({Op::operand, {-1, -1, -1}, 0, index}), -1}});
  };

  std::vector<int> moved;
  for (Node node : expression.nodes.empty() ? std::vector<Node>(1) : expression.nodes) {
    for (int& argument : node.arguments) argument = argument < 0 ? argument : moved[argument];
    int value = add(node);
    const bool is_sum = node.op == Op::input || node.op == Op::gate || node.op == Op::up;
    if (is_sum && p.has_factors != 0)
      value = apply(Op::multiply, value,
                    {kFactor, Indexing::scalar, false, DType::f32, Layout::row_major});
    if (is_sum && p.bias != 0) {
      value = apply(Op::add, value,
                    {node.op == Op::up ? kUpBias : kBias, Indexing::by_column, false,
                     static_cast<DType>(p.bias), Layout::row_major});
    }
    moved.push_back(value);
  }
  return result;
}

Signature signature_of(const GemmProblem& p, Expression epilogue, Embedding embedding) {
  const auto type_of = [](const Matrix& matrix) { return MatrixType{matrix.dtype, matrix.layout}; };
  Signature s = {{kDynamic, p.n, p.k},
                 type_of(p.a),
                 type_of(p.b),
                 type_of(p.c),
                 type_of(p.d),
                 p.math,
                 p.a_scale,
                 p.b_scale,
                 p.groups,
                 std::move(epilogue)};
  s.embedding = embedding;
  return s;
}

}  // namespace

Layer::Layer(const Description& p)
    : topk(p.topk), global_experts(p.global_experts), activation(activation_of(p)) {
  check_fields(p, activation.gated);
  constexpr int64_t kLongestVector = 32;
  products = {product_of(p, p.inter, p.hidden, kLongestVector, activation.gated),
              product_of(p, p.hidden, p.inter, device::moe::kCombineRun, false)};
  products[1].a.ld = products[0].d.ld;
  signatures = {signature_of(products[0], after_factor_and_bias(p, activation),
                             {true, true, p.interleaved != 0}),
                signature_of(products[1], after_factor_and_bias(p, {}), {true})};
}

int64_t Layer::expected_rows(int64_t tokens) const {
  const int64_t experts = products[0].groups.count;
  return ceil_div(tokens * topk * experts, std::max(global_experts, experts));
}

// The second product follows from the first.
std::string Layer::name() const {
  return fmt::format("moe_top{}of{}{}_{}", topk, global_experts,
                     signatures[0].embedding.interleaves ? "_interleaved" : "",
                     to_text(signatures[0]));
}

}  // namespace ck_jit::codegen::moe
