# The component `development`, which find_package(warpmill) finds, and `development_bundled`, which
# frees it from the build's environment.
include(CMakePackageConfigHelpers)

set(package_dir lib/cmake/warpmill)

# The installed warpmill::client is one archive of the client and the internal libraries under it.
add_library(warpmill_archive STATIC)
set(client_dependencies "")
foreach(part warpmill_client warpmill_base warpmill_service warpmill_messages)
  target_sources(warpmill_archive PRIVATE $<TARGET_OBJECTS:${part}>)
  get_target_property(linked ${part} LINK_LIBRARIES)
  list(APPEND client_dependencies ${linked})
endforeach()
list(FILTER client_dependencies EXCLUDE REGEX "^warpmill")
list(REMOVE_DUPLICATES client_dependencies)

set_target_properties(warpmill_archive PROPERTIES OUTPUT_NAME warpmill EXPORT_NAME client
                                                  LINKER_LANGUAGE CXX)
target_compile_features(warpmill_archive INTERFACE cxx_std_23)
target_link_libraries(warpmill_archive INTERFACE $<INSTALL_INTERFACE:warpmill::dependencies>)
install(TARGETS warpmill_archive EXPORT warpmill
        ARCHIVE DESTINATION lib COMPONENT development INCLUDES DESTINATION include)
install(DIRECTORY clients/cpp/include/ DESTINATION include COMPONENT development)

# These headers include each other as kernels/..., too common a name to put in include/ itself.
set_target_properties(warpmill_kernels PROPERTIES EXPORT_NAME kernels)
install(TARGETS warpmill_kernels EXPORT warpmill INCLUDES DESTINATION include/warpmill-kernels)
install(DIRECTORY kernels DESTINATION include/warpmill-kernels COMPONENT development
        FILES_MATCHING PATTERN *.h PATTERN *.cuh)

configure_file(cmake/install_dependencies.cmake.in package/warpmill-dependencies.cmake @ONLY)
configure_file(cmake/install_config.cmake package/warpmill-config.cmake COPYONLY)
write_basic_package_version_file(package/warpmill-config-version.cmake COMPATIBILITY SameMinorVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${package_dir} COMPONENT development)
install(EXPORT warpmill NAMESPACE warpmill:: FILE warpmill-targets.cmake DESTINATION ${package_dir}
        COMPONENT development)

get_target_property(absl_include_dir absl::config INTERFACE_INCLUDE_DIRECTORIES)
install(DIRECTORY ${absl_include_dir}/absl DESTINATION include
        COMPONENT development_bundled EXCLUDE_FROM_ALL)
install(FILES cmake/install_bundled.cmake RENAME warpmill-bundled.cmake
        DESTINATION ${package_dir} COMPONENT development_bundled EXCLUDE_FROM_ALL)
