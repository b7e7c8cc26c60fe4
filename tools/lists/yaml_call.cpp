#include <yaml.h>

#include <memory>

#include "codegen/errors.hpp"
#include "tools/lists/readers.hpp"
#include "tools/lists/text.hpp"

namespace ck_jit::tools {

void read_yaml_call(std::string_view text, Collector& collector) {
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
      arguments.emplace_back(lower_case(value), "");
    } else {
      arguments.back().second = value;
    }
    is_key = !is_key;
  }
  read_blas_call(arguments, collector);
}

}  // namespace ck_jit::tools
