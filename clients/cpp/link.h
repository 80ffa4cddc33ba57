// One gRPC connection to a daemon.
#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "clients/cpp/credentials.h"
#include "clients/cpp/cutoff.h"
#include "clients/cpp/endpoint.h"
#include "grpcpp/channel.h"
#include "grpcpp/client_context.h"
#include "warpmill/v1/service.grpc.pb.h"

namespace warpmill::internal {

// Thread-safe. It connects at its first call, and again by itself if the connection ends: behind a
// load balancer, perhaps to another daemon.
class Link {
 public:
  // For one call, which carries the link's token and ends at `cutoff`.
  class Context : public grpc::ClientContext {
   public:
    Context(const Link& link, const Cutoff& cutoff);

   private:
    std::stop_callback<std::function<void()>> on_stop_;
  };

  // `token` may be null.
  static absl::StatusOr<std::shared_ptr<const Link>> Dial(const Endpoint& endpoint,
                                                          std::shared_ptr<Token> token);

  Link(std::shared_ptr<grpc::Channel> channel, std::shared_ptr<Token> token)
      : channel_(std::move(channel)),
        stub_(v1::Warpmill::NewStub(channel_)),
        token_(std::move(token)) {}

  const std::shared_ptr<grpc::Channel>& channel() const { return channel_; }
  v1::Warpmill::Stub& stub() const { return *stub_; }
  const std::shared_ptr<Token>& token() const { return token_; }

  absl::StatusOr<v1::DescribeReply> Describe(const Cutoff& cutoff) const;

 private:
  const std::shared_ptr<grpc::Channel> channel_;
  const std::unique_ptr<v1::Warpmill::Stub> stub_;
  const std::shared_ptr<Token> token_;
};

inline absl::Status ToStatus(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

}  // namespace warpmill::internal
