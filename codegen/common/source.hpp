// Joins templates and generated text into a kernel's source, which includes no file.
#pragma once

#include <initializer_list>
#include <set>
#include <string>
#include <string_view>

#include "codegen/common/launch.hpp"
#include "codegen/common/target.hpp"

namespace ck_jit::codegen {

/// The kernels' kWaveSize. An unknown processor's is 32, which is a wave or half of one.
constexpr int exchanging_lanes(const Hardware& hardware) {
  return hardware.isa == Isa::portable ? 32 : hardware.wave_size;
}

/// What a kernel runs before it touches memory, where grids start early.
inline constexpr std::string_view kFollowPreviousGrid =
    "  await_previous_grid();\n  admit_next_grid();\n";

/// Each part begins with a #line, so that a compiler's messages name the template and its line.
/// Generated parts are called "generated", and count the lines of the whole text.
class SourceWriter {
 public:
  /// Starts with the title as a comment, the target's primitives, and the options that every
  /// kernel needs.
  SourceWriter(const Target& target, std::string_view title);

  /// Adds a file under templates/, such as "tile/reduce.hpp", after all that it includes. Each file
  /// is added once, so an #include must not stand under an #if.
  ///
  /// With a `space` such as "hopper::first", the files of that one's folder are added once more,
  /// and their namespace `hopper` becomes it.
  void include(std::string_view name, std::string_view space = {});
  /// Adds generated text, inside the namespace ck_jit::device.
  void declare(std::string_view declarations);
  /// Adds a kernel that calls `function` with its one argument. Both names are looked up in
  /// ck_jit::device. The compiler leaves registers for `waves_per_simd` waves. Where grids start
  /// early, the kernel begins with kFollowPreviousGrid, unless the function `awaits` by itself.
  void add_entry(const std::string& name, int threads, int waves_per_simd,
                 std::string_view argument_type, std::string_view function, bool awaits = false);
  /// Lists a kernel that a template defines. Where grids start early, it must await the one before.
  void list_entry(const std::string& name) { source_.entries.push_back(name); }
  /// Adds an operation's own options for the target's compiler.
  void add_options(std::initializer_list<const char*> options);

  Source finish() { return std::move(source_); }

 private:
  void write(std::string_view generated);

  bool starts_early_;
  Source source_;
  std::set<std::string, std::less<>> included_;
};

}  // namespace ck_jit::codegen
