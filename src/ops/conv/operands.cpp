#include "src/ops/conv/operands.hpp"

#include <cmath>
#include <random>

#include "codegen/common/dtype.hpp"
#include "codegen/conv/problem.hpp"

namespace ck_jit::check {
namespace {

using codegen::Indexing;
using codegen::conv::kAxes;
using codegen::conv::Pass;
using codegen::conv::Places;
using codegen::conv::volume;
using std::int64_t;

Geometry geometry_of(int64_t count, int64_t pixels, int64_t channels, bool channels_last,
                     int64_t padding, int64_t offset) {
  Geometry g =
      Geometry::matrix(pixels, channels, (channels_last ? channels : pixels) + padding, offset);
  if (!channels_last) g.layout = Layout::col_major;
  g.inner = {count, g.ld * g.line_count()};
  return g;
}

int64_t pixel_stride(const Geometry& g) { return g.row_major() ? g.ld : 1; }
int64_t channel_stride(const Geometry& g) { return g.row_major() ? 1 : g.ld; }

ck_jit_conv_tensor described(const Tensor& tensor, const void* address, const Places& size,
                             int dims) {
  const Geometry& g = tensor.geometry();
  ck_jit_conv_tensor result = {address, {g.inner.stride, channel_stride(g)}};
  int64_t stride = pixel_stride(g);
  for (int i = dims - 1; i >= 0; --i) {
    result.strides[2 + i] = stride;
    stride *= size.at(kAxes - dims + i);
  }
  return result;
}

Places coordinates(int64_t index, const Places& size) {
  return {index / size[2] / size[1], index / size[2] % size[1], index % size[2]};
}

}  // namespace

struct ConvOperands::Sum {
  double value = 0, absolute = 0, squares = 0, count = 0;

