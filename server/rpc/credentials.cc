#include "server/rpc/credentials.h"

#include <grpc/credentials.h>
#include <grpc/grpc_security.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace warpmill::rpc {
namespace {

constexpr char kAuthorization[] = "authorization";

std::vector<std::string> CertificateNames(const grpc_auth_context* peer) {
  std::vector<std::string> names;
  for (const char* kind : {GRPC_X509_CN_PROPERTY_NAME, GRPC_X509_SAN_PROPERTY_NAME}) {
    grpc_auth_property_iterator found = grpc_auth_context_find_properties_by_name(peer, kind);
    while (const grpc_auth_property* name = grpc_auth_property_iterator_next(&found)) {
      if (name->value_length > 0) names.emplace_back(name->value, name->value_length);
    }
  }
  return names;
}

std::string_view View(const grpc_slice& slice) {
  return {reinterpret_cast<const char*>(GRPC_SLICE_START_PTR(slice)), GRPC_SLICE_LENGTH(slice)};
}

std::optional<std::string_view> Find(std::span<const grpc_metadata> headers, std::string_view key) {
  for (const grpc_metadata& header : headers) {
    if (View(header.key) == key) return View(header.value);
  }
  return std::nullopt;
}

// Built on the C API: the C++ one takes new certificates only from paths fixed at the start, and
// whether or not they are right.
class RotatingTls final : public grpc::ServerCredentials {
 public:
  // A client certificate is always asked for, so that a CA can be added while the daemon runs.
  explicit RotatingTls(const Access& access)
      : ServerCredentials(grpc_ssl_server_credentials_create_with_options(
            grpc_ssl_server_credentials_create_options_using_config_fetcher(
                GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_AND_VERIFY, Fetch, this))),
        access_(access) {
    grpc_server_credentials_set_auth_metadata_processor(c_creds(),
                                                        {.process = Screen, .state = this});
  }

 private:
  // Comes before each handshake, for one at a time.
  static grpc_ssl_certificate_config_reload_status Fetch(
      void* object, grpc_ssl_server_certificate_config** config) {
    RotatingTls& self = *static_cast<RotatingTls*>(object);
    const std::shared_ptr<const Policy> policy = self.access_.policy();
    if (policy->tls == self.in_use_) return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
    self.in_use_ = policy->tls.value();
    const grpc_ssl_pem_key_cert_pair pair = {.private_key = self.in_use_.key.c_str(),
                                             .cert_chain = self.in_use_.certificates.c_str()};
    *config = grpc_ssl_server_certificate_config_create(
        policy->accepts_certificates() ? self.in_use_.client_authorities.c_str() : nullptr, &pair,
        1);
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
  }

  static void Screen(void* object, grpc_auth_context* peer, const grpc_metadata* metadata,
                     size_t count, grpc_process_auth_metadata_done_cb done, void* call) {
    const std::span headers(metadata, count);
    const std::string_view method = Find(headers, ":path").value_or("");
    absl::Status verdict;
    if (!method.starts_with("/grpc.health.") && !method.starts_with("/grpc.reflection.")) {
      verdict = static_cast<RotatingTls*>(object)->access_.Check(
          {Transport::kTcp, Find(headers, kAuthorization), CertificateNames(peer)});
    }
    done(call, nullptr, 0, nullptr, 0, static_cast<grpc_status_code>(verdict.code()),
         std::string(verdict.message()).c_str());
  }

  const Access& access_;
  Policy::Tls in_use_;
};

}  // namespace

Credentials CredentialsOf(grpc::ServerContext& context, Transport transport) {
  Credentials credentials = {.transport = transport};
  const auto [header, end] = context.client_metadata().equal_range(kAuthorization);
  if (header != end) {
    credentials.authorization.emplace(header->second.data(), header->second.size());
  } else if (transport == Transport::kTcp) {
    const std::unique_ptr<grpc_auth_context, decltype(&grpc_auth_context_release)> peer(
        grpc_call_auth_context(context.c_call()), grpc_auth_context_release);
    credentials.certificate_names = CertificateNames(peer.get());
  }
  return credentials;
}

std::shared_ptr<grpc::ServerCredentials> TlsCredentials(const Access& access) {
  return std::make_shared<RotatingTls>(access);
}

}  // namespace warpmill::rpc
