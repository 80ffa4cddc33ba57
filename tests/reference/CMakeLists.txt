# It links nothing of the product's. Most of the conformance suite's time is spent here.
add_library(warpmill_reference answer.cc elements.cc folds.cc select.cc sort.cc)
target_include_directories(warpmill_reference PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_options(warpmill_reference PRIVATE -O2)
