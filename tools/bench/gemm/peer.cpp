#include "tools/bench/gemm/peer.hpp"

#include "codegen/common/errors.hpp"
#include "tools/cli/report.hpp"

namespace ck_jit::tools {
namespace {

std::unique_ptr<Peer> open_named(runtime::Platform& platform, const std::string& name) {
  if (platform.name() != "sim" && (name == "cublaslt") != (platform.name() == "cuda")) {
    reject("{} does not run on {}", name, platform.name());
  }
  if (name == "cublaslt") return open_cublaslt(platform);
  return name == "hipblaslt" ? open_hipblaslt(platform) : open_rocblas(platform);
}

/// hipBLASLt has kernels only for cards with matrix instructions, from gfx90a on.
std::vector<std::string> usual_peers(const codegen::Target& target) {
  using codegen::Isa;
  if (target.simulated) return {};
  if (target.is_nvidia()) return {"cublaslt"};
  const Isa isa = target.hardware.isa;
  if ((isa >= Isa::cdna2 && isa <= Isa::cdna4) || isa >= Isa::rdna3)
    return {"hipblaslt", "rocblas"};
  return {"rocblas"};
}

}  // namespace

DType sum_type_of(const GemmProblem& problem) {
  if (problem.a.dtype == DType::i8) return DType::i32;
  return problem.a.dtype == DType::f64 ? DType::f64 : DType::f32;
}

std::unique_ptr<Peer> open_peer(runtime::Platform& platform, const codegen::Target& target,
                                const std::string& name) {
  if (!name.empty()) return open_named(platform, name);
  for (const std::string& usual : usual_peers(target)) {
    try {
      return open_named(platform, usual);
    } catch (const Error& error) {
      note("not timing {}: {}", usual, error.what());
    }
  }
  return nullptr;
}

}  // namespace ck_jit::tools
