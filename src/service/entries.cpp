#include "src/service/entries.hpp"

#include <elf.h>
#include <fmt/format.h>

#include <locale>
#include <sstream>

#include "cache/file.hpp"
#include "src/compiler/hazards.hpp"
#include "src/compiler/toolchain.hpp"

namespace ck_jit::runtime {

cache::Key key_of(const KernelRequest& request, const codegen::Target& target) {
  return {request.generator, target.id(), request.name, request.device, options_digest(target)};
}

cache::Entry entry_of(const KernelRequest& request, const Binary& binary,
                      const std::string& compiler) {
  std::string launch = binary.variant + '\n';
  for (std::size_t i = 0; i < binary.entries.size(); ++i) {
    const Resources& r = binary.resources.at(i);
    launch += fmt::format("{} {} {} {} {} {} {}\n", binary.entries[i], r.vector_registers,
                          r.accumulator_registers, r.scalar_registers, r.lds_bytes, r.scratch_bytes,
                          r.spills);
  }
  return {key_of(request, request.target),    compiler,    request.problem, launch, binary.code,
          /*pinned=*/!request.device.empty(), cache::now()};
}

Binary binary_of(cache::Entry entry) {
  Binary binary;
  binary.code = std::move(entry.code);
  std::istringstream launch(entry.launch);
  launch.imbue(std::locale::classic());
  std::getline(launch, binary.variant);
  std::string name;
  for (Resources r; launch >> name >> r.vector_registers >> r.accumulator_registers >>
                    r.scalar_registers >> r.lds_bytes >> r.scratch_bytes >> r.spills;) {
    binary.entries.push_back(name);
    binary.resources.push_back(r);
  }
  return binary;
}

bool is_safe_to_run(const cache::Entry& entry) {
  const std::string_view code = entry.code;
  if (!hazards_of(entry.key.arch).any() || code.substr(0, SELFMAG) != ELFMAG) return true;
  return code.size() > kCheckedMark.size() &&
         code.substr(code.size() - kCheckedMark.size()) == kCheckedMark;
}

}  // namespace ck_jit::runtime
