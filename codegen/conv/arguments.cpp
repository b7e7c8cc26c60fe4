#include "codegen/conv/arguments.hpp"

#include <algorithm>
#include <numeric>

#include "codegen/common/binding.hpp"
#include "codegen/common/description.hpp"
#include "codegen/common/dtype.hpp"
#include "codegen/common/overlap.hpp"
#include "codegen/common/sizes.hpp"
#include "codegen/conv/operations.hpp"

namespace ck_jit::codegen::conv {
namespace {

/// x, w or y.
struct Slot {
  TensorRef Bound::* ref;
  Role role;
  int64_t images, channels;
  Places size;
  DType dtype;
  bool channels_last, is_written;
};

std::array<Slot, 3> slots_of(const Layer& l, const Extent& e) {
  const auto [x, w, y] = roles_of(l.op);
  const auto type = [&](Pass writer, DType own) { return l.pass == writer ? l.result_dtype : own; };
  return {{{&Bound::x, l.transposed ? y : x, e.images, l.groups * l.x_channels, e.x,
            type(Pass::input_grad, l.dtype), l.channels_last, l.pass == Pass::input_grad},
           {&Bound::w, w, l.groups * l.y_channels, l.x_channels, l.kernel(),
            type(Pass::weight_grad, l.w_dtype), l.filters_last(), l.pass == Pass::weight_grad},
           {&Bound::y, l.transposed ? x : y, e.images, l.groups * l.y_channels, e.y,
            type(Pass::forward, l.dtype), l.channels_last, l.pass == Pass::forward}}};
}

const Slot& result_of(const std::array<Slot, 3>& slots) {
  return *std::find_if(slots.begin(), slots.end(), [](const Slot& x) { return x.is_written; });
}

// `given` is null for a packed tensor.
TensorRef strides_of(const Slot& slot, int dims, const int64_t* given) {
  TensorRef ref = {};
  const int64_t bytes = bytes_of(slot.dtype);
  int64_t packed = 1, span = 0;
  const auto place = [&](device::i64& stride, int64_t count, int index) {
    const int64_t own = given == nullptr || count <= 1 ? packed : given[index];
    if (own < 0) reject("{} has the stride {}, and none may be negative", slot.role.name, own);
    span = extent(slot.role.name, span, std::max<int64_t>(count - 1, 0), own);
    stride = own * bytes, packed = own * std::max<int64_t>(count, 1);
  };
  if (slot.channels_last) place(ref.channel, slot.channels, 1);
  for (int a = kInnermost; a >= 0; --a) place(ref.axes[a], slot.size.at(a), 2 + a - (kAxes - dims));
  if (!slot.channels_last) place(ref.channel, slot.channels, 1);
  place(ref.image, slot.images, 0);
  return ref;
}

// The innermost axis that has several places tells the pixels' stride.
MatrixRef scattered(const Slot& slot, const TensorRef& ref) {
  int a = kInnermost;
  while (a > 0 && slot.size.at(a) == 1) --a;
  const int64_t bytes = bytes_of(slot.dtype);
  return {ref.address, ref.axes[a] / bytes, ref.channel / bytes, ref.image / bytes};
}

void check_even(const Slot& slot, const TensorRef& ref) {
  int64_t next = -1;
  for (int a = kInnermost; a >= 0; --a) {
    if (slot.size.at(a) == 1) continue;
    if (next >= 0 && ref.axes[a] != next) {
      reject("{} is written, so its spatial axes must follow each other with no gaps",
             slot.role.name);
    }
    next = ref.axes[a] * slot.size.at(a);
  }
}

MatrixRef strides_of(const char* name, const ck_jit_operand& given, const Slot& result, int dims) {
  const MatrixRef packed = scattered(result, strides_of(result, dims, nullptr));
  const auto has = [](int64_t stride) { return stride != 0 && stride != unset; };
  if (!has(given.ld) && !has(given.stride) && !has(given.outer_stride)) return packed;
  int64_t span = 0;
  const auto own = [&](int64_t stride, int64_t count, int64_t usual) {
    if (count <= 1 || !has(stride)) return count <= 1 ? usual : 0;
    if (stride < 0)
      reject("the operand '{}' has the stride {}, and none may be negative", name, stride);
    span = extent(name, span, count - 1, stride);
    return stride;
  };
  return {0, own(given.ld, volume(result.size), packed.ld),
          own(given.stride, result.channels, packed.stride),
          own(given.outer_stride, result.images, packed.outer_stride)};
}

void bind_operands(const Layer& layer, const ck_jit_conv_args& args, const Slot& result,
                   Bound& bound) {
  device::OperandRef* ref = bound.operands.data();
  for (const ExpressionOperand& operand : layer.epilogue.operands) {
    const char* name = operand.name.c_str();
    const ck_jit_operand& given = find_operand(args.operands, args.operand_count, operand.name);
    *ref = {};
    if (operand.indexing == Indexing::matrix)
      ref->matrix = strides_of(name, given, result, layer.dims);
    if (operand.indexing == Indexing::scalar && given.data == nullptr) {
      ref->value = given.value;
    } else {
      check_pointer_type(given, operand.dtype);
      ref->matrix.address = address_of(name, given.data, bytes_of(operand.dtype));
    }
    ++ref;
  }
}

struct Region {
  const char* name;
  StridedView view;
  bool is_written, may_be_result;
};

// A view has three axes, so an input whose pixels lie unevenly is taken with the gaps among them.
StridedView view_of(const Slot& slot, const TensorRef& ref) {
  int64_t span = 0, step = 0;
  for (int a = 0; a < kAxes; ++a) {
    span += (slot.size.at(a) - 1) * ref.axes[a];
    step = std::gcd<int64_t>(step, slot.size.at(a) > 1 ? ref.axes[a] : 0);
  }
  return {ref.address,
          bytes_of(slot.dtype),
          {{{slot.images, ref.image},
            {slot.channels, ref.channel},
            {step > 0 ? span / step + 1 : 1, step}}}};
}

StridedView view_of(const Slot& result, const MatrixRef& ref, DType type) {
  const int64_t bytes = bytes_of(type);
  return {ref.address,
          bytes,
          {{{result.images, ref.outer_stride * bytes},
            {result.channels, ref.stride * bytes},
            {volume(result.size), ref.ld * bytes}}}};
}

}  // namespace

bool bind_arguments(const Layer& layer, const Description& problem, const ck_jit_conv_args& args,
                    Bound& bound) {
  Places size;
  for (int i = 0; i < kAxes; ++i) {
    if (i >= layer.dims && args.size[i] != unset) {
      reject("this launch has a size for axis {}, but the problem has {} axes", i, layer.dims);
    }
    size.at(i) = args.size[i] == unset ? problem.size[i] : args.size[i];
  }
  const int64_t batch =
      launch_size("batch", args.batch, problem.batch, range_of(problem.batch_range), kDynamic);
  bound.extent = layer.extent(batch, size.data());
  if (batch == 0 && !layer.sums_pixels()) return false;

  const std::array<Slot, 3> slots = slots_of(layer, bound.extent);
  for (const Slot& slot : slots) {
    const auto& [data, given] = args.*slot.role.member;
    const bool is_packed =
        std::all_of(given, given + 2 + layer.dims, [](auto x) { return x == 0; });
    TensorRef& ref = bound.*slot.ref = strides_of(slot, layer.dims, is_packed ? nullptr : given);
    if (slot.images > 0) ref.address = address_of(slot.role.name, data, bytes_of(slot.dtype));
    if (!slot.is_written) continue;
    check_even(slot, ref);
    bound.result = scattered(slot, ref);
  }
  bind_operands(layer, args, result_of(slots), bound);
  return true;
}

Bound packed_launch(const Layer& layer, const Extent& extent) {
  Bound bound = {};
  bound.extent = extent;
  for (const Slot& slot : slots_of(layer, extent)) {
    bound.*slot.ref = strides_of(slot, layer.dims, nullptr);
    if (slot.is_written) bound.result = scattered(slot, bound.*slot.ref);
  }
  for (std::size_t i = 0; i < layer.epilogue.operands.size(); ++i) {
    if (layer.epilogue.operands[i].indexing == Indexing::matrix)
      bound.operands.at(i).matrix = bound.result;
  }
  return bound;
}

TensorRef packed_filters(const Layer& layer) {
  return strides_of(slots_of(layer, {})[1], layer.dims, nullptr);
}

void check_overlap(const Layer& layer, const Bound& bound) {
  const std::array<Slot, 3> slots = slots_of(layer, bound.extent);
  const Slot& result = result_of(slots);
  std::array<Region, 3 + device::kMaxOperands> regions;
  Region* end = regions.data();
  for (const Slot& slot : slots) {
    if (slot.images == 0) continue;
    const StridedView view =
        slot.is_written ? view_of(slot, bound.result, slot.dtype) : view_of(slot, bound.*slot.ref);
    *end++ = {slot.role.name, view, slot.is_written, false};
  }
  const device::OperandRef* ref = bound.operands.data();
  for (const ExpressionOperand& x : layer.epilogue.operands) {
    const MatrixRef& own = ref++->matrix;
    const int64_t count = x.indexing == Indexing::scalar ? 1 : result.channels;
    const bool is_matrix = x.indexing == Indexing::matrix;
    if (own.address == 0) continue;
    *end++ = {x.name.c_str(),
              is_matrix ? view_of(result, own, x.dtype)
                        : StridedView{own.address, bytes_of(x.dtype, count)},
              x.output, is_matrix && !x.output};
  }

  for (const Region* output = regions.data(); output != end; ++output) {
    if (!output->is_written) continue;
    if (overlap_within(output->view) != Overlap::none) {
      reject("{} overlaps itself; check its strides", output->name);
    }
    for (const Region* other = regions.data(); other != end; ++other) {
      if (other == output || (other->may_be_result && other->view.is_same_as(output->view)))
        continue;
      if (overlap_of(output->view, other->view) == Overlap::none) continue;
      reject("{0} overlaps {1}, so the result would depend on timing. Give {0} memory of its own",
             output->name, other->name);
    }
  }
}

bool has_even_pixels(const TensorRef& ref, const Places& size, int64_t images) {
  return ref.axes[1] == ref.axes[2] * size[2] && ref.axes[0] == ref.axes[1] * size[1] &&
         (images <= 1 || ref.image == ref.axes[0] * size[0]);
}

bool is_aligned(const TensorRef& ref, int64_t bytes, const device::i64* except) {
  device::u64 bits = ref.address;
  for (const device::i64* stride : {&ref.image, &ref.channel, ref.axes, ref.axes + 1, ref.axes + 2})
    bits |= stride == except ? 0 : *stride;
  return bits % bytes == 0;
}

}  // namespace ck_jit::codegen::conv
