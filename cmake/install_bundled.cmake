# Installed as warpmill-bundled.cmake. In a bundle, warpmill::client links the libraries beside it.
# libstdc++ is among them, since that of an older compiler lacks symbols that the others need.
if(NOT TARGET warpmill::dependencies)
  get_filename_component(_warpmill_prefix ${CMAKE_CURRENT_LIST_DIR}/../../.. ABSOLUTE)
  file(GLOB _warpmill_libraries ${_warpmill_prefix}/lib/*.so*)
  list(FILTER _warpmill_libraries INCLUDE REGEX
       "/lib(absl_[^/]+|crypto|gpr|grpc|grpc[+][+]|protobuf|stdc[+][+])[.]so[.0-9]*$")

  add_library(warpmill::dependencies INTERFACE IMPORTED)
  target_include_directories(warpmill::dependencies INTERFACE ${_warpmill_prefix}/include)
  target_link_libraries(warpmill::dependencies INTERFACE ${_warpmill_libraries} pthread)
endif()
