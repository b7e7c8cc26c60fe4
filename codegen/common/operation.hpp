// What an operation gives the runtime and the tools. All of it is pure: no file, device or clock.
// Members marked * run on every call, and allocate nothing unless they fail. Those with a body
// suit an operation whose sizes are all compiled in, and that has one kernel and no workspace.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "codegen/common/fields.hpp"
#include "codegen/common/launch.hpp"
#include "codegen/common/target.hpp"

namespace ck_jit::codegen {

class Problem;
class Family;
class Kernel;
struct Vocabulary;
using ProblemPtr = std::shared_ptr<const Problem>;
using FamilyPtr = std::shared_ptr<const Family>;
using KernelPtr = std::shared_ptr<const Kernel>;
using Kernels = std::vector<KernelPtr>;

/// A member of an operation's launch struct, which callers may also set by name.
struct Argument {
  enum Kind { pointer, integer, real };  // void*, int64_t, double

  std::string_view name;
  Kind kind;
  std::size_t offset;
};

/// The C struct that holds one launch's pointers and sizes. Each has the four members whose offsets
/// are given here.
struct LaunchStruct {
  static constexpr std::size_t kMostBytes = 1024;

  template <class Struct>
  static LaunchStruct of(const Struct& defaults, std::vector<Argument> arguments) {
    static_assert(sizeof(Struct) <= kMostBytes);
    return {std::string(reinterpret_cast<const char*>(&defaults), sizeof defaults),
            std::move(arguments),
            offsetof(Struct, workspace),
            offsetof(Struct, workspace_size),
            offsetof(Struct, operands),
            offsetof(Struct, operand_count)};
  }

  std::string defaults;  // its bytes
  std::vector<Argument> arguments;
  std::size_t workspace, workspace_size, operands, operand_count;
};

struct Operation {
  std::string_view name;    // the value of the field `op`
  std::string_view digest;  // generator_digest() of its folder
  std::vector<FieldInfo> fields;
  LaunchStruct launch_struct;
  /// Checks the fields, among which `op` is not.
  ProblemPtr (*parse)(const Fields& fields);
  bool is_default = false;                 // of the field `op`, which is then not written
  const Vocabulary* vocabulary = nullptr;  // of its expression, if it takes one
};

/// One launch, checked and bound to a family.
class Call {
 public:
  int bucket = 0;
  Card card;
  /// bind() puts the caller's here. At launch() it holds workspace_bytes(), or is null if optional.
  void* workspace = nullptr;
  std::size_t workspace_size = 0;

  /// The operation's own part, such as its kernels' argument. bind() makes it, uninitialised.
  template <class Params>
  Params& make() {
    static_assert(sizeof(Params) <= sizeof storage_ && std::is_trivially_copyable_v<Params>);
    return *new (storage_.data()) Params;
  }
  template <class Params>
  Params& params() {
    return *std::launder(reinterpret_cast<Params*>(storage_.data()));
  }
  template <class Params>
  const Params& params() const {
    return *std::launder(reinterpret_cast<const Params*>(storage_.data()));
  }

 private:
  alignas(16) std::array<std::byte, 1536> storage_;
};

struct Work {
  double flop = 0;
  double bytes = 0;  // of reading each input and writing each output once
};

/// What is computed, and at which sizes. `args` is always the operation's launch struct.
class Problem {
 public:
  virtual ~Problem() = default;

  virtual const Operation& operation() const = 0;  // *
  /// Equal for the problems that one family contains. *
  virtual std::uint64_t family_hash() const = 0;
  /// Differs, but for chance, between launches of one family whose as_launched() need different
  /// kernels. *
  virtual std::uint64_t launch_hash(const void* /*args*/) const { return 0; }

  // A caller's problem may be yet unchecked. The rest check it.

  /// Those that differ from their defaults, less `op`. Operation::parse gives the problem back.
  virtual Fields fields() const = 0;
  virtual FamilyPtr family(const Target& target, Card card) const = 0;
  /// At its usual sizes.
  virtual Work work() const = 0;
  /// One that owns all it refers to, and belongs to the same family.
  virtual ProblemPtr clone() const = 0;
  /// With a bound launch's own sizes and strides as the usual ones.
  virtual ProblemPtr as_launched(const void* /*args*/) const { return clone(); }
  /// With the end of each range, where it has one, as the usual size.
  virtual ProblemPtr at_largest() const { return clone(); }
  /// One that takes the same launches and has no size compiled in, so that many share its family.
  /// Null if there is no generic kernel for it.
  virtual ProblemPtr with_dynamic_sizes() const { return nullptr; }
  /// Equal, on every target, for problems that need the same kernels.
  virtual std::string kernel_set() const;
};

/// The problems that share kernels, on one card. They differ only in what a launch may change.
/// The sizes are cut into buckets, and each bucket has a few kernels.
class Family {
 public:
  virtual ~Family() = default;

