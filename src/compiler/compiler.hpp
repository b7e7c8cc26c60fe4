// Compiles in helper processes, so that a compiler's crash, lock or LLVM stays out of this one.
#pragma once

#include <memory>
#include <string>

#include "codegen/common/launch.hpp"
#include "codegen/common/target.hpp"
#include "src/compiler/binary.hpp"
#include "src/compiler/toolchain.hpp"
#include "src/options.hpp"

namespace ck_jit::runtime {

/// Any number of threads may call at once. Each gets a helper, which later calls reuse.
class Compiler {
 public:
  explicit Compiler(const Options& options = Options::from_environment());
  ~Compiler();
  Compiler(const Compiler&) = delete;
  Compiler& operator=(const Compiler&) = delete;

  /// Throws Status::no_compiler or unknown_target unless the target can be compiled for.
  void check(const codegen::Target& target);
  /// Throws those too, and compile_failed with the compiler's log.
  Binary compile(const codegen::Target& target, const codegen::Source& source);
  /// Of an AMD code object. Empty for other targets.
  std::string disassemble(const codegen::Target& target, const Binary& binary);

  /// The installed compiler of this kind. Starts no process.
  const Installation& installation(codegen::Toolchain toolchain);

  /// Makes the calls in progress, and all later ones, fail at once.
  void cancel();
  bool cancelled() const;

 private:
  struct State;
  std::shared_ptr<State> state_;  // shared with the thread that stops idle helpers
};

}  // namespace ck_jit::runtime
