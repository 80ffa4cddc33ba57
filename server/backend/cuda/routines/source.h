// Writes the CUDA C++ of a kernel: a few lines around a template of kernels/device. Only names from
// fixed tables and numbers get into the text.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "kernels/device/arguments.h"
#include "kernels/tuning/tiles.h"
#include "server/backend/cuda/routines/routine.h"
#include "server/plan/operation.h"

namespace warpmill::backend::cuda {

struct KernelText {
  std::string_view name;
  std::string_view header;  // Under kernels/device.
  int threads;
  int blocks;  // How many should be resident on a multiprocessor.
  std::string_view parameters;
  std::string_view body;
};
KernelSpec WriteKernel(const KernelText& text, int shared_bytes = 0);

// The kernel `name(FormulaArgs, args_type)`, which hands the formula as a Source to
// `Devicename<policy, template_arguments>`.
KernelSpec WriteFusedKernel(std::string_view name, std::string_view args_type,
                            const plan::Formula& formula, kernels::TilePolicy policy,
                            std::string_view template_arguments, int shared_bytes = 0);

std::string Spell(plan::Fold fold);
std::string Spell(std::span<const plan::Fold> folds);

// No fold's state is larger, with any padding that a tuple adds to it.
inline constexpr int kMaxFoldBytes = sizeof(kernels::folds::Found<double>);

// The size of the folds' states side by side.
int StateBytes(std::span<const plan::Fold> folds);

// Of a formula whose results stay in registers.
kernels::RowShape ShapeOfColumns(const plan::Formula& formula);
// Of a formula whose results are stored, and whose first `parked` wait in shared memory.
kernels::RowShape ShapeOf(const plan::Formula& formula, size_t parked = 0);

// Begins with a kernels::FormulaArgs of the operands' own sizes, which is all that a launch copies.
using FormulaWords = std::array<uint64_t, plan::Formula::kMaxArrays + plan::Formula::kMaxConstants +
                                              plan::Formula::kMaxSignals>;
FormulaWords FormulaArgsOf(const plan::Operands& operands);
kernels::OutputList OutputsOf(const plan::Operands& operands);

}  // namespace warpmill::backend::cuda
