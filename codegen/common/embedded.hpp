#pragma once

#include <string_view>

namespace ck_jit::codegen {

/// The text of a file under templates/. SourceWriter follows its #include lines.
std::string_view template_text(std::string_view name);

}  // namespace ck_jit::codegen
