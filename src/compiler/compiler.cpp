#include "src/compiler/compiler.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <list>
#include <optional>

#include "cache/database.hpp"
#include "codegen/common/errors.hpp"
#include "src/compiler/helper_process.hpp"
#include "src/compiler/scratch_folder.hpp"
#include "src/system/paths.hpp"

namespace ck_jit::runtime {
namespace {

using codegen::Toolchain;
using protocol::Message;

constexpr std::chrono::seconds kIdleLife{10};  // an idle helper holds over 100 MB
constexpr int kRequestsPerHelper = 200;        // bounds what a compiler leaks
constexpr std::array<const char*, 3> kToolchainNames = {"hiprtc", "nvrtc", "clang"};

struct IdleHelper {
  std::unique_ptr<HelperProcess> process;
  std::string kind;  // its toolchain, and the flags that its environment adds
  Clock::time_point expiry;
};

Resources resources_of(const std::string& entry, const Message& reply) {
  for (std::size_t i = 2; i + 1 < reply.size(); i += 2) {
    if (reply[i] != entry || reply[i + 1].size() != sizeof(Resources)) continue;
    Resources resources;
    std::memcpy(static_cast<void*>(&resources), reply[i + 1].data(), sizeof resources);
    return resources;
  }
  fail(Status::compile_failed, "the compiler's output lacks the kernel {}", entry);
}

}  // namespace

struct Compiler::State : std::enable_shared_from_this<State> {
  explicit State(Options chosen) : options(std::move(chosen)) {}

  const Installation& installation(Toolchain toolchain) {
    std::optional<Installation>& known = installations.at(static_cast<int>(toolchain));
    if (const StateLock lock; known) return *known;
    // The search walks the loaded libraries, under a lock of libc that a forked child would
    // inherit.
    const cache::ConnectionLock fork_waits;
    Installation found = find_installation(toolchain, options.rocm_path);
    const StateLock lock;
    if (!known) known = std::move(found);
    return *known;
  }

  /// Goes on to the next temporary folder whenever one proves too full.
  Message ask(const codegen::Target& target, const Message& request) {
    const Toolchain toolchain = target.toolchain();
    const std::string kind =
        kToolchainNames.at(static_cast<int>(toolchain)) + hidden_flags(toolchain);
    UnusableFolders unusable;
    std::string last_failure;
    while (std::unique_ptr<HelperProcess> helper = take_helper(toolchain, kind, unusable)) {
      Message reply = answer_of(*helper, request);
      const auto status = static_cast<Status>(std::strtol(reply[0].c_str(), nullptr, 10));
      if (status == Status::compile_failed && !cancelled && !must_finish()) {
        if (std::string why = want_of_room(helper->scratch(), reply.back()); !why.empty()) {
          unusable[folder_of(helper->scratch())] = std::move(why);
          last_failure = reply.back();
          continue;
        }
      }
      if (helper->requests() < kRequestsPerHelper && helper->is_running())
        keep_helper(std::move(helper), kind);
      if (status != Status::success) throw Error(status, reply.back());
      return reply;
    }
    if (last_failure.empty()) throw Error(Status::no_compiler, advice_on(unusable));
    fail(Status::compile_failed, "{}.\nThe last try ended so: {}", advice_on(unusable),
         last_failure);
  }

  /// Stops a helper that gives no reply, and gives the reason as if it were one.
  Message answer_of(HelperProcess& helper, const Message& request) const {
    try {
      return helper.ask(request, Seconds(options.compile_timeout), cancelled);
    } catch (const Error& error) {
      helper.stop();
      return {std::to_string(static_cast<int>(error.status())), error.what()};
    }
  }

  /// Null once no temporary folder is left.
  std::unique_ptr<HelperProcess> take_helper(Toolchain toolchain, const std::string& kind,
                                             UnusableFolders& unusable) {
    for (;;) {
      std::list<IdleHelper> taken;
      {
        const StateLock lock;
        const auto found = std::find_if(idle.begin(), idle.end(), [&](const IdleHelper& helper) {
          return helper.kind == kind && unusable.count(folder_of(helper.process->scratch())) == 0;
        });
        if (found == idle.end()) break;
        taken.splice(taken.end(), idle, found);
      }
      if (taken.front().process->is_running()) return std::move(taken.front().process);
    }
    const Installation& compiler = installation(toolchain);
    if (compiler.files.empty()) throw Error(Status::no_compiler, compiler.advice);
    std::vector<std::string> arguments = compiler.files;
    arguments.insert(arguments.begin(), kToolchainNames.at(static_cast<int>(toolchain)));
    const std::string program = find_helper(options.helper);
    std::string scratch = make_scratch_folder(unusable);
    if (scratch.empty()) return nullptr;
    return std::make_unique<HelperProcess>(program, arguments, std::move(scratch));
  }

  void keep_helper(std::unique_ptr<HelperProcess>&& helper, const std::string& kind) {
    const StateLock lock;
    if (cancelled) return;
    if (watched_in != process_generation()) {
      if (!start_background_thread(lock, [self = shared_from_this()] { self->expire_helpers(); }))
        return;
      watched_in = process_generation();
    }
    idle.push_front({std::move(helper), kind, Clock::now() + kIdleLife});
  }

  /// Runs while there are idle helpers.
  void expire_helpers() {
    for (;;) {
      std::list<IdleHelper> expired;
      StateLock lock;
      if (idle.empty()) {
        watched_in = 0;
        return;
      }
      if (must_finish() || Clock::now() >= idle.back().expiry) {
        expired.splice(expired.end(), idle, std::prev(idle.end()));
      } else {
        lock.wait_until(idle.back().expiry);
      }
    }
  }

  const Options options;
  std::atomic<bool> cancelled{false};
  // Under the StateLock:
  std::array<std::optional<Installation>, kToolchainNames.size()> installations;
  std::list<IdleHelper> idle;  // the latest used first
  unsigned watched_in = 0;     // the process generation that runs expire_helpers()
};

Compiler::Compiler(const Options& options) : state_(std::make_shared<State>(options)) {}

Compiler::~Compiler() { cancel(); }

void Compiler::cancel() {
  std::list<IdleHelper> stopped;
  const StateLock lock;
  state_->cancelled = true;
  stopped.swap(state_->idle);
  StateLock::notify_all();
}

bool Compiler::cancelled() const { return state_->cancelled || must_finish(); }

const Installation& Compiler::installation(Toolchain toolchain) {
  return state_->installation(toolchain);
}

void Compiler::check(const codegen::Target& target) { state_->ask(target, {"check", target.id()}); }

Binary Compiler::compile(const codegen::Target& target, const codegen::Source& source) {
  Message request = {"compile", target.id(), source.text};
  for (const auto& flags : {target_flags(target), source.options}) {
    request.insert(request.end(), flags.begin(), flags.end());
  }
  Message reply = state_->ask(target, request);
  if (reply.size() < 2 || reply[1].empty())
    fail(Status::compile_failed, "the compiler gave no code");

  Binary binary{std::move(reply[1]), source.entries, {}, {}};
  const bool has_registers =
      !target.simulated && target.processor.rfind("compute_", 0) != 0;  // PTX
  for (const std::string& entry : source.entries) {
    binary.resources.push_back(has_registers ? resources_of(entry, reply) : Resources());
  }
  return binary;
}

std::string Compiler::disassemble(const codegen::Target& target, const Binary& binary) {
  if (target.toolchain() != Toolchain::hiprtc) return {};
  return state_->ask(target, {"disassemble", target.id(), binary.code}).back();
}

}  // namespace ck_jit::runtime
