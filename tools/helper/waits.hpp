// Finds and adds the waits that older compilers leave out of AMD code. See docs/compilers.md.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "src/compiler/hazards.hpp"

namespace ck_jit::helper {

/// Of the compiler's assembly, or of a listing.
bool lacks_waits(const runtime::Hazards& hazards, std::string_view text);

/// Leaves assembly that lacks none as it is.
std::string with_waits(const runtime::Hazards& hazards, std::string_view assembly);

/// A kernel whose code shows whether a compiler knows hazards that with_waits() cannot mend.
struct Probe {
  const char* source;
  const char* writer;  // starts the mnemonic of the instructions whose results must be awaited
  int wait_states;
  const char* remedy;

  bool passes(std::string_view listing) const;
};

std::optional<Probe> probe_for(const runtime::Hazards& hazards);

}  // namespace ck_jit::helper
