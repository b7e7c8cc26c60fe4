#pragma once

#include <ck_jit/types.hpp>

#include <cstddef>
#include <vector>

#include "src/run/engine.hpp"

namespace ck_jit::runtime {

/// A problem with its kernels loaded. It never changes, and does not need its context again.
class Plan {
 public:
  Plan(Engine& engine, const GemmProblem& problem);

  std::size_t workspace_size() const { return workspace_size_; }
  void run(const ck_jit_gemm_args& args, Stream stream) const;

 private:
  struct Loaded {
    codegen::GemmKernel kernel;
    const Module* module;
  };

  Plan(Engine& engine, const GemmProblem& problem, Family& family);
  int nearest_bucket(codegen::GemmParams& call) const;

  const Device& device_;
  const GemmProblem problem_;
  const codegen::GemmFamily family_;
  Loaded generic_;
  std::vector<Loaded> special_;
  std::vector<int> special_of_bucket_;  // an index into special_, or -1
  codegen::Sizes smallest_, largest_;   // sizes within the first and the last bucket that it loaded
  std::size_t workspace_size_ = 0;
};

}  // namespace ck_jit::runtime
