// Times our kernels beside the vendor's library, and checks every result.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "src/check/candidate.hpp"
#include "src/run/plan.hpp"
#include "tools/bench/comparison.hpp"
#include "tools/bench/measurement.hpp"

namespace ck_jit::tools {

struct BenchOptions {
  std::string device;
  PeerOptions peer;
  int candidates = 0, rounds = 15;
  double tflops = 0, bandwidth = 0;
  bool tuned = false;
};

class Bench {
 public:
  explicit Bench(const BenchOptions& options);

  runtime::Engine& engine() const { return *engine_; }
  const codegen::Target& target() const { return device_.target(); }

  /// Compiles at once what measure() would one by one. A library that cannot be opened throws here.
  void prepare(const std::vector<ListedProblem>& problems);
  Measurement measure(const ListedProblem& listed);

  /// The device, and the peers that were opened.
  Record summary() const;

 private:
  /// Null for an operation that has no peer.
  Comparison* comparison_of(const codegen::Problem& problem);
  Ceilings ceilings_for(const check::Trial& trial, const Comparison* comparison) const;
  /// All at once, where it is known without a launch which they are.
  void compile_candidates(const std::vector<ListedProblem>& problems);
  std::vector<check::Candidate*> compiled(const codegen::Kernels& kernels);
  /// Adds to `functions` the model's best few of the kernels that take the call.
  std::vector<Measurement::Candidate> add_candidates(const codegen::Family& family,
                                                     const codegen::Problem& problem,
                                                     const check::Trial& trial,
                                                     const codegen::Call& call,
                                                     std::vector<check::LaunchFunction>& functions);

  BenchOptions options_;
  std::unique_ptr<runtime::Engine> engine_;
  runtime::Device& device_;
  std::map<const codegen::Operation*, std::unique_ptr<Comparison>> comparisons_;
  std::map<std::string, check::Candidate> candidates_;  // by name
};

}  // namespace ck_jit::tools
