#include <cstdlib>
#include <set>
#include <sstream>

#include "src/compiler/hazards.hpp"
#include "tools/helper/backend.hpp"
#include "tools/helper/comgr.hpp"
#include "tools/helper/rtc.hpp"
#include "tools/helper/waits.hpp"

namespace ck_jit::helper {
namespace {

// Parsing hipRTC's own header takes twice as long as compiling a small kernel.
constexpr const char* kNoHeader = "--hiprtc-no-builtin-header";

/// The flags that turn optimised bitcode into what hipRTC would have made of it.
Strings code_generation_flags(Strings flags) {
  const char* appended = std::getenv("HIPRTC_COMPILE_OPTIONS_APPEND");
  std::istringstream words(appended != nullptr ? appended : "");
  for (std::string word; words >> word;) flags.push_back(word);
  // Branches get half their range, so that they still reach once the waits are in.
  Strings kept = {"-O3", "-Xclang", "-disable-llvm-passes", "-mllvm", "-amdgpu-s-branch-bits=15"};
  for (std::size_t i = 0; i < flags.size(); ++i) {
    if (flags[i].rfind("-m", 0) == 0 || flags[i] == "-nogpulib" ||
        (i > 0 && flags[i - 1] == "-mllvm")) {
      kept.push_back(flags[i]);
    }
  }
  return kept;
}

class Hiprtc final : public Backend {
 public:
  // comgr comes first: hipRTC then finds this copy under the soname that it asks for.
  Hiprtc(const std::string& hiprtc, const std::string& comgr)
      : comgr_(comgr), code_(hiprtc, "hiprtc", "Code"), bitcode_(hiprtc, "hiprtc", "Bitcode") {}

  void check(const std::string& target) override {
    if (checked_.count(target) > 0) return;
    comgr_.check(target);  // hipRTC itself crashes on a target that it does not know
    if (const std::optional<Probe> probe = probe_for(runtime::hazards_of(target))) {
      const std::string code =
          run(code_, probe->source, {"--offload-arch=" + target, "-O3", "-nogpuinc", "-nogpulib"});
      if (!probe->passes(comgr_.disassemble(target, code))) refuse(target, probe->remedy);
    }
    checked_.insert(target);
  }

  Output compile(const std::string& target, const std::string& source, Strings flags) override {
    const runtime::Hazards hazards = runtime::hazards_of(target);
    std::string code =
        hazards.any() ? compile_checked(target, hazards, source, flags) : run(code_, source, flags);
    KernelResources kernels = comgr_.resources(code);
    if (hazards.any()) code += runtime::kCheckedMark;
    return {std::move(code), std::move(kernels)};
  }

  std::string disassemble(const std::string& target, const std::string& code) override {
    return comgr_.disassemble(target, code);
  }

 private:
  std::string run(const Rtc& rtc, const std::string& source, Strings flags) {
    if (can_omit_header_) flags.emplace_back(kNoHeader);
    Rtc::Result result = rtc.compile(source, flags);
    if (!result.code.empty()) return std::move(result.code);
    if (!can_omit_header_ || result.log.find(kNoHeader) == std::string::npos) {
      fail_with_log("hipRTC", result.log);
    }
    can_omit_header_ = false;  // before ROCm 6.3
    flags.pop_back();
    return run(rtc, source, flags);
  }

  /// The finished code is what is judged, whatever made it.
  std::string compile_checked(const std::string& target, const runtime::Hazards& hazards,
                              const std::string& source, Strings flags) {
    const auto is_safe = [&](const std::string& code) {
      return !lacks_waits(hazards, comgr_.disassemble(target, code));
    };
    // comgr 2 is older than the SGPR waits, so a first try would only waste time.
    if (!hazards.sgpr_read || comgr_.major_version() > 2) {
      if (std::string code = run(code_, source, flags); is_safe(code)) return code;
    }
    const Strings later_flags = code_generation_flags(flags);
    flags.emplace_back("-fgpu-rdc");  // which makes hipRTC stop at bitcode
    const std::string assembly =
        comgr_.assembly_of(target, run(bitcode_, source, flags), later_flags);
    std::string code = comgr_.assemble(target, with_waits(hazards, assembly), later_flags);
    if (!is_safe(code)) refuse(target, "ROCm 7.2");
    return code;
  }

  [[noreturn]] void refuse(const std::string& target, const std::string& remedy) const {
    throw Error(Status::unknown_target,
                "the compiler " + comgr_.path() + " leaves out waits that " + target +
                    " needs, so its kernels could give wrong results. Set ROCM_PATH to " + remedy +
                    " or newer");
  }

  Comgr comgr_;
  Rtc code_, bitcode_;
  std::set<std::string> checked_;
  bool can_omit_header_ = true;
};

}  // namespace

std::unique_ptr<Backend> make_hiprtc(const std::string& hiprtc, const std::string& comgr) {
  return std::make_unique<Hiprtc>(hiprtc, comgr);
}

}  // namespace ck_jit::helper
