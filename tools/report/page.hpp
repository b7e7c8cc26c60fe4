// A report's JSON as one page of HTML, which needs no other file and no script.
#pragma once

#include <string>
#include <string_view>

#include "tools/cli/report.hpp"

namespace ck_jit::tools {

inline constexpr std::string_view kPageStart = "<!DOCTYPE html>\n<title>ck_jit report</title>\n";

std::string page_of(const Record& report);

}  // namespace ck_jit::tools
