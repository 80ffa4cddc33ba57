find_package(OpenSSL 3 REQUIRED)

add_library(warpmill_certificates STATIC certificates.cc)
target_link_libraries(warpmill_certificates PUBLIC warpmill_base absl::time PRIVATE OpenSSL::Crypto)
