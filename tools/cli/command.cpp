#include "tools/cli/command.hpp"

#include <ck_jit/ck_jit.h>
#include <ck_jit/types.hpp>

#include <CLI/CLI.hpp>

#include <cstdint>
#include <cstdio>
#include <type_traits>

#include "tools/cli/report.hpp"

namespace ck_jit::tools {

Argument Argument::required() const {
  option_->required();
  return *this;
}

Argument Argument::not_empty() const {
  option_->check([](const std::string& value) { return value.empty() ? "it is empty" : ""; });
  return *this;
}

Argument Argument::within(double low, double high) const {
  const auto check = [=](const std::string& text) -> std::string {
    double value = 0;
    if (CLI::detail::lexical_cast(text, value) && value >= low && value <= high) return {};
    return fmt::format("'{}' is not a number from {} to {}", text, low, high);
  };
  option_->check(check);
  return *this;
}

Argument Argument::one_of(const std::vector<std::string>& choices) const {
  option_->check(CLI::IsMember(choices));
  return suggests(choices);
}

Argument Argument::suggests(std::vector<std::string> values) const {
  *suggestions_ = std::move(values);
  return *this;
}

Argument Argument::excludes(Argument other) const {
  option_->excludes(other.option_);
  return *this;
}

Argument Argument::shown_as(const std::string& placeholder) const {
  option_->type_name(placeholder);
  return *this;
}

Argument Argument::under(const std::string& heading) const {
  option_->group(heading);
  return *this;
}

Command& Command::subcommand(const std::string& name, const std::string& help) {
  app_.require_subcommand(0, 1);
  auto& command = make<Command>(*app_.add_subcommand(name, help));
  subcommands_.push_back(&command);
  return command;
}

template <class T>
Argument Command::option(const std::string& names, T& value, const std::string& help) {
  CLI::Option* option = app_.add_option(names, value, help);
  if constexpr (std::is_same_v<T, std::vector<std::string>>) {
    // Otherwise "--arch gfx942 list.csv" would take the list for a target.
    if (option->nonpositional()) option->delimiter(',')->allow_extra_args(false);
  } else if (value != T()) {
    option->capture_default_str();
  }
  return {option, suggestions_[option]};
}

template Argument Command::option(const std::string&, std::string&, const std::string&);
template Argument Command::option(const std::string&, int&, const std::string&);
template Argument Command::option(const std::string&, std::int64_t&, const std::string&);
template Argument Command::option(const std::string&, double&, const std::string&);
template Argument Command::option(const std::string&, std::vector<std::string>&,
                                  const std::string&);

Argument Command::flag(const std::string& names, bool& value, const std::string& help) {
  CLI::Option* option = app_.add_flag(names, value, help);
  return {option, suggestions_[option]};
}

int Command::run() const {
  for (const Command* command : subcommands_) {
    if (command->app_.parsed()) return command->run();
  }
  if (action_) return action_();
  std::fputs(app_.help().c_str(), stderr);
  return kBadUsage;
}

Usage Command::usage() const {
  Usage usage = {app_.get_name(), app_.get_description(), {}, {}};
  for (const CLI::Option* option : std::as_const(app_).get_options()) {
    Usage::Option& entry = usage.options.emplace_back();
    for (const std::string& name : option->get_snames()) entry.names.push_back("-" + name);
    for (const std::string& name : option->get_lnames()) entry.names.push_back("--" + name);
    if (option->get_items_expected_max() > 0)
      entry.placeholder = entry.names.empty() ? option->get_name() : option->get_type_name();
    entry.help = option->get_description();
    if (option->get_group() != "Options") entry.heading = option->get_group();
    if (suggestions_.count(option) != 0) entry.suggestions = suggestions_.at(option);
  }
  for (const Command* command : subcommands_) usage.subcommands.push_back(command->usage());
  return usage;
}

int run_program(const std::string& name, const std::string& help, int argc, char** argv,
                const std::function<void(Command&)>& declare) {
  CLI::App app(help, name);
  app.set_version_flag("--version", name + " " + ck_jit_version());
  app.get_formatter()->column_width(28);
  Command program(app);
  try {
    declare(program);
    int status = kSuccess;
    if (const std::string first = argc > 1 ? argv[1] : ""; first == "--manual") {
      fmt::print("{}", manual_page(program.usage()));
    } else if (first == "--complete") {
      for (const std::string& word : completions(program.usage(), {argv + 2, argv + argc}))
        fmt::print("{}\n", word);
    } else {
      app.parse(argc, argv);
      status = program.run();
    }
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return status;
    note("{}: the output could not be written", name);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kSuccess : kBadUsage;
  } catch (const Error& error) {
    note("{}: {}", name, error.what());
    const Status status = error.status();
    if (status == Status::invalid_argument || status == Status::unknown_target) return kBadUsage;
  } catch (const std::exception& error) {
    note("{}: {}", name, error.what());
  }
  return kFailure;
}

}  // namespace ck_jit::tools
