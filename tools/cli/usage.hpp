// A command line as data, from which its manual page and its completions are made.
#pragma once

#include <string>
#include <vector>

namespace ck_jit::tools {

struct Usage {
  struct Option {
    std::vector<std::string> names;  // none for a positional argument
    std::string placeholder;         // empty for a flag
    std::string help, heading;
    std::vector<std::string> suggestions;
  };

  std::string name, help;
  std::vector<Option> options;
  std::vector<Usage> subcommands;
};

/// In roff, for section 1.
std::string manual_page(const Usage& program);

/// What the last of a command line's words may become. None means a file's name.
std::vector<std::string> completions(const Usage& program, const std::vector<std::string>& words);

}  // namespace ck_jit::tools
