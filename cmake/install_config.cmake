# Installed as warpmill-config.cmake. find_package(warpmill) gives warpmill::warpmilld,
# warpmill::client and warpmill::kernels. With COMPONENTS that leave out `client`, it looks for none
# of the client's dependencies.

if(NOT warpmill_FIND_COMPONENTS OR "client" IN_LIST warpmill_FIND_COMPONENTS)
  if(EXISTS ${CMAKE_CURRENT_LIST_DIR}/warpmill-bundled.cmake)
    include(${CMAKE_CURRENT_LIST_DIR}/warpmill-bundled.cmake)
  else()
    include(${CMAKE_CURRENT_LIST_DIR}/warpmill-dependencies.cmake)
  endif()
  if(NOT TARGET warpmill::dependencies)
    return() # find_dependency has recorded which one is missing.
  endif()
endif()
include(${CMAKE_CURRENT_LIST_DIR}/warpmill-targets.cmake)

foreach(_warpmill_component IN LISTS warpmill_FIND_COMPONENTS)
  if(TARGET warpmill::${_warpmill_component})
    set(warpmill_${_warpmill_component}_FOUND TRUE)
  elseif(warpmill_FIND_REQUIRED_${_warpmill_component})
    set(warpmill_FOUND FALSE)
    set(warpmill_NOT_FOUND_MESSAGE
        "There is no component '${_warpmill_component}'; ask for warpmilld, client or kernels")
  endif()
endforeach()
