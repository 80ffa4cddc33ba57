# Of the product it links only the protocol's messages. Most of the conformance suite's time is
# spent here.
add_library(warpmill_reference answer.cc elements.cc expression.cc folding.cc folds.cc moving.cc
                               ordering.cc scope.cc sort.cc)
target_include_directories(warpmill_reference PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(warpmill_reference PRIVATE warpmill_messages)
target_compile_options(warpmill_reference PRIVATE -O2 -ffp-contract=off)
