# Runs at install time, and makes the installed programs relocatable: the libraries that they link
# go to lib/, which becomes their only run path. The C library, the driver and NVRTC stay the
# machine's own.
file(GLOB programs "${CMAKE_INSTALL_PREFIX}/bin/*")
list(FILTER programs EXCLUDE REGEX "/run-tests$")

file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${programs} RESOLVED_DEPENDENCIES_VAR libraries
     PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|dl|m|pthread|resolv|rt|util)\\.so")

# Conda's libraries find each other through $ORIGIN already.
file(MAKE_DIRECTORY "${CMAKE_INSTALL_PREFIX}/lib")
foreach(library IN LISTS libraries)
  cmake_path(GET library FILENAME name)
  execute_process(COMMAND "${CMAKE_STRIP}" -o "${CMAKE_INSTALL_PREFIX}/lib/${name}" "${library}"
                  COMMAND_ERROR_IS_FATAL ANY)
endforeach()

foreach(program IN LISTS programs)
  file(RPATH_SET FILE "${program}" NEW_RPATH "$ORIGIN/../lib")
endforeach()
