// Workspaces, and the scratch memory that stands in for them, against the mock HIP.
#include "src/platform/hip/scratch.hpp"

#include <set>
#include <thread>

#include "tests/runtime/fixture.hpp"

namespace ck_jit::runtime {
namespace {

using mock_hip::controls;
using mock_hip::take_launches;
using rig::split_problem;

void* stream_numbered(std::uintptr_t number) { return reinterpret_cast<void*>(number); }

class Scratch : public OnMockHip {
 protected:
  codegen::GemmParams launched(void* stream, const GemmArgs& args = unread_operands()) {
    planned().run(args, stream);
    return params_of(take_launches().at(0));
  }

  std::uint64_t captured(void* stream) {
    void* graph = nullptr;
    hipStreamBeginCapture(stream, 0);
    const std::uint64_t first = launched(stream).workspace;
    EXPECT_EQ(launched(stream).workspace, first);
    EXPECT_EQ(hipGetLastError(), 0);
    hipStreamEndCapture(stream, &graph);
    hipGraphDestroy(graph);
    return first;
  }

  const GemmPlan& planned() {
    if (plan_.get() == nullptr) {
      Context context;
      plan_ = plan(context, split_problem());
    }
    return plan_;
  }

 private:
  GemmPlan plan_;
};

TEST_F(Scratch, AWorkspaceIsUsedOnlyWithinItsStatedSize) {
  Context context;
  GemmArgs args = unread_operands();
  args.workspace = reinterpret_cast<void*>(0x40000000);
  args.workspace_size = planned().workspace_size();
  EXPECT_EQ(launched(nullptr, args).workspace, 0x40000000U);
  EXPECT_EQ(params_of(run(context, split_problem(), args)).workspace, 0x40000000U);

  args.workspace_size = 0;
  const std::uint64_t own = launched(nullptr).workspace;
  EXPECT_NE(own, 0U);
  EXPECT_EQ(launched(nullptr, args).workspace, own);
  EXPECT_EQ(params_of(run(context, split_problem(), args)).workspace, own);

  args.workspace_size = 64;
  EXPECT_THAT([&] { planned().run(args); },
              FailsWith(Status::invalid_argument, "workspace has 64 bytes"));
  EXPECT_THAT([&] { run(context, split_problem(), args); },
              FailsWith(Status::invalid_argument, "workspace has 64 bytes"));
  EXPECT_THAT(take_launches(), IsEmpty());
}

TEST_F(Scratch, LaunchesThatMayOverlapNeverShareIt) {
  void* const stream = stream_numbered(0x100);
  void* const per_thread = stream_numbered(HipApi::kPerThreadStream);
  const std::uint64_t first = launched(stream).workspace;
  std::set<std::uint64_t> blocks = {first,
                                    launched(stream_numbered(0x200)).workspace,
                                    launched(nullptr).workspace,
                                    launched(per_thread).workspace,
                                    captured(stream),
                                    captured(stream)};
  std::thread([&] { blocks.insert(launched(per_thread).workspace); }).join();
  blocks.erase(0);
  EXPECT_EQ(blocks.size(), 7U);

  const long allocations = controls().allocations, frees = controls().frees;
  EXPECT_EQ(launched(stream).workspace, first);
  EXPECT_EQ(controls().allocations, allocations);
  EXPECT_EQ(controls().frees, frees);
}

TEST_F(Scratch, ThreadsOnOneStreamNeverHoldTheSameBlock) {
  const GemmPlan& made = planned();
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&made] {
      for (int i = 0; i < 5000; ++i) made.run(unread_operands(), stream_numbered(0x300));
    });
  }
  for (std::thread& thread : threads) thread.join();
  // A block is live from the product's launch to that of the kernel that adds its slices.
  std::set<std::uint64_t> live;
  for (const mock_hip::Launch& launch : take_launches()) {
    const std::uint64_t block = params_of(launch).workspace;
    const bool adds = launch.kernel.substr(launch.kernel.size() - 4) == "_add";
    ASSERT_TRUE(adds ? live.erase(block) == 1 : live.insert(block).second);
  }
}

TEST_F(Scratch, WithNoMemoryTheKernelRunsUnsplit) {
  Context context;
  planned();
  controls().out_of_memory = true;
  const codegen::GemmParams by_plan = launched(stream_numbered(0x400));
  gemm(context, split_problem(), unread_operands(), stream_numbered(0x400));
  controls().out_of_memory = false;
  const std::vector<mock_hip::Launch> by_call = take_launches();
  ASSERT_EQ(by_call.size(), 1U);
  for (const codegen::GemmParams& params : {by_plan, params_of(by_call[0])}) {
    EXPECT_EQ(params.splits, 1U);
    EXPECT_EQ(params.split_tiles, 0U);
  }
  EXPECT_EQ(hipGetLastError(), 0);
  EXPECT_GT(launched(stream_numbered(0x400)).splits, 1U);
}

TEST_F(Scratch, StaysBoundedHoweverManyStreamsAndGraphsThereAre) {
  hipSetDevice(mock_hip::mi250x_xnack);  // whose scratch no other test needs
  const std::size_t before = controls().allocated_bytes;
  for (std::uintptr_t stream = 16; stream < 2200; ++stream) launched(stream_numbered(stream));
  EXPECT_EQ(launched(stream_numbered(5000)).splits, 1U);
  EXPECT_GT(launched(stream_numbered(16)).splits, 1U);
  EXPECT_NE(captured(stream_numbered(16)), 0U);
  for (int i = 0; i < 2200; ++i) captured(stream_numbered(16));
  EXPECT_EQ(captured(stream_numbered(16)), 0U);
  EXPECT_LE(controls().allocated_bytes - before, 2 * HipScratch::kMostBytes);
}

TEST_F(Scratch, OnePlanServesManyStreamsEachWithItsOwnWorkspace) {
  const GemmPlan& made = planned();
  std::vector<std::thread> threads;
  for (std::uintptr_t stream = 1; stream <= 4; ++stream) {
    threads.emplace_back([&made, stream] {
      GemmArgs args = unread_operands();
      args.workspace = reinterpret_cast<void*>(stream << 32);
      args.workspace_size = made.workspace_size();
      for (int i = 0; i < 10000; ++i) made.run(args, stream_numbered(stream));
    });
  }
  for (std::thread& thread : threads) thread.join();
  const auto launches = take_launches();
  EXPECT_EQ(launches.size(), 4U * 10000 * 2);
  for (const mock_hip::Launch& launch : launches) {
    ASSERT_EQ(params_of(launch).workspace >> 32, reinterpret_cast<std::uintptr_t>(launch.stream));
  }
}

}  // namespace
}  // namespace ck_jit::runtime
