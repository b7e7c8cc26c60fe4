#include "codegen/common/operation.hpp"

#include <set>

namespace ck_jit::codegen {

std::string Problem::kernel_set() const {
  const Target target = parse_target("gfx942");  // buckets are the same on every target
  const FamilyPtr own = family(target, target.leading_card());
  std::string text;
  for (const int bucket : own->buckets(*this)) text += own->bucket_name(bucket) + " ";
  return text;
}

Kernels Family::for_this_card(const Problem& problem) const {
  Kernels listed;
  std::set<std::string> names;
  for (const int bucket : buckets(problem)) {
    for (KernelPtr& kernel : kernels(bucket)) {
      if (!is_planned(problem, *kernel)) continue;
      if (names.insert(kernel->name()).second) listed.push_back(std::move(kernel));
    }
  }
  return listed;
}

Fields to_fields(const Problem& problem) {
  Fields fields = problem.fields();
  const Operation& operation = problem.operation();
  if (!operation.is_default) fields.emplace(fields.begin(), "op", operation.name);
  return fields;
}

std::string to_text(const Problem& problem) { return to_text(to_fields(problem)); }

Kernels list_kernels(const Target& target, const Problem& problem) {
  const FamilyPtr family = problem.family(target, target.leading_card());
  Kernels kernels = family->for_every_card(problem);
  if (KernelPtr generic = family->generic()) kernels.push_back(std::move(generic));
  return kernels;
}

}  // namespace ck_jit::codegen