  /// Takes any problem of its operation. May be false for another spelling of the same one. *
  virtual bool contains(const Problem& problem) const = 0;
  /// Checks a launch of a contained problem, and fills all of `call`. False if it has no work. *
  virtual bool bind(const Problem& problem, const void* args, Call& call) const = 0;
  /// Refuses a call whose outputs share memory with other operands. *
  virtual void check_overlap(const Call& call) const = 0;
  /// The one of buckets() that serves a call whose size no range foresaw. *
  virtual int planned_bucket(const Problem& /*problem*/, const Call& call) const {
    return call.bucket;
  }
  /// Whether the generic kernel runs the call faster than a kernel that accepts it. *
  virtual bool prefers_generic(const Kernel& /*kernel*/, const Call& /*call*/) const {
    return false;
  }

  virtual int bucket_count() const { return 1; }
  /// Those of a contained problem's ranges, or of its usual sizes where it has none.
  virtual std::vector<int> buckets(const Problem& /*problem*/) const { return {0}; }
  /// Spells the family and the bucket: what a tuning result is stored under.
  virtual std::string bucket_name(int bucket) const = 0;
  /// A contained problem whose usual sizes are those at which the bucket is best tuned.
  virtual ProblemPtr sample(const Problem& problem, int /*bucket*/) const {
    return problem.clone();
  }
  /// At least workspace_bytes() of the problem's packed, aligned calls within the bucket.
  virtual std::size_t workspace_bound(const Problem& /*problem*/, int /*bucket*/,
                                      const Kernel& /*kernel*/) const {
    return 0;
  }

  /// On this card. A launch runs the fastest of those that accept it, or else generic().
  virtual Kernels kernels(int bucket) const = 0;
  /// What a tuned kernel does to those. It replaces all where they differ only in speed.
  enum class Tuned { replaces_first, replaces_all, joins };
  virtual Tuned tuned_kernel() const { return Tuned::replaces_first; }
  /// Whether a call that must compile one of those compiles them all, so that no later size waits.
  virtual bool loads_buckets_whole() const { return false; }
  /// False for one of those that a plan does without, as the problem's own sizes never get it.
  virtual bool is_planned(const Problem& /*problem*/, const Kernel& /*kernel*/) const {
    return true;
  }
  /// What tuning may put in the place of the first of kernels(): that one, then the likeliest.
  virtual Kernels candidates(int bucket) const { return kernels(bucket); }
  /// Takes every call, with no workspace. Null if kernels() always has one that accepts a call. If
  /// that one needs its workspace, the call fails where there is no memory for it.
  virtual KernelPtr generic() const { return nullptr; }
  /// All of kernels() for the problem's buckets, each once, on any card of the target. The leading
  /// card's come first. This is what is pre-warmed, with generic().
  virtual Kernels for_every_card(const Problem& problem) const { return for_this_card(problem); }
  /// Those that a plan has on this card, which is all where kernels do not depend on the card.
  Kernels for_this_card(const Problem& problem) const;
};

/// A figure that `ck-jit inspect` shows.
struct Figure {
  std::string name;
  std::variant<std::int64_t, double, std::string> value;
};

/// One code object. It may hold several entries, and launch several grids.
class Kernel {
 public:
  virtual ~Kernel() = default;

  virtual const Operation& operation() const = 0;
  virtual const Target& target() const = 0;
  /// Spells all that the source depends on. With the target, it is the key in the cache.
  virtual std::string name() const = 0;
  /// Tells it from the other candidates of its bucket, in every release: its tile, say.
  virtual std::string variant() const { return "plain"; }
  virtual Source source() const = 0;
  /// How a launch of the problem's usual sizes is spread over the card.
  virtual std::vector<Figure> figures(const Problem& /*problem*/, Card /*card*/) const {
    return {};
  }

  virtual bool accepts(const Call& /*call*/) const { return true; }  // *
  /// The cost model's estimate. *
  virtual double seconds(const Call& /*call*/) const { return 0; }
  virtual std::size_t workspace_bytes(const Call& /*call*/) const { return 0; }  // *
  /// Whether launch() also does without that workspace, more slowly. *
  virtual bool workspace_is_optional(const Call& /*call*/) const { return false; }
  virtual void launch(Call& call, Launcher& launcher) const = 0;  // *
};

/// With `op`, unless that is the default.
Fields to_fields(const Problem& problem);
std::string to_text(const Problem& problem);

/// Every kernel that any launch of the problem can ask for on any card, the generic one last.
Kernels list_kernels(const Target& target, const Problem& problem);

}  // namespace ck_jit::codegen
