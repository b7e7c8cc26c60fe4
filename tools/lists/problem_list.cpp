#include "tools/lists/problem_list.hpp"

#include <filesystem>
#include <set>

#include "codegen/common/errors.hpp"
#include "src/service/warm_file.hpp"
#include "tools/lists/readers.hpp"
#include "tools/lists/text.hpp"
#include "tools/lists/tracer.hpp"

namespace ck_jit::tools {
namespace {

void read_cache(const std::string& path, Collector& collector) {
  if (!std::filesystem::is_regular_file(path)) {
    reject("{}: a cache cannot be read from a pipe; name its file", path);
  }
  for (const runtime::WarmFile::Problem& stored : runtime::WarmFile(path).problems()) {
    collector.at_line(0, [&] { collector.add(codegen::split_fields(stored.text)); });
  }
}

codegen::ProblemPtr with_fnuz(const codegen::Problem& problem) {
  codegen::Fields fields = problem.fields();
  for (auto& [name, value] : fields) {
    if (value == "f8e4m3" || value == "f8e5m2") value += "fnuz";
  }
  return problem.operation().parse(fields);
}

}  // namespace

std::vector<ListedProblem> ProblemList::for_target(const codegen::Target& target) const {
  std::vector<ListedProblem> result;
  std::set<std::pair<std::string, std::string>> seen;
  for (ListedProblem listed : problems) {
    if (listed.native_fp8 && target.hardware.isa == codegen::Isa::cdna3) {
      listed.problem = with_fnuz(*listed.problem);
    }
    if (seen.emplace(to_text(*listed.problem), listed.label).second)
      result.push_back(std::move(listed));
  }
  return result;
}

Content read_source(TextSource& source, Collector& collector) {
  collector.begin_file(source.name());
  if (!is_json_document(source.head())) {
    read_log(source, collector);
  } else if (const std::optional<Config> config = read_json(source, collector)) {
    collector.at_line(0, [&] { read_model(*config, source.name(), collector); });
    return Content::model;
  }
  return Content::problems;
}

ProblemList read_problems(const std::vector<std::string>& paths, const ReadOptions& options) {
  Collector collector(options);
  const bool is_traced = !options.model.traced.empty();
  if (is_traced) {
    trace_model(options.model.traced, collector);
  } else if (paths.empty()) {
    collector.begin_file("the command line");
    collector.at_line(0, [&] { collector.add({}); });
  }

  bool read_a_model = is_traced;
  for (const std::string& path : paths) {
    // A model's folder stands for its config.
    std::error_code ignored;
    const std::string config = path + "/config.json";
    TextSource source(std::filesystem::exists(config, ignored) && !path.empty() ? config : path);
    if (starts_with(source.head(), "SQLite format 3")) {
      collector.begin_file(source.name());
      read_cache(path == "-" ? source.name() : path, collector);
    } else {
      read_a_model |= read_source(source, collector) == Content::model;
    }
  }

  ProblemList list = collector.finish();
  const ModelOptions& model = options.model;
  if (!read_a_model && (!model.tokens.empty() || model.tensor_parallel != 1 || model.training ||
                        !model.autocast.empty())) {
    reject(
        "--tokens, --tp, --training and --autocast describe a model, but no input is a "
        "config.json; in a "
        "list, write m as a range such as 1..8192");
  }
  return list;
}

std::vector<ListedProblem> in_turns(const std::vector<ListedProblem>& problems) {
  std::map<std::string, int> met;
  std::multimap<int, ListedProblem> by_turn;
  for (const ListedProblem& listed : problems) by_turn.emplace(met[listed.label]++, listed);
  std::vector<ListedProblem> ordered;
  ordered.reserve(by_turn.size());
  for (const auto& [turn, listed] : by_turn) ordered.push_back(listed);
  return ordered;
}

}  // namespace ck_jit::tools
