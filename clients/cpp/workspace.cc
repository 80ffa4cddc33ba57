#include "clients/cpp/workspace.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/address.h"
#include "base/mutex.h"
#include "base/status.h"
#include "base/wire.h"
#include "clients/cpp/sockets.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/security/credentials.h"
#include "warpmill/v1/service.grpc.pb.h"

namespace warpmill::internal {
namespace {

absl::Status ToStatus(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

std::unique_ptr<v1::Warpmill::Stub> NewStub(const std::filesystem::path& directory) {
  grpc::ChannelArguments arguments;
  // A connection of its own, so that it never inherits another's delay before reconnecting.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  return v1::Warpmill::NewStub(grpc::CreateCustomChannel(
      GrpcTarget(directory), grpc::InsecureChannelCredentials(), arguments));
}

struct Context : grpc::ClientContext {
  explicit Context(absl::Time deadline) { set_deadline(absl::ToChronoTime(deadline)); }
};

// Matches the replies on a workspace's stream to the threads that wait for them.
class Stream final : grpc::ClientBidiReactor<v1::WorkspaceRequest, v1::WorkspaceReply> {
 public:
  // Called once, before all else. Gives the workspace's name.
  absl::StatusOr<std::string> Open(v1::Warpmill::Stub& stub, absl::Time deadline) {
    const auto greeting = std::make_shared<Pending>();
    {
      Lock lock(mutex_);
      pending_[kUnasked] = greeting;
    }
    stub.async()->OpenWorkspace(&context_, this);
    AddHold();  // Lets other threads start writes, until a read fails.
    StartRead(&incoming_);
    StartCall();
    ASSIGN_OR_RETURN(const v1::WorkspaceReply reply, Await(*greeting, deadline));
    return reply.opened();
  }

  void Close() {
    context_.TryCancel();
    Lock lock(mutex_);
    while (!done_) finished_.wait(mutex_);
  }

  absl::Status status() const {
    Lock lock(mutex_);
    return status_;
  }

  absl::StatusOr<v1::WorkspaceReply> Call(v1::WorkspaceRequest request, absl::Time deadline,
                                          std::shared_ptr<const void> keep) {
    const auto pending = std::make_shared<Pending>();
    pending->keep = std::move(keep);
    {
      Lock lock(mutex_);
      RETURN_IF_ERROR(status_);
      pending_[Send(std::move(request))] = pending;
    }
    return Await(*pending, deadline);
  }

  void Release(uint64_t handle) {
    v1::WorkspaceRequest request;
    request.mutable_release()->add_handles(handle);
    Lock lock(mutex_);
    if (writable_) releasing_.insert(Send(std::move(request)));
  }

  absl::Status AwaitReleases(absl::Time deadline) {
    Lock lock(mutex_);
    for (const uint64_t last = last_tag_; !releasing_.empty() && *releasing_.begin() <= last;) {
      RETURN_IF_ERROR(Wait(finished_, deadline));
    }
    return absl::OkStatus();
  }

 private:
  static constexpr uint64_t kUnasked = 0;  // The tag of the first reply.

  // Guarded by `mutex_`, but never destroyed under it, since dropping `keep` may call Release().
  struct Pending {
    std::optional<v1::WorkspaceReply> reply;
    bool abandoned = false;
    std::condition_variable_any changed;
    std::shared_ptr<const void> keep;
  };

  // Gives the request's tag.
  uint64_t Send(v1::WorkspaceRequest request) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    request.set_tag(++last_tag_);
    if (writable_) {
      outgoing_.push_back(std::move(request));
      if (outgoing_.size() == 1) StartWrite(&outgoing_.front());
    }
    return last_tag_;
  }

