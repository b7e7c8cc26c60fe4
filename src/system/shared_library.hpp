// A vendor's library, opened at run time. It is never closed: its threads and exit handlers may
// outlive us.
#pragma once

#include <ck_jit/types.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace ck_jit::runtime {

/// The path of a library in this process whose file is called `stem`.so, with or without a
/// version or a wheel's hash. Empty if there is none.
std::string loaded_library_path(std::string_view stem);

class SharedLibrary {
 public:
  /// Opens the first of these paths or sonames that loads. If none does, or a required function is
  /// missing later, the Error has `status` and the loader's reasons.
  SharedLibrary(const std::vector<std::string>& candidates, Status status);
  /// The same, but the copy of `stem` ("libcuda") that the process already holds comes first.
  SharedLibrary(std::string_view stem, const std::vector<std::string>& candidates, Status status);

  const std::string& path() const { return path_; }

  /// Leaves `function` null if the library lacks it.
  template <class Function>
  bool find(const char* name, Function*& function) const {
    function = reinterpret_cast<Function*>(address_of(name));
    return function != nullptr;
  }

  template <class Function>
  void require(const char* name, Function*& function) const {
    if (!find(name, function)) throw Error(status_, path_ + " is too old: it lacks " + name);
  }

 private:
  void* address_of(const char* name) const;

  void* handle_ = nullptr;
  std::string path_;
  Status status_;
};

}  // namespace ck_jit::runtime
