#include "tests/bench/upload.h"

#include <future>
#include <memory>
#include <optional>
#include <span>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "base/wire.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/security/credentials.h"
#include "grpcpp/security/server_credentials.h"
#include "grpcpp/server_builder.h"
#include "warpmill/client.h"
#include "warpmill/local_daemon.h"
#include "warpmill/v1/service.grpc.pb.h"

namespace warpmill::bench {
namespace {

constexpr size_t kConnections = 4;
constexpr char kTenant[] = "uploader";
constexpr uint64_t kStep = 0x9e3779b97f4a7c15;  // Word i is i times this.

class Sink final : public v1::Warpmill::Service {
  grpc::Status Upload(grpc::ServerContext*, grpc::ServerReader<v1::UploadRequest>* reader,
                      v1::UploadReply* reply) override {
    for (v1::UploadRequest request; reader->Read(&request);) {
      reply->set_size(reply->size() + request.data().size());
    }
    return grpc::Status::OK;
  }
};

std::unique_ptr<grpc::Server> Serve(Sink& sink, const KeyPair& identity, int& port) {
  grpc::SslServerCredentialsOptions tls;
  tls.pem_key_cert_pairs.push_back({identity.key, identity.certificate});
  grpc::ServerBuilder builder;
  builder.AddListeningPort("127.0.0.1:0", grpc::SslServerCredentials(tls), &port);
  builder.RegisterService(&sink);
  return builder.BuildAndStart();
}

absl::Status Send(v1::Warpmill::Stub* stub, std::span<const v1::UploadRequest> chunks) {
  grpc::ClientContext context;
  v1::UploadReply reply;
  const auto writer = stub->Upload(&context, &reply);
  for (const v1::UploadRequest& chunk : chunks) writer->Write(chunk);
  writer->WritesDone();
  const grpc::Status status = writer->Finish();
  if (status.ok() && reply.size() == chunks.size() * kChunkBytes) return absl::OkStatus();
  return absl::InternalError(
      absl::StrCat("the bare server took ", reply.size(), " bytes: ", status.error_message()));
}

}  // namespace

UploadTrial::UploadTrial(size_t bytes)
    : site_({Site::Tenant{kTenant}}), words_(bytes / sizeof(uint64_t)) {
  for (size_t i = 0; i < words_.size(); ++i) words_[i] = i * kStep;
}

absl::StatusOr<double> UploadTrial::TimeOurs(std::string_view devices,
                                             const Stopwatch& stopwatch) const {
  LocalDaemonOptions options{.flags = site_.Flags(devices)};
  options.flags.emplace_back("--nowarm_up");
  ASSIGN_OR_RETURN(const LocalDaemon daemon, LocalDaemon::Start(options));
  ASSIGN_OR_RETURN(const std::string address, daemon.TcpAddress());
  ASSIGN_OR_RETURN(const Client client,
                   Client::Connect(Site::WithToken(site_.directory(), kTenant, address)));

  std::optional<Resident> array;
  const auto upload = [&] {
    ASSIGN_OR_RETURN(array, client.Upload(words_));
    return absl::OkStatus();
  };
  ASSIGN_OR_RETURN(const double ms, stopwatch.MedianMs(upload, [&] { array.reset(); }));

  const Array expected = Arange(words_.size(), {.type = Type::kUint64}) * kStep;
  ASSIGN_OR_RETURN(const auto first, client.Compute<int64_t>(Mismatch(*array, expected)));
  if (first.item() < 0) return ms;
  return absl::DataLossError(absl::StrCat("the resident array is wrong at ", first.item()));
}

absl::StatusOr<double> UploadTrial::TimePeer(const Stopwatch& stopwatch) const {
  Sink sink;
  int port = 0;
  const std::unique_ptr<grpc::Server> server = Serve(sink, site_.authority().IssueServer(), port);
  if (server == nullptr) return absl::UnavailableError("the bare server did not start");

  grpc::ChannelArguments own_connection;
  own_connection.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  own_connection.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  const auto tls = grpc::SslCredentials({.pem_root_certs = site_.authority().certificate()});
  std::vector<std::unique_ptr<v1::Warpmill::Stub>> stubs(kConnections);
  for (std::unique_ptr<v1::Warpmill::Stub>& stub : stubs) {
    stub = v1::Warpmill::NewStub(
        grpc::CreateCustomChannel(absl::StrCat("127.0.0.1:", port), tls, own_connection));
  }

  const std::span bytes = std::as_bytes(std::span(words_));
  std::vector<v1::UploadRequest> chunks(bytes.size() / kChunkBytes);
  for (size_t i = 0; i < chunks.size(); ++i)
    chunks[i].set_data(&bytes[i * kChunkBytes], kChunkBytes);
  const size_t share = chunks.size() / kConnections;
  return stopwatch.MedianMs([&] {
    std::vector<std::future<absl::Status>> senders(kConnections);
    for (size_t i = 0; i < kConnections; ++i) {
      senders[i] = std::async(std::launch::async, Send, stubs[i].get(),
                              std::span(chunks).subspan(i * share, share));
    }
    absl::Status status;
    for (std::future<absl::Status>& sender : senders) status.Update(sender.get());
    return status;
  });
}

}  // namespace warpmill::bench
