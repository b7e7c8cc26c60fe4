#include "src/run/tuned_choice.hpp"

namespace ck_jit::runtime {
namespace {

std::optional<KernelService::Tuned> renew(KernelService& service, Family& family, int bucket) {
  const std::string name = family.kernels.bucket_name(bucket);
  const std::optional<StoredTuning> stored = service.stored_tuning(family.device, name);
  if (!stored) return {};
  if (const auto kernel = candidate_with(family.kernels, bucket, stored->variant)) {
    return service.renew_tuned(family.device, name, *stored, request_for(*kernel, "").source);
  }
  service.monitor().warn(
      "tuning", fmt::format("{} was tuned to {}, which this release lacks. Tune it again", name,
                            stored->variant));
  return {};
}

}  // namespace

std::optional<codegen::GemmKernel> candidate_with(const codegen::GemmFamily& family, int bucket,
                                                  const std::string& tile) {
  for (codegen::GemmKernel& kernel : family.candidates(bucket)) {
    if (codegen::to_text(kernel.tile) == tile) return std::move(kernel);
  }
  return {};
}

std::optional<TunedChoice> tuned_choice(KernelService& service, Family& family, int bucket) {
  const codegen::GemmFamily& kernels = family.kernels;
  auto tuned = service.find_tuned(family.device, kernels.bucket_name(bucket));
  if (!tuned) tuned = renew(service, family, bucket);
  if (!tuned) return {};
  return TunedChoice{{kernels.target(), kernels.signature(), codegen::parse_tile(tuned->variant)},
                     tuned->module};
}

}  // namespace ck_jit::runtime
