// Where gRPC's security meets Access.
#pragma once

#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_context.h>

#include <memory>

#include "server/rpc/access.h"

namespace warpmill::rpc {

// They refer to `context`.
Credentials CredentialsOf(grpc::ServerContext& context, Transport transport);

// TLS for one port. Each handshake uses the certificates of the policy in force, which must have
// some. A call that proves no identity ends at its headers, before it costs a thread or a parse,
// unless it is for health or reflection. The result outlives the server, and `access` the result.
std::shared_ptr<grpc::ServerCredentials> TlsCredentials(const Access& access);

}  // namespace warpmill::rpc
