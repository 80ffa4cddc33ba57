#include "clients/cpp/child_process.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "absl/memory/memory.h"
#include "base/status.h"

namespace warpmill::internal {
namespace {

constexpr int kCannotExecute = 127;

absl::StatusOr<pid_t> Spawn(std::vector<std::string>& arguments, int output) {
  std::vector<char*> pointers;
  pointers.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) pointers.push_back(argument.data());
  pointers.push_back(nullptr);

  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) return absl::ErrnoToStatus(errno, "cannot start a process");
  if (child > 0) return child;

  // Other threads may have held locks at the fork: only system calls from here on.
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  signal(SIGHUP, SIG_DFL);  // Under nohup it is ignored.
  setsid();
  const bool tied = prctl(PR_SET_PDEATHSIG, SIGHUP) == 0 && getppid() == parent;
  if (tied && dup2(output, STDOUT_FILENO) >= 0 && dup2(output, STDERR_FILENO) >= 0) {
    execv(pointers[0], pointers.data());
  }
  _exit(kCannotExecute);
}

ChildProcess::Exit AwaitExit(pid_t pid) {
  siginfo_t info{};
  TEMP_FAILURE_RETRY(waitid(P_PID, pid, &info, WEXITED | WNOWAIT));
  return {.signalled = info.si_code != CLD_EXITED, .code = info.si_status};
}

}  // namespace

absl::StatusOr<std::unique_ptr<ChildProcess>> ChildProcess::Start(
    std::vector<std::string> arguments, int output) {
  std::promise<absl::StatusOr<pid_t>> started;
  std::promise<Exit> ended;
  auto pid = started.get_future();
  auto child = absl::WrapUnique(new ChildProcess);
  child->exit_ = ended.get_future();
  child->parent_ = std::jthread([arguments = std::move(arguments), output,
                                 started = std::move(started), ended = std::move(ended)]() mutable {
    const absl::StatusOr<pid_t> spawned = Spawn(arguments, output);
    started.set_value(spawned);
    if (spawned.ok()) ended.set_value(AwaitExit(*spawned));
  });
  ASSIGN_OR_RETURN(child->pid_, pid.get());
  return child;
}

ChildProcess::~ChildProcess() {
  if (pid_ < 0) return;
  Terminate(absl::ZeroDuration());
  TEMP_FAILURE_RETRY(waitpid(pid_, nullptr, 0));
}

std::optional<ChildProcess::Exit> ChildProcess::WaitFor(absl::Duration timeout) const {
  const auto wait = absl::ToChronoNanoseconds(std::min(timeout, absl::Hours(24 * 365)));
  if (exit_.wait_for(wait) != std::future_status::ready) return std::nullopt;
  return exit_.get();
}

ChildProcess::Exit ChildProcess::Terminate(absl::Duration grace) const {
  if (!WaitFor(absl::ZeroDuration())) kill(pid_, SIGTERM);
  if (!WaitFor(grace)) kill(pid_, SIGKILL);
  return exit_.get();
}

}  // namespace warpmill::internal
