#include "blas/lt_product.hpp"

#include "blas/library.hpp"

namespace ck_jit::blas::lt {
namespace {

constexpr int kAsItIs = 111, kConjugated = 113;
constexpr int kRowOrder = 1, kTf32 = 6;
// An epilogue's number is a sum of these and an activation's, or 1 for none.
constexpr int kBias = 4, kAux = 128;
constexpr int kRelu = 2, kGelu = 32, kSwish = 1 << 16, kClamp = 1 << 17, kSigmoid = 1 << 18;

ck_jit_dtype dtype_of(int hip_type) {
  switch (hip_type) {
    case 0: return CK_JIT_F32;
    case 1: return CK_JIT_F64;
    case 2: return CK_JIT_F16;
    case 3: return CK_JIT_I8;
    case 10: return CK_JIT_I32;
    case 14: return CK_JIT_BF16;
    case 28: return CK_JIT_F8E4M3;
    case 29: return CK_JIT_F8E5M2;
    case 33: return CK_JIT_F4E2M1;
    case 1000: return CK_JIT_F8E4M3FNUZ;
    case 1001: return CK_JIT_F8E5M2FNUZ;
    default: throw Refusal("ck_jit has no hipDataType " + std::to_string(hip_type));
  }
}

bool is_fp8(ck_jit_dtype type) { return type >= CK_JIT_F8E4M3 && type <= CK_JIT_F8E5M2FNUZ; }

ck_jit_dtype scalar_type(const Operation& x, ck_jit_dtype a) {
  const int compute = x.compute_type;
  if (compute < 0 || compute > 10) throw Refusal("the compute type rounds the operands to fp8");
  const ck_jit_dtype type = compute < 2   ? CK_JIT_F16
                            : compute < 7 ? CK_JIT_F32
                            : compute < 9 ? CK_JIT_F64
                                          : CK_JIT_I32;
  if (type != dtype_of(x.scalar_type) || (type == CK_JIT_F64) != (a == CK_JIT_F64))
    throw Refusal("the compute type does not go with the other types");
  return type;
}

struct Operand {
  Matrix matrix;
  int64_t rows, columns;
};

Operand operand_of(const Matmul& x, int index) {
  const Layout& layout = x.layouts.at(index);
  const int trans = index < 2 ? x.operation.transposes.at(index) : kAsItIs;
  if (trans < kAsItIs || trans > kConjugated) throw Refusal("a transpose is none of the three");
  if (layout.order != 0 && layout.order != kRowOrder) throw Refusal("a matrix lies in tiles");
  if (layout.batch != x.layouts[3].batch || layout.batch < 1) throw Refusal("the batches differ");
  const auto rows = static_cast<int64_t>(layout.rows),
             columns = static_cast<int64_t>(layout.columns);
  const Matrix matrix = {x.data.at(index),
                         dtype_of(layout.type),
                         layout.ld,
                         layout.batch > 1 ? layout.stride : 0,
                         0,
                         layout.order == kRowOrder};
  matrix.check("a matrix", rows, columns);
  if (trans == kAsItIs) return {matrix, rows, columns};
  return {matrix.transposed(), columns, rows};
}

Scale scale_of(const Operation& x, int index, const Product& p) {
  const void* data = x.scales.at(index);
  const int mode = x.scale_modes.at(index);
  if (data == nullptr) return {};
  if (mode == Operation::kOneScale) return {data, CK_JIT_SCALING_TENSOR};
  // hipBLASLt does not say how others lie.
  const bool is_along_k = index == 0 ? p.a.row_major : !p.b.row_major;
  if (p.batch == 1 && mode == Operation::kLineScales) return {data, CK_JIT_SCALING_CHANNEL};
  if (p.batch == 1 && mode == Operation::kMxScales && is_along_k)
    return {data, CK_JIT_SCALING_GROUP, 32, CK_JIT_F8E8M0};
  throw Refusal("ck_jit does not serve this mode of scales, or not in a batch");
}

void set_factors(const Matmul& x, Product& p) {
  const Operation& o = x.operation;
  const ck_jit_dtype type = scalar_type(o, p.a.type);
  if (o.pointer_mode == Operation::kOnHost) {
    p.alpha = read_scalar(type, x.alpha), p.beta = read_scalar(type, x.beta);
    if (o.c_scale != nullptr && p.beta != 0)
      p.scale_in_epilogue(type, {p.alpha}, {p.beta}, o.c_scale);
  } else if (x.alpha == nullptr || x.beta == nullptr) {
    throw Refusal("alpha or beta is null");
  } else if (o.pointer_mode == Operation::kOnDevice) {
    p.scale_in_epilogue(type, {0, x.alpha}, {0, x.beta}, o.c_scale);
  } else if (o.pointer_mode == Operation::kAlphaByRow) {
    p.scale_in_epilogue(type, {0, x.alpha, true}, {read_scalar(type, x.beta)}, o.c_scale);
  } else {
    throw Refusal("the pointer mode is unknown");
  }
}

ck_jit_dtype bias_type(const Operation& x, const Product& p) {
  if (x.bias_type != kUnsetType) return dtype_of(x.bias_type);
  if (scalar_type(x, p.a.type) == CK_JIT_I32) return CK_JIT_I32;
  if (!is_fp8(p.a.type) || !is_fp8(p.b.type)) return p.d.type;
  return p.d.type == CK_JIT_F32 || p.d.type == CK_JIT_BF16 ? CK_JIT_BF16 : CK_JIT_F16;
}

void add_epilogue(const Operation& x, Product& p) {
  const auto wrap = [&](const char* before, const char* after) {
    p.epilogue = before + (p.epilogue.empty() ? "acc" : p.epilogue) + after;
  };
  if ((x.epilogue & kBias) != 0) {
    wrap("", " + bias[m]");
    p.add_operand("bias", {x.bias, bias_type(x, p)});
  }
  if ((x.epilogue & kAux) != 0) {
    wrap("save(aux[m,n], ", ")");
    const Matrix aux = {x.aux, x.aux_type == kUnsetType ? p.d.type : dtype_of(x.aux_type),
                        x.aux_ld > 0 ? x.aux_ld : p.m, p.batch > 1 ? x.aux_stride : 0};
    p.add_operand("aux", aux);
  }
  switch (x.epilogue == 1 ? 0 : x.epilogue & ~(kBias | kAux)) {
    case 0: break;
    case kRelu: wrap("relu(", ")"); break;
    case kGelu: wrap("gelu_tanh(", ")"); break;
    case kSwish: wrap("silu(", ")"); break;
    case kSigmoid: wrap("sigmoid(", ")"); break;
    case kClamp:
      wrap("clamp(", ", low, high)");
      p.add_scalar("low", CK_JIT_F32, {x.limits[0]});
      p.add_scalar("high", CK_JIT_F32, {x.limits[1]});
      break;
    default: throw Refusal("ck_jit does not serve the epilogues of gradients");
  }
  if (x.amax != nullptr) {
    wrap("save_amax(amax, ", ")");
    p.add_operand("amax", {x.amax, CK_JIT_F32});
  }
  if (x.d_scale != nullptr) {
    wrap("(", ") * d_scale");
    p.add_operand("d_scale", {x.d_scale, CK_JIT_F32});
  }
}

Product product_of(const Matmul& x) {
  const Operand a = operand_of(x, 0), b = operand_of(x, 1), c = operand_of(x, 2),
                d = operand_of(x, 3);
  if (a.rows != d.rows || b.columns != d.columns || a.columns != b.rows || c.rows != d.rows ||
      c.columns != d.columns)
    throw Refusal("the matrices' sizes do not fit together");
  Product p = {d.rows,   d.columns, a.columns, a.matrix, b.matrix,
               d.matrix, 1,         0,         c.matrix, x.layouts[3].batch};
  if (x.operation.compute_type == kTf32 && p.a.type == CK_JIT_F32) p.math = CK_JIT_MATH_TF32;
  p.a_scale = scale_of(x.operation, 0, p), p.b_scale = scale_of(x.operation, 1, p);
  set_factors(x, p);
  add_epilogue(x.operation, p);
  return p;
}

}  // namespace

std::size_t Matmul::workspace_bytes() const {
  // Stands for any memory. As a scalar of any type it is not 0.
  alignas(256) static constexpr std::array<std::uint32_t, 2> kSomewhere = {0x3c003c00, 0x3c003c00};
  Matmul x = *this;
  x.data.fill(&kSomewhere);
  x.alpha = x.beta = x.operation.bias = x.operation.aux = &kSomewhere;
  return product_of(x).workspace_bytes();
}

void Matmul::run(void* workspace, std::size_t workspace_size, void* stream) const {
  const Product p = product_of(*this);
  // A product only raises it.
  if (operation.amax != nullptr)
    Product::elementwise(1, 1, {operation.amax, CK_JIT_F32, 1}).run(stream);
  p.run(stream, workspace, workspace_size);
}

}  // namespace ck_jit::blas::lt
