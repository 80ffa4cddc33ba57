#include "clients/cpp/stream.h"

#include <algorithm>
#include <utility>

#include "base/status.h"

namespace warpmill::internal {

absl::StatusOr<std::string> Stream::Open(absl::Time deadline) {
  const auto greeting = std::make_shared<Pending>();
  {
    Lock lock(mutex_);
    pending_[kUnasked] = greeting;
  }
  link_.stub().async()->OpenWorkspace(&context_, this);
  AddHold();  // Lets other threads start writes, until a read fails.
  StartRead(&incoming_);
  StartCall();
  ASSIGN_OR_RETURN(const v1::WorkspaceReply reply, Await(*greeting, deadline));
  return reply.opened();
}

void Stream::Close() {
  context_.TryCancel();
  Lock lock(mutex_);
  while (!done_) finished_.wait(mutex_);
}

absl::Status Stream::status() const {
  Lock lock(mutex_);
  return status_;
}

bool Stream::ending() const {
  Lock lock(mutex_);
  return ending_ || !writable_;
}

void Stream::ExpectEnd() {
  Lock lock(mutex_);
  ending_ = true;
}

absl::StatusOr<v1::WorkspaceReply> Stream::Call(v1::WorkspaceRequest request, const Cutoff& cutoff,
                                                std::shared_ptr<Stake> stake) {
  const auto pending = std::make_shared<Pending>();
  pending->stake = std::move(stake);
  const bool stoppable = request.has_run() && cutoff.stop.stop_possible();
  uint64_t tag = 0;
  {
    Lock lock(mutex_);
    RETURN_IF_ERROR(status_);
    if (stoppable) request.mutable_run()->set_job(last_tag_ + 1);
    tag = Send(std::move(request));
    pending_[tag] = pending;
  }
  const std::stop_callback on_stop(stoppable ? cutoff.stop : std::stop_token(),
                                   [&] { Cancel(tag); });
  return Await(*pending, cutoff.deadline);
}

void Stream::Release(uint64_t handle) {
  v1::WorkspaceRequest request;
  request.mutable_release()->add_handles(handle);
  Lock lock(mutex_);
  if (writable_) releasing_.insert(Send(std::move(request)));
}

absl::Status Stream::AwaitReleases(absl::Time deadline) {
  Lock lock(mutex_);
  for (const uint64_t last = last_tag_; !releasing_.empty() && *releasing_.begin() <= last;) {
    RETURN_IF_ERROR(Wait(finished_, deadline));
  }
  return absl::OkStatus();
}

uint64_t Stream::Send(v1::WorkspaceRequest request) {
  request.set_tag(++last_tag_);
  if (writable_) {
    outgoing_.push_back(std::move(request));
    if (outgoing_.size() == 1) StartWrite(&outgoing_.front());
  }
  return last_tag_;
}

void Stream::Cancel(uint64_t job) {
  v1::WorkspaceRequest request;
  request.mutable_cancel()->set_job(job);
  Lock lock(mutex_);
  Send(std::move(request));
}

absl::Status Stream::Wait(std::condition_variable_any& changed, absl::Time deadline) {
  RETURN_IF_ERROR(status_);
  const absl::Duration left = deadline - absl::Now();
  if (left <= absl::ZeroDuration()) {
    return absl::DeadlineExceededError("the deadline passed before the daemon answered");
  }
  changed.wait_for(mutex_, absl::ToChronoNanoseconds(std::min(left, absl::Hours(1))));
  return absl::OkStatus();
}

absl::StatusOr<v1::WorkspaceReply> Stream::Await(Pending& pending, absl::Time deadline) {
  Lock lock(mutex_);
  while (!pending.reply) {
    if (absl::Status status = Wait(pending.changed, deadline); !status.ok()) {
      pending.abandoned = true;
      return status;
    }
  }
  if (pending.reply->has_error()) return ToStatus(pending.reply->error());
  return *std::move(pending.reply);
}

void Stream::Deliver(v1::WorkspaceReply reply) {
  std::shared_ptr<Pending> pending;
  {
    Lock lock(mutex_);
    if (releasing_.erase(reply.tag()) != 0) finished_.notify_all();
    auto entry = pending_.extract(reply.tag());
    if (!entry) return;
    pending = std::move(entry.mapped());
    // A daemon whose device is stuck gives this answer with no promise that the job has ended.
    ending_ = reply.error().code() == static_cast<int>(absl::StatusCode::kUnavailable);
    if (ending_ && pending->stake != nullptr) pending->stake->Forfeit();
    if (!pending->abandoned) {
      pending->stake = nullptr;  // Never the last reference: the caller still has its own.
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

void Stream::OnReadDone(bool ok) {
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

void Stream::OnWriteDone(bool ok) {
  Lock lock(mutex_);
  outgoing_.pop_front();
  writable_ &= ok;
  if (writable_ && !outgoing_.empty()) StartWrite(&outgoing_.front());
}

void Stream::OnDone(const grpc::Status& status) {
  absl::flat_hash_map<uint64_t, std::shared_ptr<Pending>> unanswered;
  {
    Lock lock(mutex_);
    status_ = pending_.contains(kUnasked) && !status.ok()
                  ? ToStatus(status)
                  : LostDaemon(status.ok() ? "it closed the workspace" : status.error_message());
    unanswered.swap(pending_);
    for (const auto& [tag, pending] : unanswered) {
      if (pending->stake != nullptr) pending->stake->Forfeit();
      pending->changed.notify_one();
    }
  }
  unanswered.clear();
  Lock lock(mutex_);
  done_ = true;
  finished_.notify_all();
}

}  // namespace warpmill::internal
