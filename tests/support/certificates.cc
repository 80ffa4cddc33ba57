#include "tests/support/certificates.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <atomic>
#include <cstdint>
#include <initializer_list>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"

namespace warpmill {
namespace {

template <class T, auto kFree>
using Owned = std::unique_ptr<T, decltype([](T* object) { kFree(object); })>;

}  // namespace

struct CertificateAuthority::Holder {
  std::shared_ptr<EVP_PKEY> key{EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free};
  std::shared_ptr<X509> certificate{X509_new(), X509_free};
};

namespace {

using Holder = CertificateAuthority::Holder;

struct Extension {
  int id;
  std::string value;  // As in OpenSSL's configuration files.
};

int64_t NextSerial() {
  static std::atomic<int64_t> last = 0;
  return ++last;
}

// With no `issuer`, the certificate signs itself.
Holder Issue(const Holder* issuer, std::string_view name, absl::Duration lifetime,
             std::initializer_list<Extension> extensions) {
  Holder holder;
  if (issuer == nullptr) issuer = &holder;
  X509* const certificate = holder.certificate.get();
  CHECK(X509_set_version(certificate, X509_VERSION_3));
  CHECK(ASN1_INTEGER_set_int64(X509_get_serialNumber(certificate), NextSerial()));
  const absl::Duration start = -absl::AbsDuration(lifetime) * 2;
  CHECK(X509_gmtime_adj(X509_getm_notBefore(certificate), absl::ToInt64Seconds(start)));
  CHECK(X509_gmtime_adj(X509_getm_notAfter(certificate), absl::ToInt64Seconds(lifetime)));
  CHECK(X509_set_pubkey(certificate, holder.key.get()));
  CHECK(X509_NAME_add_entry_by_NID(
      X509_get_subject_name(certificate), NID_commonName, MBSTRING_UTF8,
      reinterpret_cast<const unsigned char*>(name.data()), static_cast<int>(name.size()), -1, 0));
  CHECK(X509_set_issuer_name(certificate, X509_get_subject_name(issuer->certificate.get())));

  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer->certificate.get(), certificate, nullptr, nullptr, 0);
  for (const auto& [id, value] : extensions) {
    const Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
        X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str()));
    CHECK(extension != nullptr && X509_add_ext(certificate, extension.get(), -1)) << value;
  }
  CHECK(X509_sign(certificate, issuer->key.get(), EVP_sha256()));
  return holder;
}

std::string Contents(BIO* memory) {
  char* start = nullptr;
  const size_t size = BIO_get_mem_data(memory, &start);
  return {start, size};
}

KeyPair ToPem(const Holder& holder) {
  const Owned<BIO, BIO_free> certificate(BIO_new(BIO_s_mem())), key(BIO_new(BIO_s_mem()));
  CHECK(PEM_write_bio_X509(certificate.get(), holder.certificate.get()));
  CHECK(
      PEM_write_bio_PrivateKey(key.get(), holder.key.get(), nullptr, nullptr, 0, nullptr, nullptr));
  return {Contents(certificate.get()), Contents(key.get())};
}

KeyPair IssueLeaf(const Holder& issuer, std::string_view name, const std::string& other_names,
                  const char* purpose, absl::Duration lifetime) {
  return ToPem(Issue(&issuer, name, lifetime,
                     {{NID_basic_constraints, "critical,CA:FALSE"},
                      {NID_authority_key_identifier, "keyid"},
                      {NID_ext_key_usage, purpose},
                      {NID_subject_alt_name, other_names}}));
}

}  // namespace

CertificateAuthority::CertificateAuthority()
    : root_(std::make_shared<Holder>(Issue(nullptr, absl::StrCat("test authority ", NextSerial()),
                                           kLifetime,
                                           {{NID_basic_constraints, "critical,CA:TRUE"},
                                            {NID_key_usage, "critical,keyCertSign"},
                                            {NID_subject_key_identifier, "hash"}}))),
      certificate_(ToPem(*root_).certificate) {}

KeyPair CertificateAuthority::IssueServer(absl::Duration lifetime) const {
  return IssueLeaf(*root_, "localhost", "DNS:localhost,IP:127.0.0.1", "serverAuth", lifetime);
}

KeyPair CertificateAuthority::IssueServerFor(std::string_view host) const {
  return IssueLeaf(*root_, host, absl::StrCat("DNS:", host), "serverAuth", kLifetime);
}

KeyPair CertificateAuthority::IssueClient(std::string_view name, absl::Duration lifetime) const {
  return IssueLeaf(*root_, name, absl::StrCat("DNS:", name), "clientAuth", lifetime);
}

}  // namespace warpmill
