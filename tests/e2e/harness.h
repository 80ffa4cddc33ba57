// A real warpmilld, and raw stubs to talk to it.
#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "base/descriptor.h"
#include "tests/support/eventually.h"
#include "tests/support/memfd.h"
#include "tests/support/requests.h"
#include "tests/support/status.h"
#include "warpmill/local_daemon.h"
#include "warpmill/v1/service.grpc.pb.h"

namespace warpmill::e2e {

using absl::StatusCode;

// "--devices=" and WARPMILL_TEST_DEVICE, or else the CPU.
std::string DeviceFlag();
LocalDaemon StartDaemon(std::vector<std::string> flags = {});
// So many INT64 keys take that device milliseconds to sort.
int64_t LongJobLength();

absl::Status ToStatus(const grpc::Status& status);

inline StatusCode CodeOf(const v1::WorkspaceReply& reply) {
  return static_cast<StatusCode>(reply.error().code());
}

inline auto Fails(StatusCode code, const std::string& text) {
  return StatusIs(code, testing::HasSubstr(text));
}

// A connection to the gRPC socket of a socket directory.
class Connection {
 public:
  explicit Connection(std::string directory);

  const std::string& directory() const { return directory_; }
  v1::Warpmill::Stub& stub() const { return *stub_; }

  absl::StatusOr<v1::RunReply> Run(const v1::RunRequest& request,
                                   absl::Duration timeout = absl::InfiniteDuration()) const;
  absl::StatusOr<uint64_t> Upload(std::span<const v1::UploadRequest> chunks) const;
  absl::StatusOr<std::string> Download(const v1::DownloadRequest& request) const;
  v1::DescribeReply Describe() const;
  // One message each way, for services that have no stubs here.
  absl::StatusOr<std::string> CallRaw(const std::string& method, const std::string& request) const;

  // Whether a small job gives the right answer.
  bool Serves() const;
  // Whether the daemon has no workspace, job, region or array.
  bool IsEmpty() const;

 private:
  std::string directory_;
  std::shared_ptr<grpc::Channel> channel_;
  std::unique_ptr<v1::Warpmill::Stub> stub_;
};

// A connection to the descriptor socket.
class RegionLink {
 public:
  explicit RegionLink(const std::string& directory);

  void Send(std::string packet, const std::vector<int>& descriptors) const;
  absl::StatusOr<uint64_t> Receive() const;

 private:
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

  // How many entries a directory under the daemon's /proc/PID has, or lines a file there.
  static int64_t CountInProc(std::string_view name);

  static inline std::unique_ptr<LocalDaemon> daemon_;
  const Connection connection_{daemon_->address()};
  std::unique_ptr<Session> session_ = std::make_unique<Session>(connection_);
};

}  // namespace warpmill::e2e
