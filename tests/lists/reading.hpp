#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdio>
#include <string>
#include <vector>

#include "codegen/gemm/operation.hpp"
#include "codegen/gemm/problem_text.hpp"
#include "tools/lists/readers.hpp"

namespace ck_jit::tools {

using testing::ElementsAre;
using testing::HasSubstr;
using Texts = std::vector<std::string>;

/// Reads `content` as a file that is called `name`.
inline ProblemList read_text(std::string content, const ReadOptions& options = {},
                             const char* name = "in") {
  TextSource source(name, fmemopen(content.data(), content.size(), "rb"));
  Collector collector(options);
  read_source(source, collector);
  return collector.finish();
}

inline Texts texts_of(const ProblemList& list, const char* target = "gfx942") {
  Texts texts;
  for (const ListedProblem& x : list.for_target(codegen::parse_target(target))) {
    texts.push_back(codegen::to_text(*x.problem));
  }
  return texts;
}

inline Texts problems_in(const std::string& content, const ReadOptions& options = {},
                         const char* target = "gfx942") {
  return texts_of(read_text(content, options), target);
}

/// Why the only call was left out.
inline std::string left_out(const std::string& content) {
  const ProblemList list = read_text(content);
  return list.problems.empty() && list.skipped.size() == 1 ? list.skipped.begin()->first : "";
}

inline std::string fault_in(const std::string& content, const ReadOptions& options = {}) {
  try {
    read_text(content, options);
  } catch (const Error& error) {
    EXPECT_EQ(error.status(), Status::invalid_argument);
    return error.what();
  }
  return "no fault";
}

inline ReadOptions with(const codegen::Fields& defaults) { return {defaults, {}}; }

}  // namespace ck_jit::tools
