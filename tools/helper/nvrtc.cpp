#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "tools/helper/backend.hpp"
#include "tools/helper/rtc.hpp"

namespace ck_jit::helper {
namespace {

/// Sets `value` to the number before `unit`, if the line has one.
void read_figure(const std::string& line, const char* unit, int& value) {
  const std::size_t end = line.find(unit);
  if (end == std::string::npos || end == 0) return;
  const std::size_t start = line.find_last_not_of("0123456789", end - 1) + 1;
  value = static_cast<int>(std::strtol(&line[start], nullptr, 10));
}

/// ptxas says "Function properties for NAME", then gives that function's figures.
KernelResources resources_in(const std::string& log) {
  constexpr std::string_view kHeading = "Function properties for ";
  KernelResources kernels;
  runtime::Resources* current = nullptr;
  std::istringstream lines(log);
  for (std::string line; std::getline(lines, line);) {
    if (const std::size_t at = line.find(kHeading); at != std::string::npos) {
      current = &kernels[line.substr(at + kHeading.size())];
    } else if (current != nullptr) {
      int spilled_bytes = 0;
      read_figure(line, " bytes spill stores", spilled_bytes);
      current->spills += spilled_bytes / 4;
      read_figure(line, " bytes stack frame", current->scratch_bytes);
      read_figure(line, " bytes smem", current->lds_bytes);
      if (line.find("Used ") != std::string::npos)
        read_figure(line, " registers", current->vector_registers);
    }
  }
  return kernels;
}

class Nvrtc final : public Backend {
 public:
  explicit Nvrtc(const std::string& path)
      : rtc_(path, "nvrtc", "CUBIN"), ptx_(path, "nvrtc", "PTX") {
    int (*count_archs)(int*) = nullptr;
    int (*list_archs)(int*) = nullptr;
    rtc_.library.require("nvrtcGetNumSupportedArchs", count_archs);
    rtc_.library.require("nvrtcGetSupportedArchs", list_archs);
    int count = 0;
    count_archs(&count);
    std::vector<int> archs(count);
    list_archs(archs.data());
    for (const int arch : archs) targets_ += " sm_" + std::to_string(arch);
  }

  void check(const std::string& target) override {
    if ((targets_ + " ").find(" sm" + target.substr(target.find('_')) + " ") != std::string::npos)
      return;
    throw Error(Status::unknown_target,
                rtc_.library.path() + " does not know the target " + target +
                    ". Check the name, or set CUDA_PATH to another CUDA. This one knows" +
                    targets_);
  }

  Output compile(const std::string& target, const std::string& source, Strings flags) override {
    Rtc::Result result = (target.rfind("compute_", 0) == 0 ? ptx_ : rtc_).compile(source, flags);
    if (result.code.empty()) fail_with_log("NVRTC", result.log);
    return {std::move(result.code), resources_in(result.log)};
  }

 private:
  Rtc rtc_, ptx_;
  std::string targets_;
};

}  // namespace

std::unique_ptr<Backend> make_nvrtc(const std::string& nvrtc) {
  return std::make_unique<Nvrtc>(nvrtc);
}

}  // namespace ck_jit::helper
