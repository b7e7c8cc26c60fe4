#include "tools/cli/targets.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "codegen/common/errors.hpp"
#include "src/compiler/compiler.hpp"
#include "tools/cli/problem_options.hpp"
#include "tools/lists/text.hpp"

namespace ck_jit::tools {
namespace {

using codegen::Target;

struct Named {
  Target target;
  std::string family;  // empty if it was named itself
};

/// The pattern that a family's members match, or nothing. A kernel is written for one processor,
/// so LLVM's generic targets are families too.
std::string pattern_of(const std::string& name) {
  static const std::map<std::string, std::string> patterns = {{"all", "*"},
                                                              {"gfx9-generic", "gfx90[02469c]"},
                                                              {"gfx9-4-generic", "gfx9[45]?"},
                                                              {"gfx10-1-generic", "gfx101?"},
                                                              {"gfx10-3-generic", "gfx103?"},
                                                              {"gfx11-generic", "gfx11[05]?"},
                                                              {"gfx12-generic", "gfx120?"}};
  if (const auto found = patterns.find(name); found != patterns.end()) return found->second;
  // AMD's builds are named as in gfx94X-dcgpu and gfx110X-all.
  const std::string stem = name.substr(0, name.find('-'));
  const bool is_family = starts_with(stem, "gfx") && stem.size() >= 6 &&
                         stem.find_first_not_of("0123456789", 3) == stem.size() - 1 &&
                         stem.back() == 'x';
  return is_family ? stem.substr(0, stem.size() - 1) + "?" : "";
}

Target native_target(const char* why) {
  try {
    return current_target(runtime::Options::from_environment()).bare();
  } catch (const Error& error) {
    if (error.status() != Status::no_device) throw;
    reject("{} and no GPU was found; name a target, as in --arch gfx942\n{}", why, error.what());
  }
}

std::vector<Named> members_of(const std::string& name) {
  if (name == "native") return {{native_target("--arch is native"), ""}};
  const std::size_t modes = std::min(name.find(':'), name.size());
  const std::string pattern = pattern_of(name.substr(0, modes));
  std::vector<Named> members;
  for (const std::string_view known : codegen::known_amd_processors()) {
    const std::string processor(known);
    if (fnmatch(pattern.c_str(), processor.c_str(), 0) != 0) continue;
    members.push_back({codegen::parse_target(processor + name.substr(modes)), name});
  }
  if (members.empty()) members.push_back({codegen::parse_target(name), ""});
  return members;
}

std::vector<Named> expand(const std::vector<std::string>& words) {
  std::vector<Named> all;
  for (std::string word : words) {
    std::replace(word.begin(), word.end(), ';', ' ');
    std::istringstream names(lower_case(word));
    for (std::string name; names >> name;) {
      for (Named& member : members_of(name)) {
        const auto earlier = std::find_if(all.begin(), all.end(), [&](const Named& x) {
          return x.target.id() == member.target.id();
        });
        if (earlier == all.end()) {
          all.push_back(std::move(member));
        } else if (member.family.empty()) {
          earlier->family.clear();
        }
      }
    }
  }
  // As from an unset variable. To take it for this GPU, or for every entry, would be a guess.
  if (all.empty() && !words.empty()) reject("--arch is empty; name a target, as in --arch gfx942");
  return all;
}

bool is_unknown_to(runtime::Compiler& compiler, const Target& target) {
  if (compiler.installation(target.toolchain()).files.empty()) return false;
  try {
    compiler.check(target);
    return false;
  } catch (const Error& error) {
    if (error.status() != Status::unknown_target) throw;
    return true;
  }
}

}  // namespace

std::vector<Target> named_targets(const std::vector<std::string>& words) {
  std::vector<Target> targets;
  for (Named& named : expand(words)) targets.push_back(std::move(named.target));
  return targets;
}

std::vector<Target> targets_or_current(const std::vector<std::string>& words) {
  if (words.empty()) return {native_target("no --arch was given")};
  runtime::Compiler compiler;
  std::vector<Target> targets;
  for (Named& named : expand(words)) {
    if (!named.family.empty() && is_unknown_to(compiler, named.target)) {
      note("{}: left out {}, which the installed compiler does not know", named.family,
           named.target.id());
    } else {
      targets.push_back(std::move(named.target));
    }
  }
  if (targets.empty())
    fail(Status::unknown_target, "the installed compiler knows none of the targets");
  return targets;
}

std::vector<std::string> suggested_targets() {
  std::vector<std::string> names = {"native", "all"};
  for (const std::string_view name : codegen::known_amd_processors()) names.emplace_back(name);
  return names;
}

}  // namespace ck_jit::tools
