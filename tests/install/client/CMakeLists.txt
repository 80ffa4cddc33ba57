# Another project, which sorts in the installed daemon through the installed client.
cmake_minimum_required(VERSION 4.4)
project(uses_client LANGUAGES CXX)

find_package(warpmill 0.1 REQUIRED)

add_executable(sort sort.cc)
target_link_libraries(sort PRIVATE warpmill::client)

enable_testing()
add_test(NAME sort COMMAND sort $<TARGET_FILE:warpmill::warpmilld>)
