// Has Python run a model, and reads the problems that it prints.
#pragma once

#include <string>

#include "tools/lists/collector.hpp"

namespace ck_jit::tools {

void trace_model(const std::string& folder, Collector& collector);

}  // namespace ck_jit::tools
