#include "src/platform/sim/grid_runner.hpp"

#include <algorithm>
#include <array>
#include <boost/context/fiber.hpp>
#include <cstring>
#include <deque>
#include <memory>
#include <numeric>
#include <optional>
#include <random>
#include <vector>

#include "codegen/common/errors.hpp"
#include "codegen/common/source.hpp"
#include "src/platform/sim/guarded_memory.hpp"
#include "src/platform/sim/matrix_model.hpp"

namespace ck_jit::runtime::sim {
namespace {

using boost::context::fiber;
using device::sim::Machine;
using device::sim::MatrixCall;

// Not a power of two, which would put the top of every stack in the same few cache sets.
constexpr std::size_t kStackBytes = 128 * 1024 + 576;

// A lane's stack outlives its fiber.
struct BorrowedStack {
  unsigned char* bottom;

  boost::context::stack_context allocate() const {
    boost::context::stack_context stack;
    stack.size = kStackBytes;
    stack.sp = bottom + kStackBytes;
    return stack;
  }
  void deallocate(boost::context::stack_context& /*stack*/) const noexcept {}
};

enum class Stop { at_barrier, at_multiply, at_exchange, finished };

// On its way to LDS.
struct Copy {
  device::u8* to;
  std::array<device::u8, 16> bytes;
};

class Workgroup : Machine {
 public:
  // NOLINTNEXTLINE(bugprone-random-generator-seed): a failure must repeat
  Workgroup(const codegen::Hardware& hardware, Entry entry, std::uint32_t threads,
            const void* argument, Traffic* traffic)
      : Machine{0,           {},     traffic != nullptr, on_barrier, on_multiply,
                on_exchange, on_lds, on_trace,           on_copy,    on_wait},
        hardware_(hardware),
        wave_size_(codegen::exchanging_lanes(hardware)),
        traffic_(traffic),
        stacks_(threads * kStackBytes),
        calls_(threads),
        offered_(threads),
        touches_(threads),
        copies_(threads) {
    for (std::uint32_t lane = 0; lane < threads; ++lane) {
      lanes_.emplace_back(std::allocator_arg, BorrowedStack{stacks_.data() + lane * kStackBytes},
                          [this, entry, argument](fiber&& scheduler) {
                            scheduler_ = std::move(scheduler);
                            while (!closing_) {
                              entry(this, argument);
                              stop(Stop::finished);
                            }
                            return std::move(scheduler_);
                          });
    }
  }

  ~Workgroup() {
    // After an error the lanes are inside the kernel, and the fibers unwind them.
    closing_ = true;
    for (fiber& lane : lanes_) {
      if (!running_) lane = std::move(lane).resume();
    }
  }

  Workgroup(const Workgroup&) = delete;
  Workgroup& operator=(const Workgroup&) = delete;

  void run(std::uint32_t x, std::uint32_t y, std::uint32_t z) {
    block[0] = x, block[1] = y, block[2] = z;
    if (lds_) std::memset(lds_->data(), 0xff, lds_->size());
    std::vector<int> waves(lanes_.size() / wave_size_);
    std::iota(waves.begin(), waves.end(), 0);
    running_ = true;
    while (!waves.empty()) {
      std::shuffle(waves.begin(), waves.end(), random_);
      const auto finishes = [&](int wave) { return run_wave(wave) == Stop::finished; };
      waves.erase(std::remove_if(waves.begin(), waves.end(), finishes), waves.end());
    }
    running_ = false;
    if (misaligned_) fail(Status::device_error, "a copy to LDS read at no multiple of 4 bytes");
    if (std::any_of(copies_.begin(), copies_.end(), [](const auto& own) { return !own.empty(); }))
      fail(Status::device_error, "a kernel ended with copies to LDS on their way");
  }

 private:
  Stop run_wave(int wave) {
    const int first = wave * wave_size_, end = first + wave_size_;
    while (true) {
      std::optional<Stop> reason;
      for (int lane = first; lane < end; ++lane) {
        thread = lane;
        lanes_[lane] = std::move(lanes_[lane]).resume();
        if (reason.value_or(stop_) != stop_) {
          fail(Status::device_error, "a wave's lanes diverged at an instruction that they share");
        }
        reason = stop_;
      }
      if (traffic_ != nullptr) {
        count_traffic(hardware_.isa, &touches_[first], wave_size_, *traffic_);
        for (int lane = first; lane < end; ++lane) touches_[lane].clear();
      }
      if (stop_ == Stop::at_multiply) {
        sim::multiply(hardware_.isa, &calls_[first]);
      } else if (stop_ == Stop::at_exchange) {
        std::copy(&offered_[first], &offered_[first] + wave_size_, exchanged_.begin());
      } else {
        return stop_;
      }
    }
  }

