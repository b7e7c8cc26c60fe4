#include "tools/helper/backend.hpp"
#include "tools/helper/comgr.hpp"
#include "tools/helper/rtc.hpp"

namespace ck_jit::helper {
namespace {

// Parsing hipRTC's own header takes twice as long as compiling a small kernel.
constexpr const char* kNoHeader = "--hiprtc-no-builtin-header";

class Hiprtc final : public Backend {
 public:
  // comgr comes first: hipRTC then finds this copy under the soname that it asks for.
  Hiprtc(const std::string& hiprtc, const std::string& comgr)
      : comgr_(comgr), rtc_(hiprtc, "hiprtc", "Code") {}

  /// hipRTC itself crashes on a target that it does not know.
  void check(const std::string& target) override { comgr_.check(target); }

  Output compile(const std::string& target, const std::string& source, Strings flags) override {
    if (can_omit_header_) flags.emplace_back(kNoHeader);
    Rtc::Result result = rtc_.compile(source, flags);
    if (!result.code.empty()) {
      KernelResources kernels = comgr_.resources(result.code);
      return {std::move(result.code), std::move(kernels)};
    }
    if (!can_omit_header_ || result.log.find(kNoHeader) == std::string::npos) {
      fail_with_log("hipRTC", result.log);
    }
    can_omit_header_ = false;  // before ROCm 6.3
    flags.pop_back();
    return compile(target, source, flags);
  }

  std::string disassemble(const std::string& target, const std::string& code) override {
    return comgr_.disassemble(target, code);
  }

 private:
  Comgr comgr_;
  Rtc rtc_;
  bool can_omit_header_ = true;
};

}  // namespace

std::unique_ptr<Backend> make_hiprtc(const std::string& hiprtc, const std::string& comgr) {
  return std::make_unique<Hiprtc>(hiprtc, comgr);
}

}  // namespace ck_jit::helper
