#include "src/service/warm_command.hpp"

#include <algorithm>
#include <cctype>

#include "codegen/common/fields.hpp"

namespace ck_jit::runtime {

std::string shell_word(const std::string& text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '.' || c == ':' || c == '-' || c == '+' ||
           c == '/';
  };
  if (!text.empty() && std::all_of(text.begin(), text.end(), is_plain)) return text;
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? "'\\''" : std::string(1, c);
  return word + "'";
}

std::string warm_command(const KernelRequest& request) {
  std::string command = "ck-jit-warm --arch " + shell_word(request.target.id());
  for (auto [name, value] : codegen::split_fields(request.problem)) {
    std::replace(name.begin(), name.end(), '_', '-');
    // With "=", a value that starts with a minus is no flag.
    command += (name.size() == 1 ? " -" + name + " " : " --" + name + "=") + shell_word(value);
  }
  return command;
}

}  // namespace ck_jit::runtime