  void add(double term) {
    value += term, absolute += std::abs(term), squares += term * term, ++count;
  }
};

ConvOperands::ConvOperands(const codegen::Problem& problem, const ConvTrialOptions& options)
    : layer_(codegen::conv::layer_of(codegen::conv::description_of(problem))), options_(options) {
  const auto& p = codegen::conv::description_of(problem);
  if (options_.batch == unset) options_.batch = p.batch;
  if (options_.size.empty()) options_.size.assign(p.size, p.size + p.dims);
  extent_ = layer_.extent(options_.batch, options_.size.data());

  std::mt19937_64 random(options.seed);
  const auto drawn = [&](std::string name, DType type, const Geometry& geometry, double deviation) {
    std::normal_distribution<double> normal(
        0, type == DType::i8 || type == DType::i32 ? 30 : deviation);
    return Tensor(std::move(name), type, geometry, [&] { return normal(random); });
  };
  const auto make = [&](Pass writer, const char* name, DType type, const Geometry& geometry,
                        double deviation) {
    return layer_.pass == writer ? Tensor(name, layer_.result_dtype, geometry)
                                 : drawn(name, type, geometry, deviation);
  };
  const auto activations = [&](const Places& size, int64_t channels) {
    return geometry_of(extent_.images, volume(size), layer_.groups * channels,
                       layer_.channels_last != options.other_layout, options.padding,
                       options.offset);
  };
  const auto [x, w, y] = codegen::conv::roles_of(layer_.op);
  x_ = make(Pass::input_grad, (layer_.transposed ? y : x).name, layer_.dtype,
            activations(extent_.x, layer_.x_channels), 1);
  y_ = make(Pass::forward, (layer_.transposed ? x : y).name, layer_.dtype,
            activations(extent_.y, layer_.y_channels), 1);
  w_ = make(Pass::weight_grad, w.name, layer_.w_dtype,
            geometry_of(layer_.groups * layer_.y_channels, layer_.taps(), layer_.x_channels,
                        layer_.filters_last() != options.other_layout, 0, options.offset),
            std::max(1 / std::sqrt(layer_.inputs() * layer_.taps()), 0.05));

  for (const codegen::ExpressionOperand& operand : layer_.epilogue.operands) {
    const Geometry& like = result().geometry();
    const int64_t length = operand.indexing == Indexing::scalar ? 1 : like.columns;
    const Geometry geometry = operand.indexing == Indexing::matrix
                                  ? like
                                  : Geometry::matrix(1, length, length, options.offset);
    named_.push_back(operand.output ? Tensor(operand.name, operand.dtype, geometry)
                                    : drawn(operand.name, operand.dtype, geometry, 1));
  }
}

const Tensor& ConvOperands::result() const {
  return layer_.sums_pixels() ? w_ : layer_.is_backward() ? x_ : y_;
}

const void* ConvOperands::upload(DeviceCopy& copy) const {
  auto& args = copy.keep(codegen::conv::default_args());
  const auto [x, w, y] = codegen::conv::roles_of(layer_.op);
  args.*(layer_.transposed ? y : x).member = described(x_, copy.upload(x_), extent_.x, layer_.dims);
  args.*(layer_.transposed ? x : y).member = described(y_, copy.upload(y_), extent_.y, layer_.dims);
  args.*w.member = described(w_, copy.upload(w_), layer_.kernel(), layer_.dims);
  args.batch = options_.batch;
  std::copy(options_.size.begin(), options_.size.end(), args.size);

  auto& operands = copy.keep(std::vector<ck_jit_operand>());
  for (const Tensor& tensor : named_) {
    const Geometry& g = tensor.geometry();
    ck_jit_operand& operand =
        operands.emplace_back(ck_jit_device_operand(tensor.name().c_str(), copy.upload(tensor)));
    operand.ld = pixel_stride(g), operand.stride = channel_stride(g),
    operand.outer_stride = g.inner.stride;
  }
  args.operands = operands.data(), args.operand_count = operands.size();
  return &args;
}

std::vector<Output> ConvOperands::outputs() const {
  constexpr int64_t kOfTerm = 8;
  const int64_t terms = layer_.sums_pixels() ? 4 * extent_.images * volume(extent_.y)
                                             : (layer_.inputs() + 4) * layer_.taps();
  std::vector<Output> list = {{&result(), kOfTerm * terms + 64}};
  for (std::size_t i = 0; i < named_.size(); ++i) {
    if (layer_.epilogue.operands[i].output) list.push_back({&named_[i], list[0].element_cost});
  }
  return list;
}

int64_t ConvOperands::read_by(int64_t pixel, int64_t tap) const {
  const Places at = coordinates(pixel, extent_.y), taps = coordinates(tap, layer_.kernel());
  int64_t index = 0;
  for (int a = 0; a < kAxes; ++a) {
    const codegen::conv::Axis& axis = layer_.axes.at(a);
    const int64_t place = at.at(a) * axis.stride + taps.at(a) * axis.dilation - axis.before;
    if (place < 0 || place >= extent_.x.at(a)) return -1;
    index = index * extent_.x.at(a) + place;
  }
  return index;
}

int64_t ConvOperands::reader_of(int64_t place, int64_t tap) const {
  const Places at = coordinates(place, extent_.x), taps = coordinates(tap, layer_.kernel());
  int64_t index = 0;
  for (int a = 0; a < kAxes; ++a) {
    const codegen::conv::Axis& axis = layer_.axes.at(a);
    const int64_t scaled = at.at(a) + axis.before - taps.at(a) * axis.dilation;
    if (scaled < 0 || scaled % axis.stride != 0 || scaled / axis.stride >= extent_.y.at(a))
      return -1;
    index = index * extent_.y.at(a) + scaled / axis.stride;
  }
  return index;
}

ConvOperands::Sum ConvOperands::sum_at(int64_t member, int64_t row, int64_t channel) const {
  const int64_t of_x = layer_.x_channels, of_y = layer_.y_channels;
  Sum sum;
  if (layer_.sums_pixels()) {
    for (int64_t pixel = 0; pixel < volume(extent_.y); ++pixel) {
      const int64_t place = read_by(pixel, row);
      for (int64_t image = 0; place >= 0 && image < extent_.images; ++image)
        sum.add(x_.at({0, image}, place, member / of_y * of_x + channel) *
                y_.at({0, image}, pixel, member));
    }
    return sum;
  }
  for (int64_t tap = 0; tap < layer_.taps(); ++tap) {
    const int64_t other = layer_.is_backward() ? reader_of(row, tap) : read_by(row, tap);
    for (int64_t i = 0; other >= 0 && i < layer_.inputs(); ++i) {
      const int64_t filter = channel / of_x * of_y + i;
      sum.add(layer_.is_backward()
                  ? y_.at({0, member}, other, filter) * w_.at({0, filter}, tap, channel % of_x)
                  : x_.at({0, member}, other, channel / of_y * of_x + i) *
                        w_.at({0, channel}, tap, i));
    }
  }
  return sum;
}

// The bound is GEMM's, which src/ops/gemm/bounds.cpp explains.
void ConvOperands::bound(const Sample& sample, const Expect& expect) const {
  const codegen::Expression& epilogue = layer_.epilogue;
  const DType arithmetic = layer_.dtype == DType::f64 ? DType::f64 : DType::f32;
  const double unit = unit_roundoff(arithmetic);
  const bool is_exact = layer_.dtype == DType::i8;
  const bool may_be_narrow =
      sample.leeway.hopper && codegen::is_fp8(layer_.dtype) && layer_.takes_patches();
  std::size_t stored = epilogue.nodes.size() - 1;
  for (std::size_t i = 0; i < epilogue.nodes.size(); ++i) {
    const codegen::Node& node = epilogue.nodes[i];
    if (node.op == codegen::Op::save && &named_[node.operand] == &sample.output) stored = i;
  }

  Leaves leaves = {{}, {}, std::vector<double>(named_.size())};
  std::vector<Interval> values;
  for (const int64_t row : sample.rows) {
    for (const int64_t channel : sample.columns) {
      const Sum sum = sum_at(sample.place.inner, row, channel);
      const double size = std::abs(sum.value), walk = std::sqrt(sum.squares);
      const double of_sums =
          unit * (8 * std::sqrt(sum.count) + sum.count / 4) + (may_be_narrow ? 0x1p-9 : 0);
      double error = is_exact ? 0 : of_sums * sample.leeway.slack * (size + 2 * walk);
      if (layer_.math == Math::tf32) error += 0x1p-9 * std::min(sum.absolute, size + 4 * walk);
      if (!is_exact || layer_.result_dtype != DType::i32 || !epilogue.nodes.empty())
        error += 4 * unit * size;
      leaves.sum = Interval::around(sum.value, error);
      for (std::size_t i = 0; i < named_.size(); ++i) {
        const codegen::ExpressionOperand& operand = epilogue.operands[i];
        if (operand.output) continue;
        leaves.operands[i] =
            operand.indexing == Indexing::matrix
                ? named_[i].at(sample.place, row, channel)
                : named_[i].at({}, 0, operand.indexing == Indexing::scalar ? 0 : channel);
      }
      evaluate(epilogue, leaves, arithmetic, values);
      expect(row, channel, values.empty() ? leaves.sum : values[stored]);
    }
  }
}

std::vector<int64_t> ConvOperands::sizes() const {
  std::vector<int64_t> sizes = {options_.batch};
  sizes.insert(sizes.end(), options_.size.begin(), options_.size.end());
  return sizes;
}

std::string ConvOperands::remark() const {
  return fmt::format("pointer offset {}, padding {}{}", options_.offset, options_.padding,
                     options_.other_layout ? ", the other layout" : "");
}

}  // namespace ck_jit::check
