add_library(warpmill_kernels INTERFACE)
add_library(warpmill::kernels ALIAS warpmill_kernels)
target_include_directories(warpmill_kernels INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>)
target_compile_features(warpmill_kernels INTERFACE cxx_std_20 $<INSTALL_INTERFACE:cuda_std_20>)
