#include "python/native/torch_launch.hpp"

#include <nanobind/ndarray.h>
#include <ck_jit/types.hpp>

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace ck_jit::python {
namespace {

namespace nb = nanobind;

/// Interned once and never freed, as calls may outlast the module.
struct Names {
  nb::handle shape = PyUnicode_InternFromString("shape");
  nb::handle stride = PyUnicode_InternFromString("stride");
  nb::handle dtype = PyUnicode_InternFromString("dtype");
  nb::handle get_device = PyUnicode_InternFromString("get_device");
  nb::handle data_ptr = PyUnicode_InternFromString("data_ptr");
  nb::handle storage_offset = PyUnicode_InternFromString("storage_offset");
  nb::handle numel = PyUnicode_InternFromString("numel");
  nb::handle is_cuda = PyUnicode_InternFromString("is_cuda");
  nb::handle is_cpu = PyUnicode_InternFromString("is_cpu");
  nb::handle is_nested = PyUnicode_InternFromString("is_nested");
  nb::handle is_neg = PyUnicode_InternFromString("is_neg");
};

const Names& names() {
  static const Names interned;
  return interned;
}

/// DLPack's DLPackExchangeAPI, as far as it is used.
struct ExchangeApi {
  std::uint32_t major, minor;
  std::array<void*, 4> unused;
  int (*describe)(void* tensor, nb::dlpack::dltensor* out);
};

/// It is several times as fast as the accessors. PyTorch 2.9 lacks it, and it refuses some types.
std::optional<nb::dlpack::dltensor> by_dlpack(nb::handle tensor) {
  static const auto describe = [&]() -> decltype(ExchangeApi::describe) {
    const nb::object capsule = nb::getattr(tensor, "__dlpack_c_exchange_api__", nb::none());
    if (!nb::isinstance<nb::capsule>(capsule)) return nullptr;
    const auto* api = static_cast<const ExchangeApi*>(nb::borrow<nb::capsule>(capsule).data());
    return api->major == 1 ? api->describe : nullptr;
  }();
  nb::dlpack::dltensor described;
  if (describe != nullptr && describe(tensor.ptr(), &described) == 0) return described;
  PyErr_Clear();
  return std::nullopt;
}

Address address_of(nb::handle tensor) {
  if (const auto x = by_dlpack(tensor)) return reinterpret_cast<Address>(x->data) + x->byte_offset;
  return nb::cast<Address>(tensor.attr(names().data_ptr)());
}

void append_sizes(const nb::object& sizes, std::vector<std::int64_t>& words) {
  const auto tuple = nb::borrow<nb::tuple>(sizes);
  words.push_back(static_cast<std::int64_t>(tuple.size()));
  for (const nb::handle size : tuple) words.push_back(nb::cast<std::int64_t>(size));
}

/// A lazy zero, a functional wrapper and a freed tensor have a null address, plus their offset. No
/// offset is as large as most addresses, which spares asking for it.
bool is_null_based(nb::handle x, Address address, std::size_t element_bytes) {
  constexpr Address kPastAnyOffset = Address{1} << 42;
  return address < kPastAnyOffset &&
         address <= nb::cast<Address>(x.attr(names().storage_offset)()) * element_bytes;
}

bool has_plain_memory(nb::handle x) {
  constexpr Address kWidestElement = 16;
  const Names& n = names();
  const auto is_true = [](const nb::object& flag) { return flag.ptr() == Py_True; };
  if (!is_true(x.attr(n.is_cuda)) && !is_true(x.attr(n.is_cpu))) return false;
  if (is_true(x.attr(n.is_nested)) || is_true(x.attr(n.is_neg)())) return false;
  try {
    return !is_null_based(x, nb::cast<Address>(x.attr(n.data_ptr)()), kWidestElement) ||
           nb::cast<std::int64_t>(x.attr(n.numel)()) == 0;
  } catch (const nb::python_error& error) {
    // Sparse tensors, and the wrappers of torch.func, have no address.
    if (!error.matches(PyExc_RuntimeError)) throw;
    return false;
  }
}

}  // namespace

bool are_plain_tensors(nb::handle tensors, const nb::tuple& types) {
  for (const nb::handle x : tensors) {
    if (x.is_none()) continue;
    bool has_plain_type = false;
    for (const nb::handle type : types) has_plain_type |= x.type().is(type);
    if (!has_plain_type || !has_plain_memory(x)) return false;
  }
  return true;
}

void append_layout(nb::handle tensor, std::vector<std::int64_t>& words) {
  const Names& n = names();
  append_sizes(tensor.attr(n.shape), words);
  append_sizes(tensor.attr(n.stride)(), words);
  // Each type is one object, which lasts as long as PyTorch.
  words.push_back(reinterpret_cast<std::intptr_t>(nb::getattr(tensor, n.dtype).ptr()));
  words.push_back(nb::cast<std::int64_t>(tensor.attr(n.get_device)()));
}

void append_plain_layout(nb::handle tensor, std::vector<std::int64_t>& words) {
  const auto x = by_dlpack(tensor);
  if (!x) return append_layout(tensor, words);
  // DLPack has one code for several of PyTorch's types.
  const auto dtype = reinterpret_cast<std::intptr_t>(nb::getattr(tensor, names().dtype).ptr());
  words.insert(words.end(), {dtype, x->device.device_type, x->device.device_id, x->ndim});
  words.insert(words.end(), x->shape, x->shape + x->ndim);
  words.insert(words.end(), x->strides, x->strides + x->ndim);
}

nb::object torch_signature(nb::handle describe, nb::handle options, const nb::dict& tensors,
                           const nb::dict& numbers) {
  const std::size_t count = 3 + tensors.size() + numbers.size();
  nb::object key = nb::steal(PyTuple_New(static_cast<Py_ssize_t>(count)));
  if (!key.is_valid()) throw nb::python_error();
  Py_ssize_t next = 0;
  const auto append = [&](nb::handle x) { PyTuple_SetItem(key.ptr(), next++, x.inc_ref().ptr()); };

  std::vector<std::int64_t> words;
  words.reserve(12 * tensors.size());
  append(describe), append(options);
  for (const auto [name, x] : tensors) {
    append(x.is_none() ? x : name);
    if (!x.is_none()) append_layout(x, words);
  }
  for (const auto [name, value] : numbers) append(name);
  append(nb::bytes(words.data(), words.size() * sizeof(std::int64_t)));
  return key;
}

void TorchLaunch::add_tensor(nb::handle name, nb::handle tensor, Launch::Values& values) const {
  const std::size_t bytes = element_bytes.at(values.size());
  const Address address = address_of(tensor);
  // FSDP frees memory under its views.
  if (bytes > 0 && is_null_based(tensor, address, bytes)) {
    throw Error(Status::invalid_argument,
                std::string(nb::str(name).c_str()) + " has no memory, as its storage was freed");
  }
  values.reserve(element_bytes.size() + factories.size() + 4);
  values.push_back({address});
}

nb::list TorchLaunch::finish(Launch::Values& values, const nb::dict& numbers,
                             const Context& context) const {
  nb::list made;
  for (const nb::object& factory : factories) {
    const nb::object out = factory();
    made.append(out);
    values.push_back({address_of(out)});
  }
  for (const auto [name, value] : numbers) values.push_back(Launch::Value::of(value));
  nb::cast<const Launch&>(launch).run(context, nb::cast<Address>(stream()), allocate, values);
  return made;
}

nb::list TorchLaunch::run(const nb::dict& tensors, const nb::dict& numbers,
                          const Context& context) const {
  Launch::Values values;
  for (const auto [name, x] : tensors) {
    if (!x.is_none()) add_tensor(name, x, values);
  }
  nb::list made = finish(values, numbers, context);
  for (const nb::object& name : written) note_written(tensors[name]);
  return made;
}

}  // namespace ck_jit::python
