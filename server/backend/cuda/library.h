// Finds functions in a shared library that may be absent from the machine.
#pragma once

#include <dlfcn.h>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

// The name of a function's symbol, after any macro that its header renames it with.
#define WARPMILL_SYMBOL(function) WARPMILL_QUOTE(function)
#define WARPMILL_QUOTE(text) #text

namespace warpmill::backend::cuda {

// A library stays loaded for the life of the process.
class Library {
 public:
  // NOT_FOUND if the library cannot be loaded.
  static absl::StatusOr<Library> Open(const char* name) {
    void* handle = dlopen(name, RTLD_NOW);
    if (handle == nullptr) return absl::NotFoundError(dlerror());
    return Library(handle);
  }

  template <class Function>
  absl::Status Find(const char* symbol, Function*& function) const {
    function = reinterpret_cast<Function*>(dlsym(handle_, symbol));
    if (function != nullptr) return absl::OkStatus();
    return absl::FailedPreconditionError(absl::StrCat(dlerror(), "; CUDA 13.0 or later is needed"));
  }

 private:
  explicit Library(void* handle) : handle_(handle) {}

  void* handle_;
};

}  // namespace warpmill::backend::cuda
