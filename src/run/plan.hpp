#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "src/run/engine.hpp"

namespace ck_jit::runtime {

/// A problem with its kernels loaded. It never changes, and does not need its context again.
class Plan {
 public:
  Plan(Engine& engine, const codegen::Problem& problem);

  const codegen::Operation& operation() const { return problem_->operation(); }
  std::size_t workspace_size() const { return workspace_size_; }
  /// `args` is the operation's launch struct.
  void run(const void* args, Stream stream) const;

 private:
  struct Loaded : Choice {
    const Module* module = nullptr;
  };

  Plan(Engine& engine, const codegen::Problem& problem, Family& family);

  const Device& device_;
  const codegen::ProblemPtr problem_;
  const codegen::FamilyPtr family_;
  Loaded generic_;
  std::vector<std::vector<Loaded>> buckets_;
  std::size_t workspace_size_ = 0;
};

}  // namespace ck_jit::runtime

// The C API's handles, which an operation's typed functions use too.

struct ck_jit_problem {
  ck_jit::codegen::ProblemPtr problem;
  std::string text;
};

struct ck_jit_plan : ck_jit::runtime::Plan {
  using Plan::Plan;
};
