#include "server/backend/cuda/routines/source.h"

#include <algorithm>
#include <bit>
#include <ranges>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"

namespace warpmill::backend::cuda {
namespace {

using plan::Formula;
using plan::Node;

static_assert(2 * Formula::kMaxResults <= kernels::OutputList::kMaxOutputs);

std::string_view Spell(plan::Type type) {
#define X(enumerator, name, T) #T,
  constexpr std::string_view kNames[] = {WARPMILL_TYPES(X)};
#undef X
  return kNames[std::to_underlying(type)];
}

std::string_view Spell(plan::Function function) {
#define X(name) #name,
  constexpr std::string_view kNames[] = {WARPMILL_FUNCTIONS(X)};
#undef X
  return kNames[std::to_underlying(function)];
}

// Node n is the variable vn.
std::string Variables(std::span<const int> nodes) {
  const auto used = std::ranges::find(nodes, Node::kNone);
  return absl::StrJoin(nodes.begin(), used, ", ",
                       [](std::string* out, int node) { absl::StrAppend(out, "v", node); });
}

bool HasNeighbours(const Formula& formula, int column) {
  return std::ranges::any_of(formula.nodes, [&](const Node& node) {
    return node.is_neighbour() && node.arguments[2] == column;
  });
}

std::string ValueOf(const Node& node) {
  const std::string_view type = Spell(node.type);
  const std::string arguments = Variables(node.arguments);
  switch (node.kind) {
    case Node::Kind::kIndex:
      return "index";
    case Node::Kind::kConstant:
      return absl::StrFormat("formula.Word<%s>(%d)", type, node.slot);
    case Node::Kind::kColumn:
      return absl::StrFormat("formula.Column<%s>(%d)", type, node.slot);
    case Node::Kind::kScalar:
      return absl::StrFormat("*formula.Column<%s>(%d)", type, node.slot);
    case Node::Kind::kGather:
      if (node.is_neighbour()) {
        return absl::StrFormat("around%d.%s", node.arguments[2],
                               node.function == plan::Function::kAdd ? "next" : "previous");
      }
      return absl::StrFormat("formula.Gather<%s>(%d, %s)", type, node.slot, arguments);
    case Node::Kind::kSearch:
      return absl::StrFormat("formula.Search<%v>(%d, %s)",
                             node.function == plan::Function::kLessEqual, node.slot, arguments);
    case Node::Kind::kCall:
      return absl::StrFormat("functions::%s{}(%s)", Spell(node.function), arguments);
    case Node::Kind::kCast:
      return absl::StrFormat("Convert<%s>(%s)", type, arguments);
    case Node::Kind::kBitCast:
      return absl::StrFormat("BitCast<%s>(%s)", type, arguments);
    case Node::Kind::kCheck:
      return absl::StrFormat("formula.Check(%d, %s)", node.slot, arguments);
  }
  std::unreachable();
}

// Statements that define `source`.
std::string WriteSource(const Formula& formula) {
  std::string scalars;
  std::string parameters;
  std::string statements;
  std::string columns;
  for (int n = 0; n < std::ssize(formula.nodes); ++n) {
    const Node& node = formula.nodes[n];
    const std::string variable = absl::StrCat(Spell(node.type), " v", n);
    if (node.kind == Node::Kind::kColumn && HasNeighbours(formula, n)) {
      const Node* next = formula.NextOf(n);
      absl::StrAppend(&parameters, ", Neighbours<", Spell(node.type), "> around", n);
      absl::StrAppend(&columns, ", WithNeighbours<", Spell(node.type), ">{", ValueOf(node), ", ",
                      next != nullptr ? ValueOf(formula.nodes[next->arguments[1]]) : "0", "}");
      absl::StrAppend(&statements, "  const ", variable, " = around", n, ".current;\n");
    } else if (node.kind == Node::Kind::kColumn) {
      absl::StrAppend(&parameters, ", ", variable);
      absl::StrAppend(&columns, ", ", ValueOf(node));
    } else {
      absl::StrAppend(node.kind == Node::Kind::kScalar ? &scalars : &statements, "  const ",
                      variable, " = ", ValueOf(node), ";\n");
    }
  }
  return absl::StrFormat(
      "%s  const auto source = MakeSource([&](i64 index%s) {\n%s  return MakeTuple(%s);\n  }%s);\n",
      scalars, parameters, statements, Variables(formula.results), columns);
}

// A launch is the quicker the fewer bytes its arguments have.
std::string SpellArgs(const Formula& formula) {
  const auto slots = [&](Node::Kind kind) {
    return std::ranges::count(formula.nodes, kind, &Node::kind);
  };
  using enum Node::Kind;
  return absl::StrFormat("FormulaArgs<%d, %d, %d>",
                         slots(kColumn) + slots(kScalar) + slots(kGather) + slots(kSearch),
                         slots(kConstant), slots(kCheck));
}

// Roughly, how many simple nodes compile to as much code.
int CodeSize(const Node& node) {
  if (node.kind == Node::Kind::kConstant || node.is_neighbour()) return 0;
  if (node.kind == Node::Kind::kGather) return 4;
  if (node.kind == Node::Kind::kSearch) return 20;
  if (node.kind != Node::Kind::kCall) return 1;
  switch (node.function) {
    case plan::Function::kFloorDivide:
    case plan::Function::kRemainder:
      return 40;
    case plan::Function::kDivide:
    case plan::Function::kSqrt:
    case plan::Function::kExp:
    case plan::Function::kLog:
      return 12;
    default:
      return 1;
  }
}

}  // namespace

KernelSpec WriteKernel(const KernelText& text, int shared_bytes) {
  return {.name = absl::StrCat(text.name, "Kernel"),
          .source = absl::StrFormat(
              "#include \"kernels/device/%s.cuh\"\n"
              "#include \"kernels/device/succession.cuh\"\n"
              "using namespace warpmill::kernels;\n"
              "extern \"C\" __global__ void __launch_bounds__(%d, %d) %sKernel(%s) {\n"
              "  AwaitEarlierKernels();\n%s}\n",
              text.header, text.threads, text.blocks, text.name, text.parameters, text.body),
          .threads = text.threads,
          .shared_bytes = shared_bytes};
}

KernelSpec WriteFusedKernel(std::string_view name, std::string_view args_type,
                            const Formula& formula, kernels::TilePolicy policy,
                            std::string_view template_arguments, int shared_bytes) {
  const std::string parameters =
      absl::StrFormat("const __grid_constant__ %s formula, const __grid_constant__ %s args",
                      SpellArgs(formula), args_type);
  const std::string body = absl::StrFormat(
      "%s  Device%s<%s%s%s>(source, args);\n", WriteSource(formula), name,
      Spell("TilePolicy", policy), template_arguments.empty() ? "" : ", ", template_arguments);
  return WriteKernel(
      {name, absl::AsciiStrToLower(name), policy.threads, policy.blocks, parameters, body},
      shared_bytes);
}

std::string Spell(plan::Fold fold) {
#define X(name) #name,
  constexpr std::string_view kNames[] = {WARPMILL_FOLDS(X)};
#undef X
  return absl::StrFormat("folds::%s<%s>", kNames[std::to_underlying(fold.kind)], Spell(fold.type));
}

std::string Spell(std::span<const plan::Fold> folds) {
  return absl::StrJoin(folds, ", ", [](std::string* out, plan::Fold fold) { *out += Spell(fold); });
}

// A Tuple is its first element followed by a Tuple of the rest.
int StateBytes(std::span<const plan::Fold> folds) {
  size_t size = 0;
  size_t alignment = 1;
  for (const plan::Fold fold : folds | std::views::reverse) {
    plan::VisitFold(fold, [&]<class Fold> {
      using State = typename Fold::State;
      size += kernels::RoundUp(sizeof(State), alignment);
      alignment = std::max(alignment, alignof(State));
      size = kernels::RoundUp(size, alignment);
    });
  }
  return static_cast<int>(size);
}

kernels::RowShape ShapeOfColumns(const Formula& formula) {
  kernels::RowShape shape{.widest = 1, .loaded = 0};
  for (const Node& node : formula.nodes) {
    shape.nodes += CodeSize(node);
    shape.neighbours += node.is_neighbour() ? 1 : 0;
    if (node.kind != Node::Kind::kColumn) continue;
    shape.loaded += plan::Width(node.type);
    shape.widest = std::max(shape.widest, plan::Width(node.type));
  }
  // With no column to load, many rows for each lane would only spread the lanes' gathers apart.
  if (shape.loaded == 0) shape.widest = 4;
  return shape;
}

kernels::RowShape ShapeOf(const Formula& formula, size_t parked) {
  kernels::RowShape shape = ShapeOfColumns(formula);
  for (size_t result = 0; result < formula.results.size(); ++result) {
    const int width = plan::Width(formula.result_type(result));
    shape.widest = std::max(shape.widest, width);
    if (result >= parked) continue;
    shape.parked += width;
    shape.widest_parked = std::max(shape.widest_parked, width);
  }
  return shape;
}

FormulaWords FormulaArgsOf(const plan::Operands& operands) {
  FormulaWords words{};
  size_t used = 0;
  const auto append = [&](auto list) {
    std::ranges::transform(list, &words[used],
                           [](auto word) { return std::bit_cast<uint64_t>(word); });
    used += std::max<size_t>(list.size(), 1);
  };
  append(operands.arrays);
  append(operands.constants);
  append(operands.signals);
  return words;
}

kernels::OutputList OutputsOf(const plan::Operands& operands) {
  kernels::OutputList outputs{};
  std::ranges::copy(operands.outputs, outputs.arrays);
  return outputs;
}

}  // namespace warpmill::backend::cuda
