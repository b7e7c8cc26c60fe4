#include <yaml.h>

#include <memory>

#include "codegen/common/errors.hpp"
#include "tools/lists/readers.hpp"
#include "tools/lists/text.hpp"

namespace ck_jit::tools {

namespace {

/// hipBLASLt writes all its groups' sizes as the value of grouped_gemm, as if they were keys of the
/// call, and puts no comma before the last stride_e.
std::string with_groups_as_keys(std::string_view call) {
  constexpr std::string_view kKey = "grouped_gemm:";
  std::string text(call);
  if (!contains(text, kKey)) return text;
  const std::size_t value = text.find(kKey) + kKey.size();
  const std::size_t sizes = text.find_first_not_of(" \"", value);
  if (sizes == std::string::npos || !starts_with(call.substr(sizes), "m:")) return text;
  if (contains(call.substr(value, sizes - value), "\"")) {
    text.erase(std::min(text.find('"', sizes), text.size()), 1);
  }
  const std::size_t last = text.rfind(" stride_e:");
  if (last != std::string::npos && last > sizes && text[last - 1] != ',') text.insert(last, ",");
  return text.replace(value, sizes - value, " true, ");
}

}  // namespace

void read_yaml_call(std::string_view call, Collector& collector) {
  const std::string text = with_groups_as_keys(call);
  yaml_parser_t parser;
  if (yaml_parser_initialize(&parser) == 0) throw std::bad_alloc();
  const std::unique_ptr<yaml_parser_t, void (*)(yaml_parser_t*)> owner(&parser, yaml_parser_delete);
  yaml_parser_set_input_string(&parser, reinterpret_cast<const unsigned char*>(text.data()),
                               text.size());

  codegen::Fields arguments;
  bool in_mapping = false, is_key = true;
  for (;;) {
    yaml_event_t event;
    if (yaml_parser_parse(&parser, &event) == 0) {
      reject("this is not YAML: {}", parser.problem != nullptr ? parser.problem : "out of memory");
    }
    const std::unique_ptr<yaml_event_t, void (*)(yaml_event_t*)> held(&event, yaml_event_delete);
    if (event.type == YAML_MAPPING_END_EVENT || event.type == YAML_STREAM_END_EVENT) break;
    if (!in_mapping) {
      in_mapping = event.type == YAML_MAPPING_START_EVENT;
      continue;
    }
    if (event.type != YAML_SCALAR_EVENT) {
      reject("a call's arguments must be plain values, not lists or references");
    }
    const std::string_view value(reinterpret_cast<const char*>(event.data.scalar.value),
                                 event.data.scalar.length);
    if (is_key) {
      arguments.emplace_back(value, "");
    } else if (!is_one_of(arguments.back().first, {"a", "b", "c", "d"})) {  // an error's addresses
      arguments.back().second = value;
    }
    is_key = !is_key;
  }
  read_blas_call(arguments, collector);
}

}  // namespace ck_jit::tools
