#include "clients/cpp/workspace.h"

#include <algorithm>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "base/address.h"
#include "base/status.h"
#include "base/wire.h"
#include "clients/cpp/diagnosis.h"
#include "clients/cpp/link.h"
#include "clients/cpp/sockets.h"
#include "clients/cpp/stream.h"
#include "clients/cpp/transfers.h"

namespace warpmill::internal {
namespace {

absl::StatusOr<v1::LocalReply> AskLocally(const Endpoint& endpoint, const v1::LocalRequest& request,
                                          std::optional<int> descriptor, absl::Time deadline) {
  ASSIGN_OR_RETURN(const std::string packet,
                   Exchange(endpoint.directory / kRegionsSocket, request.SerializeAsString(),
                            descriptor, deadline));
  v1::LocalReply reply;
  if (!reply.ParseFromString(packet)) return absl::InternalError("the daemon's reply is garbled");
  if (reply.has_error()) return ToStatus(reply.error());
  return reply;
}

// The client's own token, or else, on this node, one that stands for its uid. May be null.
absl::StatusOr<std::shared_ptr<Token>> Identify(const Endpoint& endpoint, absl::Time deadline) {
  if (endpoint.token != nullptr || endpoint.remote()) return endpoint.token;
  v1::LocalRequest request;
  request.mutable_identify();
  ASSIGN_OR_RETURN(const v1::LocalReply reply, AskLocally(endpoint, request, {}, deadline));
  return Token::Fixed({"the daemon's answer to `identify`", reply.token()});
}

class GrpcWorkspace final : public Workspace {
 public:
  GrpcWorkspace(Endpoint endpoint, uint64_t lineage, std::shared_ptr<const Link> link)
      : endpoint_(std::move(endpoint)),
        lineage_(lineage),
        link_(std::move(link)),
        stream_(*link_) {}

  absl::Status Start(absl::Time deadline) {
    ASSIGN_OR_RETURN(name_, stream_.Open(deadline));
    transfers_.emplace(endpoint_, link_, name_);
    return absl::OkStatus();
  }

  void Close() override { stream_.Close(); }
  absl::Status status() const override { return stream_.status(); }
  bool ending() const override { return stream_.ending(); }
  uint64_t lineage() const override { return lineage_; }
  void Release(uint64_t handle) override { stream_.Release(handle); }
  absl::Status AwaitReleases(absl::Time deadline) override {
    return stream_.AwaitReleases(deadline);
  }

  absl::StatusOr<v1::WorkspaceReply> Call(v1::WorkspaceRequest request, const Cutoff& cutoff,
                                          Lateness lateness) override {
    RETURN_IF_ERROR(cutoff.status());
    if (cutoff.deadline != absl::InfiniteFuture()) {
      const int64_t left = absl::ToInt64Nanoseconds(cutoff.deadline - absl::Now());
      request.set_timeout_nanos(std::max<int64_t>(left, 1));
    }
    // Too large a message would end the stream, and with it the workspace.
    constexpr size_t kTagAndJobBytes = 23;
    if (const size_t size = request.ByteSizeLong() + kTagAndJobBytes; size > kMaxMessageBytes) {
      return absl::ResourceExhaustedError(
          absl::StrCat("the job's request takes ", size, " bytes, and the limit is ",
                       kMaxMessageBytes, "; split the job with Persist"));
    }
    return stream_.Call(std::move(request), lateness.wait ? Cutoff{.stop = cutoff.stop} : cutoff,
                        std::move(lateness.stake));
  }

  absl::StatusOr<uint64_t> Attach(int memfd, absl::Time deadline) override {
    RETURN_IF_ERROR(status());
    // A region whose handle is never read stays mapped until the workspace closes, so a short
    // deadline does not cut off a daemon that is merely pinning it.
    deadline = std::max(deadline, absl::Now() + absl::Seconds(2));
    v1::LocalRequest request;
    request.mutable_attach()->set_workspace(name_);
    const absl::StatusOr<v1::LocalReply> reply = AskLocally(endpoint_, request, memfd, deadline);
    if (!reply.ok()) return Interpret(reply.status());
    return reply->region();
  }

  absl::Status Upload(uint64_t resident, std::span<const std::byte> from,
                      const Cutoff& cutoff) override {
    return Interpret(transfers_->Upload(resident, from, cutoff));
  }

  absl::Status Download(uint64_t resident, std::span<std::byte> to, const Cutoff& cutoff) override {
    return Interpret(transfers_->Download(resident, to, cutoff));
  }

  absl::StatusOr<v1::DescribeReply> Describe(const Cutoff& cutoff) override {
    absl::StatusOr<v1::DescribeReply> reply = link_->Describe(cutoff);
    RETURN_IF_ERROR(Interpret(reply.status()));
    return reply;
  }

 private:
  // A call beside the stream may learn of the daemon's end before the stream does. It names only
  // what this client holds, so NOT_FOUND means that it has reached another daemon.
  absl::Status Interpret(absl::Status status) {
    if (absl::IsUnauthenticated(status)) status = ExplainRefusal(endpoint_, status);
    if (!absl::IsUnavailable(status) && !absl::IsNotFound(status)) return status;
    stream_.ExpectEnd();
    return LostDaemon(status.message());
  }

  const Endpoint endpoint_;
  const uint64_t lineage_;
  const std::shared_ptr<const Link> link_;
  Stream stream_;
  std::string name_;
  std::optional<Transfers> transfers_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<Workspace>> Workspace::Open(const Endpoint& endpoint,
                                                           uint64_t lineage, absl::Time deadline) {
  if (!endpoint.remote()) RETURN_IF_ERROR(CheckSocketDirectory(endpoint));
  ASSIGN_OR_RETURN(std::shared_ptr<Token> token, Identify(endpoint, deadline));
  ASSIGN_OR_RETURN(std::shared_ptr<const Link> link, Link::Dial(endpoint, std::move(token)));
  auto workspace = std::make_shared<GrpcWorkspace>(endpoint, lineage, std::move(link));
  const absl::Status status = workspace->Start(deadline);
  if (status.ok()) return workspace;
  workspace->Close();
  return ExplainRefusal(endpoint, status);
}

absl::StatusOr<uint64_t> Handle::In(const std::shared_ptr<Workspace>& workspace) const {
  if (IsIn(workspace)) return value_;
  return absl::NotFoundError(
      lineage_ == workspace->lineage()
          ? "a resident array was lost in a restart of the daemon or a disconnection; make it again"
          : "a resident array is of use only to the client that made it");
}

absl::Status LostDaemon(std::string_view why) {
  return absl::UnavailableError(absl::StrCat("lost the daemon, and with it all resident arrays (",
                                             why, "); the next call connects again"));
}

}  // namespace warpmill::internal
