// A card that the user names, as no driver describes it.
#pragma once

#include <string_view>

#include "src/platform/platform.hpp"

namespace ck_jit::runtime {

struct NamedCard {
  codegen::Target target;
  int compute_units;

  /// `kind` comes before the processor in the model's name.
  DeviceInfo info(std::string_view kind) const;
};

/// A target, which /N may follow for a card with N compute units.
NamedCard read_card(std::string_view text);

}  // namespace ck_jit::runtime
