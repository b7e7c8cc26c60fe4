// The work of each call on plain PyTorch tensors. They are read through DLPack or their Python
// accessors, so that the module is built without PyTorch.
#pragma once

#include <nanobind/nanobind.h>

#include <cstddef>
#include <cstdint>
#include <vector>

#include "python/native/launch.hpp"

namespace ck_jit::python {

/// Whether each is None, or of exactly one of `types` with its values simply in the memory of the
/// CPU or a GPU. Asking for its dispatch keys would cost three times as much.
bool are_plain_tensors(nanobind::handle tensors, const nanobind::tuple& types);

/// Adds its shape, strides, type and device.
void append_layout(nanobind::handle tensor, std::vector<std::int64_t>& words);
/// The same, in less time and other words, for a tensor of PyTorch's own type.
void append_plain_layout(nanobind::handle tensor, std::vector<std::int64_t>& words);

/// Equal for calls that one Launch serves: it holds the first two arguments, the names, and the
/// tensors' shapes, strides, types and devices. A tensor may be None.
nanobind::object torch_signature(nanobind::handle describe, nanobind::handle options,
                                 const nanobind::dict& tensors, const nanobind::dict& numbers);

struct TorchLaunch {
  nanobind::object launch;  // a Launch
  /// Of each tensor's elements, or 0 if it has none.
  std::vector<std::size_t> element_bytes;
  std::vector<nanobind::object> factories;  // of the new outputs
  std::vector<nanobind::object> written;    // the names of given tensors
  nanobind::object stream, allocate, note_written;

  /// Returns the new outputs.
  nanobind::list run(const nanobind::dict& tensors, const nanobind::dict& numbers,
                     const Context& context) const;

  // The two halves of run(), but for noting what it wrote.
  void add_tensor(nanobind::handle name, nanobind::handle tensor, Launch::Values& values) const;
  nanobind::list finish(Launch::Values& values, const nanobind::dict& numbers,
                        const Context& context) const;
};

}  // namespace ck_jit::python
