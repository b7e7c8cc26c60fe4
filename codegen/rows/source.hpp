// A row kernel's source: the templates, and the Config that they are given.
#pragma once

#include "codegen/rows/blueprint.hpp"
#include "codegen/rows/signature.hpp"

namespace ck_jit::codegen::rows {

/// Indices of Source::entries, after the main kernel's 0. They are -1 where there is no need of
/// one.
struct Entries {
  Entries(const Signature& signature, const Blueprint& blueprint);

  int clear_mailbox = -1, sum_columns = -1, finish_columns = -1;
};

Source source_of(const Signature& signature, const Blueprint& blueprint, const Target& target,
                 const std::string& title);

}  // namespace ck_jit::codegen::rows
