// The C API: any operation, described by text and launched by names.
#include "src/ops/operations.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "codegen/common/quote.hpp"
#include "src/platform/external/external_platform.hpp"
#include "src/run/call.hpp"
#include "src/run/handles.hpp"
#include "src/run/plan.hpp"
#include "src/run/tune.hpp"

using namespace ck_jit;
using namespace ck_jit::runtime;

namespace {

/// An operation's launch struct, filled from named arguments.
class FilledStruct {
 public:
  FilledStruct(const codegen::Operation& operation, const ck_jit_args* given) {
    const ck_jit_args& args = checked_input(given, "args", "Start from CK_JIT_ARGS_INIT");
    const codegen::LaunchStruct& layout = operation.launch_struct;
    std::memcpy(bytes_.data(), layout.defaults.data(), layout.defaults.size());
    put(layout.workspace, args.workspace), put(layout.workspace_size, args.workspace_size);
    put(layout.operands, static_cast<const void*>(args.operands));
    put(layout.operand_count, args.operand_count);

    std::array<bool, codegen::LaunchStruct::kMostBytes / 8> seen = {};
    for (std::size_t i = 0; i < args.argument_count; ++i) {
      const ck_jit_argument& argument = (&required(args.arguments, "arguments"))[i];
      const codegen::Argument& member = member_named(operation, argument.name);
      if (std::exchange(seen.at(member.offset / 8), true)) reject("{} is given twice", member.name);
      set(member, argument);
    }
  }

  const void* get() const { return bytes_.data(); }

 private:
  static const codegen::Argument& member_named(const codegen::Operation& operation,
                                               const char* given) {
    const std::string_view name = &required(given, "an argument's name");
    for (const codegen::Argument& member : operation.launch_struct.arguments) {
      if (member.name == name) return member;
    }
    std::string names;
    for (const auto& member : operation.launch_struct.arguments)
      names.append(" ").append(member.name);
    reject("{} has no argument {}; it has{}", operation.name, in_quotes(name), names);
  }

  void set(const codegen::Argument& member, const ck_jit_argument& argument) {
    if (member.kind == codegen::Argument::pointer) {
      if (argument.value != 0) reject("{} is a pointer; give it as data", member.name);
      return put(member.offset, argument.data);
    }
    if (argument.data != nullptr) reject("{} is a number; give it as a value", member.name);
    if (member.kind == codegen::Argument::real) return put(member.offset, argument.value);
    if (argument.value != std::floor(argument.value) || std::abs(argument.value) > 0x1p53) {
      reject("{} is {}; it must be a whole number", member.name, argument.value);
    }
    put(member.offset, static_cast<std::int64_t>(argument.value));
  }

  template <class Value>
  void put(std::size_t offset, Value value) {
    std::memcpy(&bytes_.at(offset), static_cast<const void*>(&value), sizeof value);
  }

  alignas(std::max_align_t) std::array<std::byte, codegen::LaunchStruct::kMostBytes> bytes_;
};

const codegen::Problem& checked(const ck_jit_problem* problem) {
  return *required(problem, "problem").problem;
}

}  // namespace

ck_jit_status ck_jit_problem_parse(const char* text, ck_jit_problem** problem) {
  return guarded([&] {
    required(problem, "problem") = nullptr;
    const codegen::ProblemPtr parsed =
        ops::parse_problem(codegen::split_fields(&required(text, "text")));
    *problem = new ck_jit_problem{parsed, to_text(*parsed)};
  });
}

void ck_jit_problem_destroy(ck_jit_problem* problem) { delete problem; }

const char* ck_jit_problem_text(const ck_jit_problem* problem) {
  return problem == nullptr ? "" : problem->text.c_str();
}

ck_jit_status ck_jit_run(ck_jit_context* context, const ck_jit_problem* problem,
                         const ck_jit_args* args, void* stream) {
  return guarded([&] {
    const FilledStruct filled(checked(problem).operation(), args);
    run(engine_of(context), checked(problem), filled.get(), stream,
        {args->allocate, args->user_data});
  });
}

ck_jit_status ck_jit_describe_launches(ck_jit_context* context, const ck_jit_problem* problem,
                                       const ck_jit_args* args, ck_jit_launch_callback visit,
                                       void* user_data) {
  return guarded([&] {
    Engine& engine = engine_of(context);
    if (visit == nullptr) reject("visit is null");
    if (engine.service.options().device.rfind(kExternal, 0) != 0)
      reject("to describe launches, the context's device must be such as external:gfx942");
    const FilledStruct filled(checked(problem).operation(), args);
    const LaunchVisitor visitor(visit, user_data);
    run(engine, checked(problem), filled.get(), nullptr, {args->allocate, args->user_data});
  });
}

ck_jit_status ck_jit_get_workspace_size(ck_jit_context* context, const ck_jit_problem* problem,
                                        const ck_jit_args* args, size_t* size) {
  return guarded([&] {
    const FilledStruct filled(checked(problem).operation(), args);
    required(size, "size") = workspace_size(engine_of(context), checked(problem), filled.get());
  });
}

ck_jit_status ck_jit_plan_create(ck_jit_context* context, const ck_jit_problem* problem,
                                 ck_jit_plan** plan) {
  return guarded([&] {
    required(plan, "plan") = nullptr;
    *plan = new ck_jit_plan(engine_of(context), checked(problem));
  });
}

void ck_jit_plan_destroy(ck_jit_plan* plan) { delete plan; }

size_t ck_jit_plan_workspace_size(const ck_jit_plan* plan) {
  return plan == nullptr ? 0 : plan->workspace_size();
}

ck_jit_status ck_jit_plan_run(const ck_jit_plan* plan, const ck_jit_args* args, void* stream) {
  return guarded([&] {
    const FilledStruct filled(required(plan, "plan").operation(), args);
    plan->run(filled.get(), stream);
  });
}

ck_jit_status ck_jit_prefetch(ck_jit_context* context, const ck_jit_problem* problem) {
  return guarded([&] { prefetch(engine_of(context), checked(problem)); });
}

ck_jit_status ck_jit_prefetch_launch(ck_jit_context* context, const ck_jit_problem* problem,
                                     const ck_jit_args* args) {
  return guarded([&] {
    const FilledStruct filled(checked(problem).operation(), args);
    prefetch_launch(engine_of(context), checked(problem), filled.get());
  });
}

ck_jit_status ck_jit_tune(ck_jit_context* context, const ck_jit_problem* problem,
                          double budget_seconds, ck_jit_tuning* result) {
  return guarded([&] {
    if (result != nullptr) check_output(result, "result");
    const ck_jit_tuning total = totals_of(tune(
        engine_of(context), checked(problem), ops::reference_of(checked(problem)), budget_seconds));
    if (result != nullptr) *result = total;
  });
}
