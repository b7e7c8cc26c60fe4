// Convolves in two dimensions, in f32.
#include <array>
#include <cstddef>

namespace {

struct Tensor {
  std::array<int, 4> shape, strides;

  int index(int n, int c, int y, int x) const {
    return n * strides[0] + c * strides[1] + y * strides[2] + x * strides[3];
  }
};

struct Layer {
  std::array<int, 2> padding, stride, dilation;
  int groups;
};

constexpr int kNotImplemented = 6;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the library's own
extern "C" {

int miopenCreate(void** /*handle*/) { return 0; }
int miopenDestroy(void* /*handle*/) { return 0; }
int miopenSetStream(void* /*handle*/, void* /*stream*/) { return 0; }
int miopenCreateTensorDescriptor(Tensor** tensor) { return *tensor = new Tensor, 0; }
int miopenDestroyTensorDescriptor(const Tensor* tensor) { return delete tensor, 0; }
int miopenCreateConvolutionDescriptor(Layer** layer) { return *layer = new Layer, 0; }
int miopenDestroyConvolutionDescriptor(const Layer* layer) { return delete layer, 0; }
int miopenSetConvolutionGroupCount(Layer* layer, int groups) { return layer->groups = groups, 0; }

int miopenSetTensorDescriptor(Tensor* tensor, int type, int dims, const int* shape,
                              const int* strides) {
  if (type != 1 || dims != 4) return kNotImplemented;
  for (int i = 0; i < dims; ++i) tensor->shape.at(i) = shape[i], tensor->strides.at(i) = strides[i];
  return 0;
}

int miopenInitConvolutionNdDescriptor(Layer* layer, int /*dims*/, const int* padding,
                                      const int* stride, const int* dilation, int /*mode*/) {
  *layer = {{padding[0], padding[1]}, {stride[0], stride[1]}, {dilation[0], dilation[1]}, 1};
  return 0;
}

int miopenConvolutionForwardGetWorkSpaceSize() { return 0; }
int miopenFindConvolutionForwardAlgorithm() { return 0; }

int miopenConvolutionForward(void* /*handle*/, const float* /*alpha*/, const Tensor* of_x,
                             const float* x, const Tensor* of_w, const float* w, const Layer* layer,
                             int /*algorithm*/, const float* /*beta*/, const Tensor* of_y,
                             float* y) {
  const auto [images, outputs, height, width] = of_y->shape;
  const auto [filters, inputs, rows, columns] = of_w->shape;
  for (int i = 0; i < images * outputs * height * width; ++i) {
    const int n = i / width / height / outputs, k = i / width / height % outputs;
    const int oy = i / width % height, ox = i % width,
              first = k / (filters / layer->groups) * inputs;
    float sum = 0;
    for (int j = 0; j < inputs * rows * columns; ++j) {
      const int c = j / columns / rows, r = j / columns % rows, s = j % columns;
      const int iy = oy * layer->stride[0] + r * layer->dilation[0] - layer->padding[0];
      const int ix = ox * layer->stride[1] + s * layer->dilation[1] - layer->padding[1];
      if (iy >= 0 && iy < of_x->shape[2] && ix >= 0 && ix < of_x->shape[3])
        sum += x[of_x->index(n, first + c, iy, ix)] * w[of_w->index(k, c, r, s)];
    }
    y[of_y->index(n, k, oy, ox)] = sum;
  }
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
