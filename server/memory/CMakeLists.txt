add_library(warpmill_memory STATIC address_space.cc allocator.cc page_table.cc region.cc)
target_link_libraries(warpmill_memory PUBLIC warpmill_base)
