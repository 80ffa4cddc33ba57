# Writes the page's blocks of C++ to snippets/NAME_1.inc and so on, and their number to
# snippets/NAME_count.inc. An address or a token file becomes that of the test's `remote_`.
function(write_snippets page name)
  read_page(${page} text)
  string(REGEX REPLACE "\\.(address|token_file) = \"[^\"]*\"" ".\\1 = remote_.\\1" text "${text}")
  cpp_blocks("${text}" code)
  file(CONFIGURE OUTPUT snippets/${name}_count.inc CONTENT "@code_count@\n" @ONLY)
  foreach(i RANGE 1 ${code_count})
    file(CONFIGURE OUTPUT snippets/${name}_${i}.inc CONTENT "@code_${i}@" @ONLY)
  endforeach()
endfunction()

write_snippets(README.md readme)
write_snippets(docs/cpp-client.md client)

# The blocks of docs/kernels.md make up one file, which is only compiled.
block()
  read_page(docs/kernels.md text)
  cpp_blocks("${text}" code)
  set(source "")
  foreach(i RANGE 1 ${code_count})
    string(APPEND source "${code_${i}}")
  endforeach()
  file(CONFIGURE OUTPUT snippets/kernels.cu CONTENT "@source@" @ONLY)
endblock()
add_library(warpmill_kernel_snippets OBJECT ${CMAKE_CURRENT_BINARY_DIR}/snippets/kernels.cu)
set_target_properties(warpmill_kernel_snippets PROPERTIES CUDA_ARCHITECTURES 75-virtual)
target_link_libraries(warpmill_kernel_snippets PRIVATE warpmill::kernels)
