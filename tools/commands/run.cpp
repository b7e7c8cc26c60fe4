// Becomes a program whose BLAS calls and PyTorch operators run on ck_jit.
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "codegen/common/errors.hpp"
#include "src/options.hpp"
#include "src/system/own_files.hpp"
#include "tools/cli/report.hpp"
#include "tools/commands/commands.hpp"

namespace ck_jit::tools {
namespace {

namespace fs = std::filesystem;

// As a shell has them.
constexpr int kCannotExecute = 126, kNotFound = 127;

// After what the user has there, which may need to come first.
void append_to(const char* variable, const std::string& entry) {
  if (entry.find(':') != std::string::npos)
    reject("{} has a colon in it, so {} cannot name it; move ck_jit", entry, variable);
  const std::string before = runtime::environment(variable);
  setenv(variable, (before.empty() ? entry : before + ":" + entry).c_str(), 1);
}

void preload_blas() {
  const fs::path library = runtime::blas_library();
  if (!fs::exists(library))
    fail(Status::internal_error, "{} is missing; install ck_jit's runtime too", library.string());
  // LD_PRELOAD is also split at spaces.
  const bool has_space = library.string().find(' ') != std::string::npos;
  if (has_space) append_to("LD_LIBRARY_PATH", library.parent_path());
  append_to("LD_PRELOAD", has_space ? library.filename() : library);
}

class RunCommand {
 public:
  RunCommand(Command& command, char** program) : program_(program) {
    command
        .option("--record", record_, "Add the problems that it runs to this list, for ck-jit-warm")
        .not_empty()
        .shown_as("FILE");
    command.flag("--summary", summary_, "Print at exit what was served, and what was passed on");
    command.option("--only", only_, "Serve only the BLAS libraries, or only PyTorch's operators")
        .one_of({"blas", "torch"});
    command.option("PROGRAM", misplaced_, "After --, the program and its arguments");
  }

  int run() const {
    if (!misplaced_.empty() || program_ == nullptr || *program_ == nullptr)
      reject("name the program after --, as in: ck-jit run -- python train.py");
    if (only_ != "torch") preload_blas();
    if (only_ != "blas") {
      append_to("PYTHONPATH", runtime::data_folder() + "/autoload");
      setenv("CK_JIT_TORCH", "1", 1);
    }
    // The program may change its folder.
    if (!record_.empty()) setenv("CK_JIT_RECORD", fs::absolute(record_).c_str(), 1);
    if (summary_) setenv("CK_JIT_SUMMARY", "1", 1);
    execvp(*program_, program_);
    const int cause = errno;
    note("ck-jit: {} cannot be run: {}", *program_, std::strerror(cause));
    return cause == ENOENT ? kNotFound : kCannotExecute;
  }

 private:
  char** program_;
  std::string record_, only_;
  std::vector<std::string> misplaced_;
  bool summary_ = false;
};

}  // namespace

char** take_program(int& argc, char** argv) {
  if (argc < 2 || std::strcmp(argv[1], "run") != 0) return nullptr;
  char** const end = argv + argc;
  char** const dashes = std::find_if(argv, end, [](char* x) { return std::strcmp(x, "--") == 0; });
  argc = static_cast<int>(dashes - argv);
  return dashes == end ? nullptr : dashes + 1;
}

void add_run(Command& program, char** to_run) {
  Command& command = program.subcommand(
      "run", "Run an unchanged program, with its BLAS calls and PyTorch's operators on ck_jit");
  auto& runner = command.make<RunCommand>(command, to_run);
  command.on_run([&runner] { return runner.run(); });
}

}  // namespace ck_jit::tools
