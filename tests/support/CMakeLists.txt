find_package(OpenSSL 3 REQUIRED)

add_library(warpmill_certificates STATIC certificates.cc)
target_link_libraries(warpmill_certificates PUBLIC warpmill_base absl::time PRIVATE OpenSSL::Crypto)

add_library(warpmill_site STATIC site.cc)
target_link_libraries(warpmill_site PUBLIC warpmill_certificates warpmill_client)
