// Raw stubs that talk to a real warpmilld.
#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <grpcpp/security/credentials.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/descriptor.h"
#include "tests/e2e/daemons.h"
#include "tests/support/certificates.h"
#include "tests/support/eventually.h"
#include "tests/support/memfd.h"
#include "tests/support/requests.h"
#include "tests/support/status.h"
#include "warpmill/v1/service.grpc.pb.h"

namespace warpmill::e2e {

using absl::StatusCode;

// So many INT64 keys take the tests' device milliseconds to sort.
int64_t LongJobLength();
// A scan of three inline numbers.
v1::RunRequest SmallJob();

absl::Status ToStatus(const grpc::Status& status);

inline StatusCode CodeOf(const v1::WorkspaceReply& reply) {
  return static_cast<StatusCode>(reply.error().code());
}

inline auto Fails(StatusCode code, const std::string& text) {
  return StatusIs(code, testing::HasSubstr(text));
}

// One connection to a daemon. Its calls carry `token`, unless that is empty.
class Connection {
 public:
  // To the gRPC socket of a socket directory. The first is as this process's uid, the daemon's
  // owner.
  explicit Connection(const std::string& directory);
  Connection(const std::string& directory, const std::string& token);

  // To HOST:PORT.
  static Connection Tls(const std::string& address, const CertificateAuthority& trusted,
                        const std::string& token, const KeyPair& own = {});
  static Connection Plain(const std::string& address);

  const std::shared_ptr<grpc::Channel>& channel() const { return channel_; }
  const std::string& directory() const { return directory_; }
  v1::Warpmill::Stub& stub() const { return *stub_; }

  absl::StatusOr<v1::RunReply> Run(const v1::RunRequest& request,
                                   absl::Duration timeout = absl::InfiniteDuration()) const;
  absl::StatusOr<uint64_t> Upload(std::span<const v1::UploadRequest> chunks) const;
  absl::StatusOr<std::string> Download(const v1::DownloadRequest& request) const;
  v1::DescribeReply Describe() const;
  // The name of the tenant that the daemon takes it for.
  absl::StatusOr<std::string> Caller() const;
  // Opens a workspace, and closes it again.
  absl::Status TryWorkspace() const;
  // Whether the health service says SERVING.
  absl::StatusOr<bool> Healthy() const;
  // One message each way, for services that have no stubs here.
  absl::StatusOr<std::string> CallRaw(const std::string& method, const std::string& request) const;

  // Whether SmallJob() gives the right answer.
  bool Serves() const;
  // Whether the daemon, as this tenant sees it, has no workspace, job, region or array.
  bool IsEmpty() const;

 private:
  Connection(const std::string& target,
             const std::shared_ptr<grpc::ChannelCredentials>& credentials,
             const std::string& token);
  absl::StatusOr<v1::DescribeReply> TryDescribe() const;

  std::string directory_;
  std::shared_ptr<grpc::Channel> channel_;
  std::unique_ptr<v1::Warpmill::Stub> stub_;
};

// A connection to the descriptor socket.
class RegionLink {
 public:
  explicit RegionLink(const std::string& directory);

  void Send(std::string packet, const std::vector<int>& descriptors) const;
  // The reply to an attach.
  absl::StatusOr<uint64_t> Receive() const;
  // The token for the uid that connected.
  std::string Identify() const;

 private:
  absl::StatusOr<v1::LocalReply> ReceiveAny() const;

  Descriptor socket_;
};

// An open workspace.
class Session {
 public:
  explicit Session(const Connection& connection);
  ~Session();

  const std::string& name() const { return name_; }

  void Send(const v1::WorkspaceRequest& request);
  void SendRun(uint64_t tag, const v1::RunRequest& request);
  // Fails only if the stream has ended.
  absl::StatusOr<v1::WorkspaceReply> Receive();
  // With nothing else in flight. A reply that holds an error fails too.
  absl::StatusOr<v1::WorkspaceReply> Call(const v1::WorkspaceRequest& request);
  absl::StatusOr<v1::RunReply> Run(const v1::RunRequest& request);

  std::string AttachPacket() const;
  absl::StatusOr<uint64_t> Attach(int descriptor) const;
  // These must succeed. Arrays are INT64.
  uint64_t Allocate(int64_t length);
  void Release(uint64_t handle);
  std::vector<int64_t> Download(uint64_t resident) const;

  // A job of so many sorts of LongJobLength() keys. With about the most that a plan can hold, it
  // runs until it is stopped, for all that a test can tell.
  static constexpr int kEndless = 4000;
  v1::RunRequest LongJob(int sorts = kEndless);

 private:
  const Connection& connection_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<v1::WorkspaceRequest, v1::WorkspaceReply>> stream_;
  std::string name_;
};

// The tests of a suite share a daemon. Each must leave it serving, and holding nothing.
class DaemonTest : public testing::Test {
 protected:
  static void SetUpTestSuite();
  static void TearDownTestSuite();
  void TearDown() override;

  static inline std::unique_ptr<LocalDaemon> daemon_;
  const Connection connection_{daemon_->address()};
  std::unique_ptr<Session> session_ = std::make_unique<Session>(connection_);
};

}  // namespace warpmill::e2e
