// ck_jit._native: the C API, on plain addresses. ck_jit/_native.pyi describes it.
#include <ck_jit/types.hpp>

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <cstring>

#include "python/native/launch.hpp"
#include "python/native/shortcuts.hpp"
#include "python/native/torch_launch.hpp"

namespace ck_jit::python {
namespace {

namespace nb = nanobind;
using namespace nb::literals;
using Unlocked = nb::call_guard<nb::gil_scoped_release>;

/// DLPack's DLManagedTensorVersioned.
struct VersionedTensor {
  std::uint32_t major, minor;
  void* manager;
  void (*deleter)(VersionedTensor*);
  std::uint64_t flags;
  nb::dlpack::dltensor tensor;
};

/// Leaves the capsule unconsumed, so that it keeps the memory alive and frees it in the end.
nb::tuple read_capsule(const nb::capsule& capsule) {
  constexpr std::uint64_t kReadOnly = 1, kCopied = 2;
  const nb::dlpack::dltensor* tensor = nullptr;
  bool writable = true;
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor") != 0) {
    tensor = static_cast<const nb::dlpack::dltensor*>(capsule.data());
  } else if (PyCapsule_IsValid(capsule.ptr(), "dltensor_versioned") != 0) {
    const auto* versioned = static_cast<const VersionedTensor*>(capsule.data());
    if (versioned->major != 1) throw nb::buffer_error("the tensor is not of DLPack version 1");
    tensor = &versioned->tensor;
    writable = (versioned->flags & (kReadOnly | kCopied)) == 0;
  } else {
    throw nb::buffer_error("__dlpack__ gave a capsule that is used up, or is not DLPack's");
  }
  const auto sizes = [&](const std::int64_t* first) {
    return nb::tuple(nb::cast(std::vector(first, first + tensor->ndim)));
  };
  const nb::dlpack::dtype& type = tensor->dtype;
  return nb::make_tuple(
      reinterpret_cast<Address>(tensor->data) + tensor->byte_offset,
      nb::make_tuple(type.code, type.bits, type.lanes), sizes(tensor->shape),
      tensor->strides != nullptr ? nb::object(sizes(tensor->strides)) : nb::none(), writable);
}

auto counters(const Context& context) {
  ck_jit_counters x{};
  x.struct_size = sizeof x;
  check(ck_jit_context_get_counters(context.handle(), &x));
  return std::tuple(x.memory_hits, x.system_cache_hits, x.user_cache_hits, x.misses, x.compiles,
                    x.failed_compiles, x.fallbacks, x.loaded_kernels, x.warnings, x.compile_seconds,
                    x.cache_seconds, x.wait_seconds, x.load_seconds);
}

auto device_info(const Context& context) {
  const ck_jit_device_info x = context.device_info();
  return std::tuple(x.platform, x.index, x.target, x.model, x.compute_units);
}

/// Checks every problem before it starts on one.
void prefetch(const Context& context, const std::vector<std::string>& texts,
              std::optional<Device> device) {
  std::vector<Problem> problems;
  problems.reserve(texts.size());
  for (const std::string& text : texts) problems.push_back(parse_problem(text));
  if (device) context.check_platform(*device);
  const DeviceScope scope(device.value_or(Device{}));
  for (const Problem& problem : problems) {
    check(ck_jit_prefetch(context.handle(), problem.get()));
  }
}

auto tune(const Context& context, const std::string& problem, double seconds) {
  ck_jit_tuning x{};
  x.struct_size = sizeof x;
  check(ck_jit_tune(context.handle(), parse_problem(problem).get(), seconds, &x));
  return std::tuple(x.candidates, x.untuned_seconds, x.tuned_seconds);
}

/// Each operand's name, axes and whether it is written; and whether the expression is gated.
auto scan_expression(const std::string& operation, const std::string& text) {
  using Operands = std::vector<std::tuple<std::string, std::string, bool>>;
  const auto note = [](const char* name, const char* axes, int is_written, void* operands) {
    static_cast<Operands*>(operands)->emplace_back(name, axes, is_written != 0);
  };
  Operands operands;
  int gated = 0;
  check(ck_jit_expression_scan(c_string(operation), c_string(text), note, &operands, &gated));
  return std::pair(operands, gated != 0);
}

void pack_weights(ck_jit_weight_format format, ck_jit_dtype zero_dtype, std::int64_t k,
                  std::int64_t n, std::int64_t group_size, Address qweight, Address qzeros,
                  Address g_idx, Address b, Address b_zero) {
  const ck_jit_weight_packing packing = {sizeof packing,
                                         format,
                                         zero_dtype,
                                         k,
                                         n,
                                         group_size,
                                         reinterpret_cast<const void*>(qweight),
                                         reinterpret_cast<const void*>(qzeros),
                                         reinterpret_cast<const std::int32_t*>(g_idx),
                                         reinterpret_cast<void*>(b),
                                         reinterpret_cast<void*>(b_zero)};
  check(ck_jit_pack_weights(&packing));
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    // A message may quote a path, or text that was cut short within a character.
    const nb::bytes message(error.what(), std::strlen(error.what()));
    const nb::object raised =
        nb::module_::import_("ck_jit._errors")
            .attr("from_status")(ck_jit_status_name(static_cast<ck_jit_status>(error.status())),
                                 message.attr("decode")("utf-8", "replace"));
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

}  // namespace

// NOLINTNEXTLINE(performance-unnecessary-value-param): the macro declares it
NB_MODULE(_native, module) {
  // PyTorch keeps its operators' functions, and so our caches, past the interpreter's end.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);

  nb::enum_<Platform>(module, "Platform")
      .value("cpu", Platform::cpu)
      .value("hip", Platform::hip)
      .value("cuda", Platform::cuda);
  nb::class_<Device>(module, "Device").def(nb::init<Platform, int>(), "platform"_a, "index"_a);

  nb::class_<Context>(module, "Context")
      .def(nb::init<>())
      .def(nb::init<const std::map<std::string, std::string>&>(), "options"_a)
      .def("counters", counters)
      .def("device_info", device_info, Unlocked())
      .def("prefetch", prefetch, "problems"_a, "device"_a.none(), Unlocked())
      .def("tune", tune, "problem"_a, "seconds"_a, Unlocked())
      .def(
          "wait", [](const Context& context) { check(ck_jit_context_wait(context.handle())); },
          Unlocked());

  nb::class_<Launch>(module, "Launch")
      .def(
          nb::init<Device, const std::string&, std::vector<Launch::Parameter>, Launch::Constants>(),
          "device"_a, "problem"_a, "parameters"_a, "constants"_a)
      .def(
          "run",
          [](const Launch& self, const Context& context, Address stream, nb::handle allocate,
             const nb::list& values) { self.run(context, stream, allocate, values_of(values)); },
          "context"_a, "stream"_a, "allocate"_a.none(), "values"_a)
      .def(
          "prefetch",
          [](const Launch& self, const Context& context, const nb::list& values) {
            self.prefetch(context, values_of(values));
          },
          "context"_a, "values"_a);

  using Objects = std::vector<nb::object>;
  nb::class_<TorchLaunch>(module, "TorchLaunch")
      .def(nb::init<nb::object, std::vector<std::size_t>, Objects, Objects, nb::object, nb::object,
                    nb::object>(),
           "launch"_a, "element_bytes"_a, "factories"_a, "written"_a, "stream"_a, "allocate"_a,
           "note_written"_a)
      // Arguments with no names are parsed faster.
      .def("run", &TorchLaunch::run);
  nb::class_<Shortcut>(module, "Shortcut")
      .def(nb::init<TorchLaunch, decltype(Shortcut::sources), nb::dict,
                    decltype(Shortcut::results)>(),
           "launch"_a, "sources"_a, "numbers"_a, "results"_a);
  nb::class_<Shortcuts>(module, "Shortcuts")
      .def(nb::init<nb::object, nb::object, nb::dict, nb::tuple, nb::tuple, nb::object>(),
           "kernel"_a, "learn"_a, "known"_a, "tensor_types"_a, "switches"_a, "context"_a)
      .def_ro("taken", &Shortcuts::taken)
      .def("__call__", &Shortcuts::call);
  module.def("are_plain_tensors", are_plain_tensors);
  module.def("torch_signature", torch_signature);

  using Names = std::map<std::string, int>;
  module.attr("WEIGHT_FORMATS") = Names{{"gptq", CK_JIT_WEIGHTS_GPTQ},
                                        {"gptq_v2", CK_JIT_WEIGHTS_GPTQ_V2},
                                        {"awq", CK_JIT_WEIGHTS_AWQ}};
  module.attr("SCALE_DTYPES") =
      Names{{"f32", CK_JIT_F32}, {"f16", CK_JIT_F16}, {"bf16", CK_JIT_BF16}};

  module.def("version", ck_jit_version);
  module.def("read_capsule", read_capsule, "capsule"_a);
  module.def("scan_expression", scan_expression, "operation"_a, "text"_a);
  module.def("pack_weights", pack_weights, "format"_a, "zero_dtype"_a, "k"_a, "n"_a, "group_size"_a,
             "qweight"_a, "qzeros"_a, "g_idx"_a, "b"_a, "b_zero"_a, Unlocked());
  module.def(
      "synchronize",
      [](Device device, Address stream) {
        DeviceScope(device).synchronize(reinterpret_cast<void*>(stream));
      },
      "device"_a, "stream"_a, Unlocked());
}

}  // namespace ck_jit::python
