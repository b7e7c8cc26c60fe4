// What a program has set in hipBLASLt's descriptors. The real ones do not give it all back.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace ck_jit::blas::lt {

inline constexpr int kUnsetType = 255;

/// The value that one SetAttribute gives.
struct Attribute {
  int name;
  const void* value;
  std::size_t bytes;
};

// Each set() gives false for an attribute that is unknown here.

struct Layout {
  int type;
  std::uint64_t rows, columns;
  std::int64_t ld, stride = 0;
  int batch = 1, order = 0;

  bool set(const Attribute& x);
};

struct Operation {
  enum ScaleMode { kOneScale = 0, kMxScales = 2, kLineScales = 3 };
  enum PointerMode { kOnHost = 0, kOnDevice = 1, kAlphaByRow = 4 };

  int compute_type, scalar_type;
  std::array<int, 2> transposes = {111, 111}, scale_modes = {};  // of A and B
  std::array<const void*, 2> scales = {};
  const void *c_scale = nullptr, *d_scale = nullptr, *amax = nullptr;
  int pointer_mode = kOnHost;

  int epilogue = 1;
  const void *bias = nullptr, *aux = nullptr;
  int bias_type = kUnsetType, aux_type = kUnsetType;
  std::int64_t aux_ld = 0, aux_stride = 0;
  std::array<float, 2> limits = {};  // of a clamp

  bool set(const Attribute& x);
};

struct Preference {
  std::uint64_t most_workspace = 0;

  bool set(const Attribute& x);
};

}  // namespace ck_jit::blas::lt