  void stop(Stop reason) {
    stop_ = reason;
    scheduler_ = std::move(scheduler_).resume();
  }

  static Workgroup& self(Machine* machine) { return *static_cast<Workgroup*>(machine); }

  static void on_barrier(Machine* machine) { self(machine).stop(Stop::at_barrier); }

  static void on_multiply(Machine* machine, const MatrixCall* call) {
    self(machine).calls_[machine->thread] = call;
    self(machine).stop(Stop::at_multiply);
  }

  static const device::u32* on_exchange(Machine* machine, device::u32 word) {
    self(machine).offered_[machine->thread] = word;
    self(machine).stop(Stop::at_exchange);
    return self(machine).exchanged_.data();
  }

  static device::u8* on_lds(Machine* machine, device::u32 bytes) {
    std::optional<GuardedMemory>& lds = self(machine).lds_;
    if (!lds) std::memset(lds.emplace(bytes).data(), 0xff, bytes);
    return lds->data();
  }

  static void on_trace(Machine* machine, device::sim::Access access, const void* address,
                       device::u32 bytes) {
    self(machine).touches_[machine->thread].push_back(
        {access, reinterpret_cast<std::uintptr_t>(address), bytes});
  }

  // A copy spoils its place as early as the hardware may, and fills it as late.
  static void on_copy(Machine* machine, device::u8* to, const device::u8* from) {
    Copy& copy = self(machine).copies_[machine->thread].emplace_back(Copy{to, {}});
    std::memset(to, 0xff, copy.bytes.size());
    if (from == nullptr) return;
    std::memcpy(copy.bytes.data(), from, copy.bytes.size());
    self(machine).misaligned_ |= reinterpret_cast<std::uintptr_t>(from) % 4 != 0;
    if (machine->tracing)
      on_trace(machine, device::sim::Access::operand_read, from, copy.bytes.size());
  }

  static void on_wait(Machine* machine, device::u32 left) {
    for (auto& own = self(machine).copies_[machine->thread]; own.size() > left; own.pop_front()) {
      std::copy(own.front().bytes.begin(), own.front().bytes.end(), own.front().to);
    }
  }

  const codegen::Hardware& hardware_;
  int wave_size_;
  Traffic* traffic_;
  GuardedMemory stacks_;
  std::optional<GuardedMemory> lds_;
  std::vector<const MatrixCall*> calls_;
  std::vector<device::u32> offered_;
  std::array<device::u32, 64> exchanged_ =
      {};  // a copy, as a lane may offer again before the next reads
  std::vector<std::vector<Touch>> touches_;
  std::vector<std::deque<Copy>> copies_;
  fiber scheduler_;
  std::vector<fiber> lanes_;
  Stop stop_ = Stop::finished;
  bool running_ = false, closing_ = false, misaligned_ = false;
  std::minstd_rand random_;
};

}  // namespace

void run_grid(const codegen::Hardware& hardware, Entry entry, const codegen::Grid& grid,
              const void* argument, Traffic* traffic) {
  const auto [width, height, depth] = grid.blocks;
  if (width == 0 || height == 0 || depth == 0 || height > 65535 || depth > 65535 ||
      std::uint64_t{width} * grid.threads > UINT32_MAX ||
      grid.threads % codegen::exchanging_lanes(hardware) != 0) {
    fail(Status::device_error, "HIP cannot launch {} x {} x {} blocks of {} threads", width, height,
         depth, grid.threads);
  }
  Workgroup workgroup(hardware, entry, grid.threads, argument, traffic);
  // A step that shares no factor with the count visits every workgroup, out of order.
  const std::uint64_t count = std::uint64_t{width} * height * depth;
  std::uint64_t step = count / 8 * 5 + count % 8;
  while (std::gcd(step, count) != 1) --step;
  for (std::uint64_t done = 0, at = count / 2; done < count; ++done, at = (at + step) % count) {
    workgroup.run(at % width, at / width % height, at / width / height);
  }
}

}  // namespace ck_jit::runtime::sim
