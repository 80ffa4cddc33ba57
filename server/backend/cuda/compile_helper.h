// Compiles a kernel in a process of its own, because NVRTC's front end admits one thread at a time.
//
// The helper's standard input is a memfd with the source. It puts the cubin in its place, and seals
// the file to say that it is whole.
#pragma once

#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace warpmill::backend::cuda {

// Runs `program --compile_for=ARCHITECTURE`. An error does not tell whether the source is at fault.
absl::StatusOr<std::string> AskHelper(const std::string& program, int architecture,
                                      std::string_view source);

// What the helper does.
absl::Status AnswerAsHelper(
    absl::FunctionRef<absl::StatusOr<std::string>(std::string_view source)> compile);

}  // namespace warpmill::backend::cuda