  // Waits once on `changed`, unless the stream has ended or the deadline passed.
  absl::Status Wait(std::condition_variable_any& changed, absl::Time deadline)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    RETURN_IF_ERROR(status_);
    const absl::Duration left = deadline - absl::Now();
    if (left <= absl::ZeroDuration()) {
      return absl::DeadlineExceededError("the deadline passed before the daemon answered");
    }
    changed.wait_for(mutex_, absl::ToChronoNanoseconds(std::min(left, absl::Hours(1))));
    return absl::OkStatus();
  }

  absl::StatusOr<v1::WorkspaceReply> Await(Pending& pending, absl::Time deadline) {
    Lock lock(mutex_);
    while (!pending.reply) {
      if (absl::Status status = Wait(pending.changed, deadline); !status.ok()) {
        pending.abandoned = true;
        return status;
      }
    }
    if (pending.reply->has_error()) return internal::ToStatus(pending.reply->error());
    return *std::move(pending.reply);
  }

  void Deliver(v1::WorkspaceReply reply) {
    std::shared_ptr<Pending> pending;
    {
      Lock lock(mutex_);
      if (releasing_.erase(reply.tag()) != 0) finished_.notify_all();
      auto entry = pending_.extract(reply.tag());
      if (!entry) return;
      pending = std::move(entry.mapped());
      if (!pending->abandoned) {
        pending->keep = nullptr;  // Never the last reference: the caller still has its own.
        pending->reply = std::move(reply);
        reply.Clear();
      }
    }
    pending->changed.notify_one();
    if (reply.has_allocated()) Release(reply.allocated().resident());
    for (const v1::Array& output : reply.ran().outputs()) {
      if (output.has_resident()) Release(output.resident());
    }
  }

  void OnReadDone(bool ok) override {
    if (ok) {
      Deliver(std::move(incoming_));
      return StartRead(&incoming_);
    }
    {
      Lock lock(mutex_);
      writable_ = false;
    }
    RemoveHold();
  }

  void OnWriteDone(bool ok) override {
    Lock lock(mutex_);
    outgoing_.pop_front();
    writable_ &= ok;
    if (writable_ && !outgoing_.empty()) StartWrite(&outgoing_.front());
  }

  void OnDone(const grpc::Status& status) override {
    absl::flat_hash_map<uint64_t, std::shared_ptr<Pending>> unanswered;
    {
      Lock lock(mutex_);
      const std::string why = status.ok() ? "it closed the workspace" : status.error_message();
      status_ = pending_.contains(kUnasked) && !status.ok()
                    ? ToStatus(status)
                    : absl::UnavailableError(absl::StrCat(
                          "lost the daemon, and all resident arrays (", why, "); connect again"));
      unanswered.swap(pending_);
    }
    for (const auto& [tag, pending] : unanswered) pending->changed.notify_one();
    unanswered.clear();
    Lock lock(mutex_);
    done_ = true;
    finished_.notify_all();
  }

  grpc::ClientContext context_;
  v1::WorkspaceReply incoming_;

  mutable Mutex mutex_;
  absl::Status status_ ABSL_GUARDED_BY(mutex_);
  bool writable_ ABSL_GUARDED_BY(mutex_) = true;
  bool done_ ABSL_GUARDED_BY(mutex_) = false;
  std::set<uint64_t> releasing_ ABSL_GUARDED_BY(mutex_);  // The tags of unanswered releases.
  std::condition_variable_any finished_;                  // The stream has, or a release.
  uint64_t last_tag_ ABSL_GUARDED_BY(mutex_) = kUnasked;
  std::deque<v1::WorkspaceRequest> outgoing_
      ABSL_GUARDED_BY(mutex_);  // The first is being written.
  absl::flat_hash_map<uint64_t, std::shared_ptr<Pending>> pending_ ABSL_GUARDED_BY(mutex_);
};

class GrpcWorkspace final : public Workspace {
 public:
  explicit GrpcWorkspace(const std::filesystem::path& directory)
      : directory_(directory), stub_(NewStub(directory)) {}

  absl::Status Start(absl::Time deadline) {
    ASSIGN_OR_RETURN(name_, stream_.Open(*stub_, deadline));
    return absl::OkStatus();
  }

  void Close() override { stream_.Close(); }
  absl::Status status() const override { return stream_.status(); }
  void Release(uint64_t handle) override { stream_.Release(handle); }
  absl::Status AwaitReleases(absl::Time deadline) override {
    return stream_.AwaitReleases(deadline);
  }

