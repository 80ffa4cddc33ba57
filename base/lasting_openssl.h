// For one source file of any library that has gRPC speak TLS.
#pragma once

#include <openssl/crypto.h>

namespace warpmill {

// gRPC's threads outlive main(), and free what they hold of OpenSSL while its own exit handler does
// the same. This leaves the handler out, which works only before anything else has used OpenSSL.
inline const int kLastingOpenSsl = OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);

}  // namespace warpmill
