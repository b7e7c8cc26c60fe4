#include "tools/cli/usage.hpp"

#include <ck_jit/ck_jit.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace ck_jit::tools {
namespace {

std::string roff(const std::string& text) {
  std::string escaped = "\\&";  // so that a leading dot starts no request
  for (const char c : text) {
    escaped += c == '\\' ? "\\e" : c == '-' ? "\\-" : c == '\n' ? " " : std::string(1, c);
  }
  return escaped;
}

std::string entries(const Usage& command, const std::string& heading) {
  std::string text;
  for (const Usage::Option& option : command.options) {
    if (option.heading != heading) continue;
    text += fmt::format(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}\n",
                        roff(fmt::to_string(fmt::join(option.names, ", "))),
                        roff(option.placeholder), roff(option.help));
  }
  return text;
}

const Usage::Option* option_named(const Usage& command, const std::string& word) {
  for (const Usage::Option& option : command.options) {
    if (std::count(option.names.begin(), option.names.end(), word) != 0) return &option;
  }
  return nullptr;
}

class Manual {
 public:
  /// Options under a heading of their own are the same in every command, and come once, at the end.
  void add(const Usage& command, const std::string& name) {
    for (const Usage::Option& option : command.options) {
      if (option.heading.empty() || !headings_.insert(option.heading).second) continue;
      shared += fmt::format(".SS {}\n{}", roff(option.heading), entries(command, option.heading));
    }
    own += fmt::format(".SS {}\n{}\n{}", roff(name), roff(command.help), entries(command, ""));
    for (const Usage& subcommand : command.subcommands)
      add(subcommand, name + " " + subcommand.name);
  }

  std::string own, shared;

 private:
  std::set<std::string> headings_;
};

}  // namespace

std::string manual_page(const Usage& program) {
  Manual manual;
  manual.add(program, program.name);
  return fmt::format(
      R"(.TH {0} 1 "" "ck_jit {1}"
.SH NAME
{0} \- {2}
.SH SYNOPSIS
.B {0}
{3}[\fIOPTIONS\fR] [\fIARGUMENTS\fR]
.SH DESCRIPTION
{4}.SH PROBLEMS
A command that takes a LIST takes these options too.
{5}.SH EXIT STATUS
0 for success, 1 if something failed, and 2 for bad usage or input.
.SH SEE ALSO
The manual of ck_jit, which starts at README.md.
)",
      program.name, ck_jit_version(), roff(program.help.substr(0, program.help.find('\n'))),
      program.subcommands.empty() ? "" : "\\fICOMMAND\\fR ", manual.own, manual.shared);
}

std::vector<std::string> completions(const Usage& program, const std::vector<std::string>& words) {
  const Usage* command = &program;
  const Usage::Option* awaiting_value = nullptr;
  for (std::size_t i = 0; i + 1 < words.size(); ++i) {
    if (words[i] == "--") return {};
    const Usage::Option* option = option_named(*command, words[i]);
    awaiting_value = option != nullptr && !option->placeholder.empty() ? option : nullptr;
    const auto named = std::find_if(command->subcommands.begin(), command->subcommands.end(),
                                    [&](const Usage& x) { return x.name == words[i]; });
    if (named != command->subcommands.end()) command = &*named;
  }

  const std::string typed = words.empty() ? "" : words.back();
  std::vector<std::string> found;
  const auto offer = [&](const std::string& word) {
    if (word.rfind(typed, 0) == 0) found.push_back(word);
  };
  if (awaiting_value != nullptr) {
    const std::string earlier = typed.substr(0, typed.rfind(',') + 1);
    for (const std::string& value : awaiting_value->suggestions) offer(earlier + value);
  } else if (typed.rfind('-', 0) == 0) {
    for (const Usage::Option& option : command->options) {
      for (const std::string& name : option.names) {
        if (name.find('_') == std::string::npos) offer(name);
      }
    }
  } else {
    for (const Usage& subcommand : command->subcommands) offer(subcommand.name);
  }
  return found;
}

}  // namespace ck_jit::tools