  absl::StatusOr<v1::WorkspaceReply> Call(v1::WorkspaceRequest request, absl::Time deadline,
                                          Lateness lateness) override {
    if (deadline != absl::InfiniteFuture()) {
      request.set_timeout_nanos(absl::ToInt64Nanoseconds(deadline - absl::Now()));
      if (request.timeout_nanos() <= 0) {
        return absl::DeadlineExceededError("the deadline passed before the request was sent");
      }
    }
    // Too large a message would end the stream, and with it the workspace.
    constexpr size_t kTagBytes = 11;
    if (const size_t size = request.ByteSizeLong() + kTagBytes; size > kMaxMessageBytes) {
      return absl::ResourceExhaustedError(
          absl::StrCat("the job's request takes ", size, " bytes, and the limit is ",
                       kMaxMessageBytes, "; split the job with Persist"));
    }
    return stream_.Call(std::move(request), lateness.wait ? absl::InfiniteFuture() : deadline,
                        std::move(lateness.keep));
  }

  absl::StatusOr<uint64_t> Attach(int memfd, absl::Time deadline) override {
    // A region whose handle is never read stays mapped until the workspace closes, so a short
    // deadline does not cut off a daemon that is merely pinning it.
    deadline = std::max(deadline, absl::Now() + absl::Seconds(2));
    v1::AttachRequest request;
    request.set_workspace(name_);
    ASSIGN_OR_RETURN(
        const std::string packet,
        Exchange(directory_ / kRegionsSocket, request.SerializeAsString(), memfd, deadline));
    v1::AttachReply reply;
    if (!reply.ParseFromString(packet)) {
      return absl::InternalError("the daemon's AttachReply is garbled");
    }
    if (reply.has_error()) return internal::ToStatus(reply.error());
    return reply.region();
  }

  absl::Status Upload(uint64_t resident, std::span<const std::byte> from,
                      absl::Time deadline) override {
    Context context(deadline);
    v1::UploadReply reply;
    const auto writer = stub_->Upload(&context, &reply);
    v1::UploadRequest request;
    request.set_workspace(name_);
    request.set_resident(resident);
    do {
      const auto chunk = from.first(std::min(from.size(), kChunkBytes));
      request.set_data(chunk.data(), chunk.size());
      if (!writer->Write(request)) break;
      request.set_offset(request.offset() + chunk.size());
      from = from.subspan(chunk.size());
    } while (!from.empty());
    writer->WritesDone();
    return ToStatus(writer->Finish());
  }

  absl::Status Download(uint64_t resident, std::span<std::byte> to, absl::Time deadline) override {
    Context context(deadline);
    v1::DownloadRequest request;
    request.set_workspace(name_);
    request.set_resident(resident);
    const auto reader = stub_->Download(&context, request);
    size_t received = 0;
    for (v1::DownloadReply reply; reader->Read(&reply);) {
      const auto chunk = std::as_bytes(std::span(reply.data()));
      if (received + chunk.size() <= to.size()) std::ranges::copy(chunk, to.data() + received);
      received += chunk.size();
    }
    RETURN_IF_ERROR(ToStatus(reader->Finish()));
    if (received == to.size()) return absl::OkStatus();
    return absl::InternalError(
        absl::StrCat("the daemon sent ", received, " bytes of an array of ", to.size()));
  }

  absl::StatusOr<v1::DescribeReply> Describe(absl::Time deadline) override {
    Context context(deadline);
    v1::DescribeReply reply;
    RETURN_IF_ERROR(ToStatus(stub_->Describe(&context, {}, &reply)));
    return reply;
  }

 private:
  const std::filesystem::path directory_;
  const std::unique_ptr<v1::Warpmill::Stub> stub_;
  Stream stream_;
  std::string name_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<Workspace>> Workspace::Open(const std::filesystem::path& directory,
                                                           absl::Time deadline) {
  auto workspace = std::make_shared<GrpcWorkspace>(directory);
  absl::Status status = workspace->Start(deadline);
  if (status.ok()) return workspace;
  workspace->Close();
  return status;
}

}  // namespace warpmill::internal
