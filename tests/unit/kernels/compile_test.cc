// Compiles each kernel once for every architecture's policy, which needs no GPU.

#include <set>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kernels/tuning/tiles.h"
#include "server/backend/cuda/compiler.h"
#include "server/backend/cuda/routines/routine.h"
#include "tests/support/status.h"

namespace warpmill::backend::cuda {
namespace {

using kernels::Architecture;
using plan::Fold;
using plan::Function;
using plan::Node;
using plan::Operation;
using plan::Sort;
using plan::Type;
using Kind = plan::Node::Kind;

// An element and whether it is below a constant.
plan::Formula Compared(Type type, std::vector<int> results) {
  return {{{.kind = Kind::kColumn, .type = type, .slot = 0},
           {.kind = Kind::kConstant, .type = type, .slot = 0},
           {Kind::kCall, Type::kBool, Function::kLess, Node::kNone, {0, 1, Node::kNone}}},
          std::move(results)};
}

// The firsts and lengths of spans, whose ends are where an element's two neighbours differ.
Operation SpansOf(Type type) {
  plan::Formula formula{
      {{.kind = Kind::kColumn, .type = type, .slot = 0},
       {.kind = Kind::kConstant, .type = Type::kInt64, .slot = 0},
       {Kind::kGather, type, Function::kSubtract, 1, {1, 1, 0}},
       {Kind::kGather, type, Function::kAdd, 2, {1, 1, 0}},
       {Kind::kCall, Type::kBool, Function::kNotEqual, Node::kNone, {2, 3, Node::kNone}}},
      {0, 1, 4}};
  const Fold count{Fold::Kind::kCount, Type::kInt64};
  return {plan::Select{{std::nullopt, count}, plan::Select::Mode::kSpans}, std::move(formula)};
}

// Each architecture gets other types, so that together they cover more than any one does.
std::vector<Operation> OperationsFor(int turn) {
  constexpr Type kTypes[] = {Type::kUint8, Type::kFloat64, Type::kFloat16,
                             Type::kInt32, Type::kFloat32, Type::kInt64};
  constexpr Sort kSorts[] = {{Type::kInt64, false, Sort::Payload::kValues, Type::kUint64},
                             {Type::kFloat32, true, Sort::Payload::kIndices},
                             {Type::kFloat64},
                             {Type::kUint32},
                             {Type::kInt32, true, Sort::Payload::kValues, Type::kUint8},
                             {Type::kFloat64, false, Sort::Payload::kIndices}};
  constexpr Sort kNarrowSorts[] = {{Type::kUint8},
                                   {Type::kBFloat16, true, Sort::Payload::kIndices}};
  const Type type = kTypes[turn % std::size(kTypes)];
  const Fold sum{Fold::Kind::kSum, plan::IsFloat(type) ? type : Type::kInt64};
  std::vector<Operation> operations = {
      {plan::Map{}, Compared(type, {0, 2})},
      {plan::Reduce{{sum, {Fold::Kind::kArgMax, type}}}, Compared(type, {0, 0})},
      {plan::Reduce{{sum, {Fold::Kind::kArgMin, type}}, plan::Cuts::kInt32},
       Compared(type, {0, 0})},
      {plan::Scan{sum, turn % 2 == 0, turn % 3 == 0}, Compared(type, {0})},
      {plan::Scan{sum, turn % 2 == 1, turn % 3 == 1}, Compared(type, {0, 2})},
      {plan::Select{{std::nullopt}, static_cast<plan::Select::Mode>(turn % 3)},
       Compared(type, {0, 2})},
      {plan::Select{{std::nullopt, sum}}, Compared(type, {0, 0, 2})},
      {plan::Select{{Fold{Fold::Kind::kCount, Type::kInt64}}}, Compared(Type::kInt64, {1, 2})},
      {plan::Group{{{Fold::Kind::kArgMax, Type::kUint64}}}, Compared(Type::kUint64, {0, 0})},
      {plan::Scatter{static_cast<plan::Scatter::Mode>(turn % 3)}, Compared(Type::kInt64, {0, 2})},
      {kSorts[turn % std::size(kSorts)]}};
  plan::Sort segmented = kSorts[turn % std::size(kSorts)];
  segmented.cuts = plan::Cuts::kInt64;
  operations.push_back({segmented});
  // The widest rows, from the narrowest column.
  plan::Formula widened = Compared(Type::kUint8, {3, 3, 3, 3, 3, 3, 3, 3, 2});
  widened.nodes.push_back(
      {.kind = Kind::kCast, .type = Type::kInt64, .arguments = {0, Node::kNone, Node::kNone}});
  operations.push_back({plan::Select{std::vector<std::optional<Fold>>(8)}, widened});
  operations.push_back(SpansOf(type));
  if (turn < std::ssize(kNarrowSorts)) operations.push_back({kNarrowSorts[turn]});
  return operations;
}

class CompileTest : public testing::TestWithParam<int> {};

TEST_P(CompileTest, EveryKernelCompilesAndFitsTheSharedMemory) {
  const Architecture architecture = kernels::kArchitectures[GetParam()];
  ASSERT_OK_AND_ASSIGN(const auto compiler, Compiler::Create({.architecture = architecture.sm}));
  std::set<std::string> compiled;
  for (const Operation& operation : OperationsFor(GetParam())) {
    const auto routine = MakeRoutine(operation, {architecture, /*multiprocessors=*/40});
    ASSERT_THAT(routine->kernels(), testing::Not(testing::IsEmpty()));
    for (const KernelSpec& kernel : routine->kernels()) {
      if (!kernel.IsLikelyAt(std::nullopt) || !compiled.insert(kernel.source).second) continue;
      SCOPED_TRACE(kernel.source);
      EXPECT_LE(kernel.shared_bytes, architecture.SharedBytesEach(1));
      ASSERT_OK_AND_ASSIGN(const Compiler::Binary binary, compiler->Compile(kernel.source));
      EXPECT_THAT(binary.cubin, testing::HasSubstr(kernel.name));
    }
  }
}

TEST_P(CompileTest, ASelectWithNeighboursKeepsItsBlocksResident) {
  const Architecture architecture = kernels::kArchitectures[GetParam()];
  for (const int parked : {2, 4, 6, 10}) {
    const kernels::TilePolicy policy =
        SelectPolicy(architecture, {.widest = 4, .loaded = 4, .parked = parked, .neighbours = 2});
    EXPECT_LE(policy.threads / kernels::kWarpSize * policy.PackedSize() * parked,
              architecture.SharedBytesEach(policy.blocks))
        << parked;
  }
}

INSTANTIATE_TEST_SUITE_P(Architectures, CompileTest,
                         testing::Range<int>(0, std::size(kernels::kArchitectures)),
                         [](const testing::TestParamInfo<int>& info) {
                           return "sm_" + std::to_string(kernels::kArchitectures[info.param].sm);
                         });

}  // namespace
}  // namespace warpmill::backend::cuda
