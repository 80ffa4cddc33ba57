#include "clients/cpp/transfers.h"

#include <algorithm>
#include <thread>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "base/wire.h"
#include "google/protobuf/io/coded_stream.h"
#include "grpcpp/completion_queue.h"
#include "grpcpp/generic/generic_stub.h"

namespace warpmill::internal {
namespace {

constexpr size_t kLeastStripe = 2 * kChunkBytes;
constexpr int kDials = 6;
// A lane that could not reach its daemon costs later transfers nothing for so long.
constexpr absl::Duration kLaneRest = absl::Seconds(30);

// `request` with `data` as its field of that name, which saves the copy into a message. One copy
// stays: gRPC may hold a slice after its call has timed out, when the caller's memory may be gone.
grpc::ByteBuffer Encode(const v1::UploadRequest& request, std::span<const std::byte> data) {
  constexpr uint8_t kDataTag = v1::UploadRequest::kDataFieldNumber << 3 | 2;  // Length-delimited.
  uint8_t prefix[16] = {kDataTag};
  uint8_t* const end =
      google::protobuf::io::CodedOutputStream::WriteVarint64ToArray(data.size(), prefix + 1);
  const grpc::Slice slices[] = {grpc::Slice(request.SerializeAsString().append(prefix, end)),
                                grpc::Slice(data.data(), data.size())};
  return {slices, std::size(slices)};
}

// `request` names the array, and the offset of `from` in it.
absl::Status Send(const Link& link, v1::UploadRequest request, std::span<const std::byte> from,
                  const Cutoff& cutoff) {
  grpc::CompletionQueue queue;
  const auto succeeded = [&queue] {
    void* tag = nullptr;
    bool ok = false;
    return queue.Next(&tag, &ok) && ok;
  };
  Link::Context context(link, cutoff);
  const auto call = grpc::GenericStub(link.channel())
                        .PrepareCall(&context, "/warpmill.v1.Warpmill/Upload", &queue);
  void* const tag = call.get();
  call->StartCall(tag);
  // Each chunk is encoded while the step before it is under way.
  bool open = true;
  for (size_t sent = 0; open && sent < from.size(); sent += kChunkBytes) {
    const grpc::ByteBuffer message =
        Encode(request, from.subspan(sent, std::min(kChunkBytes, from.size() - sent)));
    request.set_offset(request.offset() + kChunkBytes);
    open = succeeded();
    if (open) call->Write(message, tag);
  }
  if (open && succeeded()) {
    call->WritesDone(tag);
    succeeded();
  }
  grpc::ByteBuffer reply;
  call->Read(&reply, tag);
  succeeded();
  grpc::Status status;
  call->Finish(&status, tag);
  succeeded();
  return ToStatus(status);
}

absl::Status Receive(const Link& link, const v1::DownloadRequest& request, std::span<std::byte> to,
                     const Cutoff& cutoff) {
  Link::Context context(link, cutoff);
  const auto reader = link.stub().Download(&context, request);
  size_t received = 0;
  for (v1::DownloadReply reply; reader->Read(&reply);) {
    const auto chunk = std::as_bytes(std::span(reply.data()));
    if (received + chunk.size() <= to.size()) std::ranges::copy(chunk, to.data() + received);
    received += chunk.size();
  }
  RETURN_IF_ERROR(ToStatus(reader->Finish()));
  if (received == to.size()) return absl::OkStatus();
  return absl::InternalError(absl::StrCat("the daemon sent ", received, " bytes of ", to.size()));
}

}  // namespace

absl::Status Transfers::Upload(uint64_t resident, std::span<const std::byte> from,
                               const Cutoff& cutoff) {
  const auto send = [&](const Link& link, Range range) {
    v1::UploadRequest request;
    request.set_workspace(workspace_);
    request.set_resident(resident);
    request.set_offset(range.begin);
    return Send(link, std::move(request), from.subspan(range.begin, range.size), cutoff);
  };
  return Stripe(from.size(), send, cutoff);
}

absl::Status Transfers::Download(uint64_t resident, std::span<std::byte> to, const Cutoff& cutoff) {
  const auto receive = [&](const Link& link, Range range) {
    v1::DownloadRequest request;
    request.set_workspace(workspace_);
    request.set_resident(resident);
    request.set_offset(range.begin);
    request.set_size(range.size);
    return Receive(link, request, to.subspan(range.begin, range.size), cutoff);
  };
  return Stripe(to.size(), receive, cutoff);
}

absl::Status Transfers::Stripe(size_t size, Move move, const Cutoff& cutoff) {
  if (size == 0) return absl::OkStatus();
  const size_t count = std::clamp<size_t>(size / kLeastStripe, 1, kStripes);
  if (count == 1) return move(*own_, {0, size});

  const auto boundary = [&](size_t i) {
    return i == count ? size : size / kChunkBytes * i / count * kChunkBytes;
  };
  const auto stripe = [&](size_t i) { return Range{boundary(i), boundary(i + 1) - boundary(i)}; };
  std::array<absl::Status, kStripes> outcomes;
  {
    std::vector<std::jthread> others;
    for (size_t i = 1; i < count; ++i) {
      others.emplace_back([&, i] { outcomes[i] = MoveOn(lanes_[i - 1], stripe(i), move, cutoff); });
    }
    outcomes[0] = move(*own_, stripe(0));
  }
  if (!absl::IsResourceExhausted(outcomes[0])) RETURN_IF_ERROR(outcomes[0]);
  // One at a time, which also suits a tenant whose quota of streams refused a stripe.
  for (size_t i = 0; i < count; ++i) {
    if (!outcomes[i].ok()) RETURN_IF_ERROR(move(*own_, stripe(i)));
  }
  return absl::OkStatus();
}

absl::Status Transfers::MoveOn(Lane& lane, Range range, Move move, const Cutoff& cutoff) {
  const std::shared_ptr<const Link> link = LinkOf(lane, cutoff);
  absl::Status status = move(*link, range);
  if (!status.ok() && !absl::IsResourceExhausted(status) && cutoff.status().ok()) {
    Lock lock(mutex_);
    if (lane.link == link) lane = {};
  }
  return status;
}

std::shared_ptr<const Link> Transfers::LinkOf(Lane& lane, const Cutoff& cutoff) {
  {
    Lock lock(mutex_);
    if (lane.link != nullptr) return lane.link;
    if (absl::Now() < lane.next_dial) return own_;
    lane.next_dial = absl::InfiniteFuture();  // Other threads do without it meanwhile.
  }
  const std::shared_ptr<const Link> link = DialSameDaemon(cutoff.Within(endpoint_.connect_timeout));
  Lock lock(mutex_);
  lane = {link, cutoff.status().ok() ? absl::Now() + kLaneRest : absl::InfinitePast()};
  return link != nullptr ? link : own_;
}

std::shared_ptr<const Link> Transfers::DialSameDaemon(const Cutoff& cutoff) const {
  const absl::StatusOr<v1::DescribeReply> home = own_->Describe(cutoff);
  for (int i = 0; i < kDials && home.ok() && cutoff.status().ok(); ++i) {
    absl::StatusOr<std::shared_ptr<const Link>> link = Link::Dial(endpoint_, own_->token());
    if (!link.ok()) break;
    const absl::StatusOr<v1::DescribeReply> found = (*link)->Describe(cutoff);
    if (found.ok() && found->instance() == home->instance()) return *std::move(link);
  }
  return nullptr;
}

}  // namespace warpmill::internal
