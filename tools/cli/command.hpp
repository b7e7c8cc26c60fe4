// Declares a program's command line. CLI11 parses it, and is slow to compile, so only command.cpp
// includes it.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "tools/cli/usage.hpp"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
class Option;
}  // namespace CLI

namespace ck_jit::tools {

/// The exit statuses of every program.
inline constexpr int kSuccess = 0, kFailure = 1, kBadUsage = 2;

/// An option or a positional argument, for further settings.
class Argument {
 public:
  Argument(CLI::Option* option, std::vector<std::string>& suggestions)
      : option_(option), suggestions_(&suggestions) {}

  Argument required() const;
  /// An empty value comes from an unset variable, and must not stand for the default.
  Argument not_empty() const;
  Argument within(double low, double high) const;
  Argument one_of(const std::vector<std::string>& choices) const;
  /// Values for the shell to complete, though it takes others too.
  Argument suggests(std::vector<std::string> values) const;
  Argument excludes(Argument other) const;
  /// In the help: what stands for the value ("FILE"), and the heading that it comes under.
  Argument shown_as(const std::string& placeholder) const;
  Argument under(const std::string& heading) const;

 private:
  CLI::Option* option_;
  std::vector<std::string>* suggestions_;
};

/// A program or one of its subcommands.
class Command {
 public:
  explicit Command(CLI::App& app) : app_(app) {}

  /// A command with subcommands needs one of them.
  Command& subcommand(const std::string& name, const std::string& help);

  /// `names` is like "-o,--output", or "FILE" for a positional argument. T is std::string, int,
  /// std::int64_t, double or std::vector<std::string>. A repeated option fills a vector, and so do
  /// commas in its value. What `value` holds now is the default.
  template <class T>
  Argument option(const std::string& names, T& value, const std::string& help);
  Argument flag(const std::string& names, bool& value, const std::string& help);

  /// Makes an object that lives as long as the command: the home of its options' values.
  template <class T, class... Args>
  T& make(Args&&... args) {
    auto object = std::make_shared<T>(std::forward<Args>(args)...);
    owned_.push_back(object);
    return *object;
  }

  /// `action` gives the exit status. An Error that it throws is printed, and gives kBadUsage for
  /// bad input or an unknown target, else kFailure.
  void on_run(std::function<int()> action) { action_ = std::move(action); }

  /// Runs the action of the subcommand that was named, or else its own.
  int run() const;

  Usage usage() const;

 private:
  CLI::App& app_;
  std::vector<std::shared_ptr<void>> owned_;
  std::vector<const Command*> subcommands_;
  std::map<const CLI::Option*, std::vector<std::string>> suggestions_;
  std::function<int()> action_;
};

/// The whole of main(). As the first argument, --manual prints the manual page, and --complete
/// the completions of the words after it.
int run_program(const std::string& name, const std::string& help, int argc, char** argv,
                const std::function<void(Command&)>& declare);

}  // namespace ck_jit::tools
