set(WARPMILL_SANITIZER "" CACHE STRING "address (with undefined), thread, or empty for none")

if(WARPMILL_SANITIZER STREQUAL "address")
  # With the null checks on, GCC rejects Abseil's constant expressions.
  set(sanitize -fsanitize=address,undefined -fno-sanitize=null,nonnull-attribute,returns-nonnull-attribute
               -fno-sanitize-recover=all)
elseif(WARPMILL_SANITIZER STREQUAL "thread")
  # GCC warns of every fence in the libraries' headers.
  set(sanitize -fsanitize=thread -Wno-tsan)
elseif(WARPMILL_SANITIZER)
  message(FATAL_ERROR "WARPMILL_SANITIZER is '${WARPMILL_SANITIZER}'; use 'address' or 'thread'")
else()
  return()
endif()

add_link_options(${sanitize})
list(APPEND sanitize -fno-omit-frame-pointer -include${CMAKE_CURRENT_LIST_DIR}/sanitizer_prelude.h)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${sanitize}>")
link_libraries(absl::config)  # For the prelude.
