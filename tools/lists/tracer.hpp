// Has Python run a model, and reads the problems that it prints.
#pragma once

#include <string>

#include "tools/lists/collector.hpp"

namespace ck_jit::tools {

void trace_model(const std::string& folder, Collector& collector);
/// For a config that cannot be read, for this reason. With no Python at hand, it throws an Error
/// that gives the command.
void trace_instead(const std::string& config, const std::string& reason, Collector& collector);

}  // namespace ck_jit::tools
