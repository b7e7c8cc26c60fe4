#include "tools/lists/shell_words.hpp"

#include <cctype>

#include "codegen/common/errors.hpp"
#include "tools/lists/text.hpp"

namespace ck_jit::tools {
namespace {

using Text = std::string_view;

bool is_option(Text word) {
  return word.size() > 1 && word[0] == '-' && !is_one_of(word, {"-inf", "-infinity", "-nan"}) &&
         (word[1] == '-' || std::isalpha(static_cast<unsigned char>(word[1])) != 0);
}

}  // namespace

std::vector<Text> arguments_of(Text command) {
  for (const Text end : {" 2>", " 1>", "|", ";", "&", ">", "<", "#", "\\"}) {
    command = command.substr(0, command.find(end));
  }
  return words_of(command, " \t=\"',`)\xc2\xa0");
}

codegen::Fields options_of(const std::vector<Text>& words, Collector& collector) {
  codegen::Fields options;
  options.reserve(words.size());
  for (std::size_t i = 1; i < words.size(); ++i) {
    const Text word = words[i];
    if (word[0] == '$') {
      collector.remark(fmt::format("the shell variable {} was not expanded", in_quotes(word)));
    }
    if (!is_option(word)) continue;
    const bool has_value = i + 1 < words.size() && !is_option(words[i + 1]);
    options.emplace_back(word.substr(word[1] == '-' ? 2 : 1), has_value ? words[++i] : "true");
  }
  return options;
}

}  // namespace ck_jit::tools
