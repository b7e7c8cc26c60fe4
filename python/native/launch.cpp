#include "python/native/launch.hpp"

#include <nanobind/stl/pair.h>

#include <exception>
#include <utility>

namespace ck_jit::python {
namespace {

namespace nb = nanobind;

/// A framework's memory for one launch. It is freed once the launch is queued, as the frameworks'
/// allocators reuse memory in stream order.
struct Workspace {
  nb::handle allocator;
  nb::object owner;
  std::exception_ptr failure;

  static void* allocate(std::size_t bytes, void* user_data) noexcept {
    auto& self = *static_cast<Workspace*>(user_data);
    const nb::gil_scoped_acquire locked;
    try {
      auto [owner, address] = nb::cast<std::pair<nb::object, Address>>(self.allocator(bytes));
      self.owner = std::move(owner);
      return reinterpret_cast<void*>(address);
    } catch (...) {
      self.failure = std::current_exception();
      return nullptr;
    }
  }
};

}  // namespace

Launch::Value Launch::Value::of(nb::handle x) {
  if (PyFloat_Check(x.ptr()) != 0) return {0, PyFloat_AsDouble(x.ptr())};
  return {nb::cast<Address>(x), 0};
}

Launch::Values values_of(const nb::list& list) {
  Launch::Values values;
  values.reserve(list.size());
  for (const nb::handle x : list) values.push_back(Launch::Value::of(x));
  return values;
}

Launch::Launch(Device device, const std::string& problem, std::vector<Parameter> parameters,
               Constants constants)
    : device_(device),
      problem_(parse_problem(problem)),
      parameters_(std::move(parameters)),
      constants_(std::move(constants)) {}

struct Launch::Arguments {
  std::vector<ck_jit_argument> named;
  std::vector<ck_jit_operand> operands;

  Arguments(const Launch& launch, const Values& values) {
    if (values.size() != launch.parameters_.size())
      throw nb::value_error("give one value a parameter");
    named.reserve(launch.parameters_.size() + launch.constants_.size());
    auto parameter = launch.parameters_.begin();
    for (const auto [address, number] : values) {
      const auto& [name, strides] = *parameter++;
      const auto* data = reinterpret_cast<const void*>(address);
      if (strides) {
        const auto [ld, stride, outer_stride, group_stride] = *strides;
        operands.push_back({name.c_str(), data, number, ld, stride, outer_stride, group_stride});
      } else {
        named.push_back({name.c_str(), data, number});
      }
    }
    for (const auto& [name, value] : launch.constants_)
      named.push_back({name.c_str(), nullptr, static_cast<double>(value)});
  }

  ck_jit_args get() const {
    ck_jit_args args = CK_JIT_ARGS_INIT;
    args.arguments = named.data(), args.argument_count = named.size();
    args.operands = operands.data(), args.operand_count = operands.size();
    return args;
  }
};

void Launch::run(const Context& context, Address stream, nb::handle allocate,
                 const Values& values) const {
  const Arguments arguments(*this, values);
  ck_jit_args args = arguments.get();
  Workspace workspace{allocate, {}, {}};
  if (!allocate.is_none()) args.allocate = Workspace::allocate, args.user_data = &workspace;

  ck_jit_status status = CK_JIT_SUCCESS;
  {
    const nb::gil_scoped_release unlocked;
    context.check_platform(device_);
    const DeviceScope scope(device_);
    status = ck_jit_run(context.handle(), problem_.get(), &args, reinterpret_cast<void*>(stream));
  }
  if (workspace.failure) std::rethrow_exception(workspace.failure);
  check(status);
}

void Launch::prefetch(const Context& context, const Values& values) const {
  const Arguments arguments(*this, values);
  const ck_jit_args args = arguments.get();
  const nb::gil_scoped_release unlocked;
  context.check_platform(device_);
  const DeviceScope scope(device_);
  check(ck_jit_prefetch_launch(context.handle(), problem_.get(), &args));
}

}  // namespace ck_jit::python
