#include "python/native/shortcuts.hpp"

#include <ck_jit/types.hpp>

#include <cstring>

namespace ck_jit::python {
namespace {

namespace nb = nanobind;

/// False for a kind of argument that has no signature.
bool append(nb::handle x, const nb::tuple& tensor_types, std::vector<std::int64_t>& words) {
  const nb::handle type = x.type();
  words.push_back(reinterpret_cast<std::intptr_t>(type.ptr()));
  for (const nb::handle tensor_type : tensor_types) {
    if (!type.is(tensor_type)) continue;
    append_plain_layout(x, words);
    return true;
  }
  if (nb::isinstance<nb::list>(x)) {
    words.push_back(static_cast<std::int64_t>(nb::len(x)));
    bool all = true;
    for (const nb::handle item : nb::borrow<nb::list>(x)) all &= append(item, {}, words);
    return all;
  }
  if (nb::isinstance<nb::float_>(x)) {
    const auto value = nb::cast<double>(x);
    std::memcpy(&words.emplace_back(), &value, sizeof value);
    return true;
  }
  if (nb::isinstance<nb::bool_>(x)) {
    words.push_back(static_cast<std::int64_t>(nb::cast<bool>(x)));
    return true;
  }
  return x.is_none() || (nb::isinstance<nb::int_>(x) && nb::try_cast(x, words.emplace_back()));
}

}  // namespace

nb::object Shortcut::take(const nb::args& args, const Context& context) const {
  Launch::Values values;
  for (const auto& [name, place] : sources) launch.add_tensor(name, args[place], values);
  const nb::list made = launch.finish(values, numbers, context);
  const auto result = [&](const std::optional<std::size_t>& output) {
    return output ? nb::object(made[*output]) : nb::none();
  };
  if (results.size() == 1) return result(results.front());
  nb::object all = nb::steal(PyTuple_New(static_cast<Py_ssize_t>(results.size())));
  if (!all.is_valid()) throw nb::python_error();
  Py_ssize_t next = 0;
  for (const auto& output : results)
    PyTuple_SetItem(all.ptr(), next++, result(output).release().ptr());
  return all;
}

nb::object Shortcuts::call(const nb::args& args, const nb::kwargs& kwargs) {
  std::vector<std::int64_t> words;
  words.reserve(64);
  bool has_signature = true;
  for (const nb::handle x : args) has_signature &= append(x, tensor_types, words);
  for (const auto [name, x] : kwargs) {
    words.push_back(PyObject_Hash(name.ptr()));
    has_signature &= append(x, {}, words);
  }
  if (!has_signature) return kernel(*args, **kwargs);
  for (const nb::handle read : switches) words.push_back(PyObject_Hash(read().ptr()));

  const nb::bytes signature(words.data(), words.size() * sizeof(std::int64_t));
  // Owned, as another thread may clear the table during the launch.
  const nb::object found = nb::borrow(PyDict_GetItem(known.ptr(), signature.ptr()));
  if (!found.is_valid()) return learn(signature, *args, **kwargs);
  if (!found.is_none()) {
    try {
      const nb::object current = context();
      nb::object result =
          nb::cast<const Shortcut&>(found).take(args, nb::cast<const Context&>(current));
      ++taken;
      return result;
    } catch (const Error& error) {
      // The kernel knows what to do about an odd address, or memory that was freed.
      if (error.status() != Status::invalid_argument) throw;
    }
  }
  return kernel(*args, **kwargs);
}

}  // namespace ck_jit::python
