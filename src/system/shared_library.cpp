#include "src/system/shared_library.hpp"

#include <dlfcn.h>
#include <link.h>

namespace ck_jit::runtime {
namespace {

bool is_named(std::string_view path, std::string_view stem) {
  std::string_view rest = path.substr(path.rfind('/') + 1);
  if (rest.substr(0, stem.size()) != stem) return false;
  rest.remove_prefix(stem.size());
  // auditwheel makes libfoo.so into libfoo-1a2b3c4d.so.
  if (rest.substr(0, 1) == "-" && rest.find_first_not_of("0123456789abcdef", 1) == 9) {
    rest.remove_prefix(9);
  }
  return rest.substr(0, 3) == ".so";
}

std::vector<std::string> loaded_or(std::string_view stem, const std::vector<std::string>& others) {
  const std::string loaded = loaded_library_path(stem);
  return loaded.empty() ? others : std::vector{loaded};
}

}  // namespace

std::string loaded_library_path(std::string_view stem) {
  struct Search {
    std::string_view stem;
    const char* found = "";
  } search{stem};
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* data) {
        auto& wanted = *static_cast<Search*>(data);
        if (!is_named(library->dlpi_name, wanted.stem)) return 0;
        wanted.found = library->dlpi_name;
        return 1;
      },
      &search);
  return search.found;
}

SharedLibrary::SharedLibrary(const std::vector<std::string>& candidates, Status status)
    : status_(status) {
  std::string reasons;
  for (const std::string& candidate : candidates) {
    handle_ = dlopen(candidate.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (handle_ != nullptr) {
      link_map* map = nullptr;
      path_ =
          dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map)) == 0 ? map->l_name : candidate;
      return;
    }
    reasons += (reasons.empty() ? "" : "; ") + std::string(dlerror());
  }
  throw Error(status, reasons);
}

SharedLibrary::SharedLibrary(std::string_view stem, const std::vector<std::string>& candidates,
                             Status status)
    : SharedLibrary(loaded_or(stem, candidates), status) {}

void* SharedLibrary::address_of(const char* name) const { return dlsym(handle_, name); }

}  // namespace ck_jit::runtime
