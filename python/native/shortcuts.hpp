// A kernel for PyTorch's dispatcher that runs no Python for a call like an earlier one.
#pragma once

#include <nanobind/nanobind.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "python/native/torch_launch.hpp"

namespace ck_jit::python {

/// All that a call comes to: one launch on its own arguments.
struct Shortcut {
  TorchLaunch launch;
  /// The launch's name for each of its tensors, and that one's place among the arguments.
  std::vector<std::pair<nanobind::object, std::size_t>> sources;
  nanobind::dict numbers;
  /// Which of the launch's outputs each result is, if any. A single one is in no tuple.
  std::vector<std::optional<std::size_t>> results;

  nanobind::object take(const nanobind::args& args, const Context& context) const;
};

struct Shortcuts {
  nanobind::object kernel;
  /// Takes a new call's signature and then its arguments. It runs the kernel, and puts a Shortcut
  /// or None in `known`.
  nanobind::object learn;
  nanobind::dict known;
  nanobind::tuple tensor_types;
  nanobind::tuple switches;  // give the settings that the kernel reads
  nanobind::object context;  // gives the Context
  std::uint64_t taken = 0;

  nanobind::object call(const nanobind::args& args, const nanobind::kwargs& kwargs);
};

}  // namespace ck_jit::python
