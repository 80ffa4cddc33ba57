# The NVRTC compiler, with the headers under kernels/ built in. NVRTC itself is not linked.
find_package(OpenSSL 3 REQUIRED COMPONENTS Crypto)

file(GLOB_RECURSE kernel_headers CONFIGURE_DEPENDS
  ${PROJECT_SOURCE_DIR}/kernels/*.h ${PROJECT_SOURCE_DIR}/kernels/*.cuh)
set(embedded_headers ${CMAKE_CURRENT_BINARY_DIR}/embedded_headers.cc)
add_custom_command(OUTPUT ${embedded_headers}
  COMMAND ${CMAKE_COMMAND} -Droot=${PROJECT_SOURCE_DIR} "-Dheaders=${kernel_headers}"
          -Doutput=${embedded_headers} -P ${CMAKE_CURRENT_LIST_DIR}/embed_headers.cmake
  DEPENDS ${kernel_headers} ${CMAKE_CURRENT_LIST_DIR}/embed_headers.cmake
  COMMENT "Embedding the kernel headers"
  VERBATIM)

add_library(warpmill_compiler STATIC
  compile_helper.cc compiler.cc disk_cache.cc nvrtc_library.cc ${embedded_headers})
target_include_directories(warpmill_compiler SYSTEM PRIVATE ${WARPMILL_CUDA_INCLUDE})
target_link_libraries(warpmill_compiler
  PUBLIC warpmill_base
  PRIVATE absl::cleanup absl::time OpenSSL::Crypto ${CMAKE_DL_LIBS})

# Programs find the environment's NVRTC through their run path. Under a sanitizer, dlopen is called
# from its library, to which only the older kind of run path applies.
if(WARPMILL_SANITIZER)
  target_link_options(warpmill_compiler INTERFACE LINKER:--disable-new-dtags)
endif()
