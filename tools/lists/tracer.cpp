#include "tools/lists/tracer.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
#include <nlohmann/json.hpp>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <vector>

#include "codegen/common/dtype.hpp"
#include "codegen/common/errors.hpp"
#include "src/options.hpp"
#include "src/service/warm_command.hpp"
#include "tools/lists/readers.hpp"
#include "tools/lists/spelling.hpp"

namespace ck_jit::tools {
namespace {

// Python would import from the working folder, which may be the model's. Some configs would
// download another.
constexpr const char* kProgram = R"(
import sys
sys.path = [x for x in sys.path if x]
import os
os.environ["HF_HUB_OFFLINE"] = "1"
try:
    import transformers
    from ck_jit.torch._trace.folder import main
except ImportError as error:
    print(f"{error} in {sys.executable}")
    sys.exit(3)
main()
)";
constexpr int kUnequipped = 3;

/// Gives the exit status.
int run_into(std::FILE* output, std::vector<std::string> words) {
  std::vector<char*> arguments(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, fileno(output), STDOUT_FILENO);
  pid_t child = 0;
  const int cause =
      posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (cause != 0) {
    fmt::print(output, "{} cannot be run: {}\n", words[0], std::strerror(cause));
    return kUnequipped;
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}

std::vector<std::string> command_for(const std::string& folder, const Collector& collector) {
  const ModelOptions& options = collector.options().model;
  const std::string python = runtime::environment("CK_JIT_PYTHON");
  std::vector<std::string> words = {python.empty() ? "python3" : python, "-c", kProgram,
                                    fmt::format("--tp={}", options.tensor_parallel)};
  const auto add_type = [&](std::string_view option, std::string_view type) {
    if (!type.empty())
      words.push_back(
          fmt::format("--{}={}", option, codegen::name_of(type_named(option, type).dtype)));
  };
  add_type("dtype", collector.default_for("dtype"));
  add_type("autocast", options.autocast);
  if (options.training) words.emplace_back("--training");
  if (options.trusts_code) words.emplace_back("--trust-remote-code");
  words.insert(words.end(), {"--", folder});
  return words;
}

/// The first line of a trace has its linear layers, to which a checkpoint's quantisation applies.
void add_traced_layers(std::string_view line, const std::string& folder, Collector& collector) {
  const auto trace = nlohmann::json::parse(line);
  std::vector<Layer> layers;
  for (const auto& x : trace.at("layers")) {
    layers.push_back({x.at("name"), x.at("inputs"), x.at("outputs"), x.at("bias"),
                      x.at("quantisable"), x.at("inputs_first"), false, x.at("experts"), 1,
                      x.at("is_expert"), x.at("is_traced")});
  }
  const std::string path = std::filesystem::is_directory(folder) ? folder + "/config.json" : folder;
  Config config;
  if (std::filesystem::is_regular_file(path)) {
    TextSource source(path);
    config = read_config(source);
  }
  add_layers(layers, trace.at("dtype"), config, path, collector);
}

/// Gives what Python lacks, if it cannot even try.
std::string try_to_trace(const std::string& folder, Collector& collector) {
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> list(std::tmpfile(), std::fclose);
  if (!list) fail(Status::internal_error, "there is no temporary file: {}", std::strerror(errno));
  const int status = run_into(list.get(), command_for(folder, collector));
  if ((status != 0 && status != kUnequipped) || std::fseek(list.get(), 0, SEEK_SET) != 0)
    reject("{} could not be traced", folder);
  TextSource source("the trace of " + folder, list.release());
  std::string_view line;
  source.next_line(line);
  if (status == kUnequipped) {
    return fmt::format(
        "a Python with ck_jit, PyTorch and transformers, which CK_JIT_PYTHON names ({})", line);
  }
  const std::string layers(line);
  collector.begin_file(source.name());
  read_log(source, collector);
  collector.at_line(0, [&] { add_traced_layers(layers, folder, collector); });
  return {};
}

}  // namespace

void trace_model(const std::string& folder, Collector& collector) {
  if (const std::string needed = try_to_trace(folder, collector); !needed.empty())
    reject("--trace needs {}", needed);
}

void trace_instead(const std::string& config, const std::string& reason, Collector& collector) {
  if (!std::filesystem::is_regular_file(config))
    reject("{}. Run the model instead: ck-jit-warm --trace MODEL_FOLDER", reason);
  collector.remark(reason + ", so the model was traced");
  if (const std::string needed = try_to_trace(config, collector); !needed.empty()) {
    reject("{}. With {}, this runs the model instead: ck-jit-warm --trace {}", reason, needed,
           runtime::shell_word(config));
  }
}

}  // namespace ck_jit::tools
