#include "server/backend/cuda/compile_helper.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "base/descriptor.h"
#include "base/file_contents.h"
#include "base/status.h"

namespace warpmill::backend::cuda {
namespace {

constexpr int kWhole = F_SEAL_SHRINK | F_SEAL_GROW;

// Without those that the system may add. Any other kind of file has all of them.
int SealsOf(int fd) { return fcntl(fd, F_GET_SEALS) & (kWhole | F_SEAL_SEAL); }

// Unlike a fork, this copies none of the daemon's page tables.
absl::Status RunToEnd(const std::string& program, std::string argument, int input) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const absl::Cleanup destroy = [&] { posix_spawn_file_actions_destroy(&actions); };
  const std::array<char*, 3> arguments = {program_invocation_name, argument.data(), nullptr};
  pid_t pid = 0;
  int error = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  if (error == 0) {
    error = posix_spawn(&pid, program.c_str(), &actions, nullptr, arguments.data(), environ);
  }
  if (error != 0) return absl::ErrnoToStatus(error, absl::StrCat("cannot run ", program));
  // There is no exit status where SIGCHLD is ignored, as it is after a restart.
  TEMP_FAILURE_RETRY(waitpid(pid, nullptr, 0));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> AskHelper(const std::string& program, int architecture,
                                      std::string_view source) {
  const Descriptor file(memfd_create("kernel", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!file.valid() || !SetContents(file.get(), source)) {
    return absl::ErrnoToStatus(errno, "cannot pass on the source");
  }
  RETURN_IF_ERROR(RunToEnd(program, absl::StrCat("--compile_for=", architecture), file.get()));
  std::string cubin = GetContents(file.get());
  if (SealsOf(file.get()) != kWhole || cubin.empty()) {
    return absl::InternalError("it ended without an answer");
  }
  return cubin;
}

absl::Status AnswerAsHelper(
    absl::FunctionRef<absl::StatusOr<std::string>(std::string_view source)> compile) {
  if (SealsOf(STDIN_FILENO) != 0) {
    return absl::InvalidArgumentError(
        "standard input is no open memfd; only the daemon passes one");
  }
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // Also when the daemon restarts in place.
  const std::string source = GetContents(STDIN_FILENO);
  if (source.empty()) return absl::InvalidArgumentError("there is no source");
  ASSIGN_OR_RETURN(const std::string cubin, compile(source));
  if (SetContents(STDIN_FILENO, cubin) && fcntl(STDIN_FILENO, F_ADD_SEALS, kWhole) == 0) {
    return absl::OkStatus();
  }
  return absl::ErrnoToStatus(errno, "cannot pass back the cubin");
}

}  // namespace warpmill::backend::cuda
