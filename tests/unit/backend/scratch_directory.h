// A private directory that lasts as long as the object.
#pragma once

#include <stdlib.h>

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "absl/log/check.h"
#include "gtest/gtest.h"

namespace warpmill::backend {

class ScratchDirectory {
 public:
  ScratchDirectory() {
    std::string name = testing::TempDir() + "warpmill-XXXXXX";
    PCHECK(mkdtemp(name.data()) != nullptr);
    path_ = name;
  }
  ScratchDirectory(const ScratchDirectory&) = delete;
  ScratchDirectory& operator=(const ScratchDirectory&) = delete;
  ~ScratchDirectory() { std::filesystem::remove_all(path_); }

  const std::filesystem::path& path() const { return path_; }

  void Write(const std::filesystem::path& file, std::string_view contents) const {
    std::filesystem::create_directories((path_ / file).parent_path());
    std::ofstream(path_ / file) << contents;
  }

 private:
  std::filesystem::path path_;
};

}  // namespace warpmill::backend
