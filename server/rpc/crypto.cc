#include "server/rpc/crypto.h"

#include <openssl/err.h>
#include <openssl/hmac.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/sha.h>
#include <openssl/ssl.h>

#include <memory>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "base/lasting_openssl.h"

namespace warpmill::rpc {
namespace {

template <class T, auto Free>
using Owned = std::unique_ptr<T, decltype([](T* object) { Free(object); })>;
using Reader = Owned<BIO, BIO_free>;
using Certificate = Owned<X509, X509_free>;

const unsigned char* Bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

unsigned char* Room(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

Reader ReaderOf(std::string_view text) {
  return Reader(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
}

// OpenSSL would otherwise ask at the terminal.
int NoPassphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

Certificate NextCertificate(const Reader& reader) {
  return Certificate(PEM_read_bio_X509(reader.get(), nullptr, NoPassphrase, nullptr));
}

absl::Status Refusal(std::string_view what) {
  const char* const reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  return absl::InvalidArgumentError(
      absl::StrCat(what, " (", absl::NullSafeStringView(reason), ")"));
}

}  // namespace

std::string Digest(std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  CHECK(SHA256(Bytes(bytes), bytes.size(), Room(digest)) != nullptr);
  return digest;
}

std::string Sign(std::string_view key, std::string_view message) {
  std::string signature(SHA256_DIGEST_LENGTH, '\0');
  CHECK(HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), Bytes(message), message.size(),
             Room(signature), nullptr) != nullptr);
  return signature;
}

std::string RandomBytes(size_t size) {
  std::string bytes(size, '\0');
  CHECK_EQ(RAND_bytes(Room(bytes), static_cast<int>(size)), 1);
  return bytes;
}

absl::Status CheckCertificates(std::string_view certificates) {
  const Reader reader = ReaderOf(certificates);
  if (NextCertificate(reader) == nullptr) return Refusal("holds no PEM certificate");
  while (NextCertificate(reader) != nullptr) continue;
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    return Refusal("holds a damaged certificate");
  }
  ERR_clear_error();
  return absl::OkStatus();
}

absl::Status CheckKey(std::string_view key, std::string_view certificates) {
  const Owned<EVP_PKEY, EVP_PKEY_free> parsed(
      PEM_read_bio_PrivateKey(ReaderOf(key).get(), nullptr, NoPassphrase, nullptr));
  if (parsed == nullptr) return Refusal("holds no PEM private key that needs no passphrase");
  const Certificate certificate = NextCertificate(ReaderOf(certificates));
  if (X509_check_private_key(certificate.get(), parsed.get()) != 1) {
    return Refusal("is not the key of the first certificate in certificate_file");
  }
  const Owned<SSL_CTX, SSL_CTX_free> trial(SSL_CTX_new(TLS_server_method()));
  if (SSL_CTX_use_certificate(trial.get(), certificate.get()) != 1) {
    return Refusal("is the key of a certificate that is unfit for TLS");
  }
  return absl::OkStatus();
}

}  // namespace warpmill::rpc
