// Runs a program that lies beside this one, through the shell.
#pragma once

#include <sys/wait.h>

#include <cstdio>
#include <filesystem>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"

namespace warpmill {

// The exit status, and all that it printed.
inline std::pair<int, std::string> Execute(const std::string& program, const std::string& arguments,
                                           const std::string& environment = "") {
  const std::string path =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename(program);
  const std::string command = absl::StrCat(environment, " '", path, "' ", arguments, " 2>&1");
  // NOLINTNEXTLINE(bugprone-command-processor): the programs are run as a user would run them.
  FILE* const pipe = popen(command.c_str(), "r");
  std::string output;
  for (int c = 0; (c = fgetc(pipe)) != EOF;) output.push_back(static_cast<char>(c));
  const int status = pclose(pipe);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, output};
}

}  // namespace warpmill
