#include "src/platform/named_card.hpp"

#include <charconv>
#include <utility>

#include "codegen/common/errors.hpp"

namespace ck_jit::runtime {

DeviceInfo NamedCard::info(std::string_view kind) const {
  return {target.id(), std::string(kind) + " " + target.processor, compute_units,
          target.card_with(compute_units).chiplets,
          is_rdna(target.hardware.isa) ? (compute_units + 1) / 2 : compute_units};
}

NamedCard read_card(std::string_view text) {
  constexpr int kMostComputeUnits = 4096;
  const std::size_t slash = text.find('/');
  codegen::Target target = codegen::parse_target(text.substr(0, slash));
  int units = target.hardware.compute_units;
  if (slash != std::string_view::npos) {
    const char* end = text.data() + text.size();
    const auto [stop, status] = std::from_chars(text.data() + slash + 1, end, units);
    if (status != std::errc() || stop != end) units = 0;
  }
  if (units < 1 || units > kMostComputeUnits)
    reject("'{}' is no card; after a slash write 1 to {} CUs", text, kMostComputeUnits);
  return {std::move(target), units};
}

}  // namespace ck_jit::runtime
