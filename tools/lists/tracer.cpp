#include "tools/lists/tracer.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <vector>

#include "codegen/common/dtype.hpp"
#include "codegen/common/errors.hpp"
#include "src/options.hpp"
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
    sys.exit(f"{error}; --trace needs ck_jit, PyTorch and transformers in {sys.executable}")
main()
)";

/// False if it failed, and said why itself.
bool run_into(std::FILE* output, std::vector<std::string> words) {
  std::vector<char*> arguments(words.size() + 1);
  for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, fileno(output), STDOUT_FILENO);
  pid_t child = 0;
  const int cause =
      posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (cause != 0)
    reject("{} cannot be run: {}. CK_JIT_PYTHON names another", words[0], std::strerror(cause));
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

}  // namespace

void trace_model(const std::string& folder, Collector& collector) {
  const ModelOptions& options = collector.options().model;
  if (options.tensor_parallel != 1) reject("--trace does not split layers; leave it out for --tp");
  const std::string python = runtime::environment("CK_JIT_PYTHON");
  std::vector<std::string> words = {python.empty() ? "python3" : python, "-c", kProgram};
  if (const std::string_view dtype = collector.default_for("dtype"); !dtype.empty())
    words.push_back("--dtype=" + std::string(codegen::name_of(type_named("dtype", dtype).dtype)));
  if (options.training) words.emplace_back("--training");
  words.insert(words.end(), {"--", folder});

  std::unique_ptr<std::FILE, int (*)(std::FILE*)> list(std::tmpfile(), std::fclose);
  if (!list) fail(Status::internal_error, "there is no temporary file: {}", std::strerror(errno));
  if (!run_into(list.get(), std::move(words)) || std::fseek(list.get(), 0, SEEK_SET) != 0)
    reject("{} could not be traced", folder);
  TextSource source("the trace of " + folder, list.release());
  read_source(source, collector);
}

}  // namespace ck_jit::tools
