// Only the daemon knows how large a result will be. So a job is lent memory that the pool has free
// already; the results keep what they use of it, and the rest goes back. What did not fit stayed on
// the device, and a second job fetches it into new memory, which the next such job finds free.
#include "clients/cpp/job.h"

#include <algorithm>
#include <limits>
#include <map>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "clients/cpp/graph.h"
#include "clients/cpp/host_memory.h"
#include "clients/cpp/plan_writer.h"

namespace warpmill::internal {
namespace {

constexpr size_t kSmallBytes = 8 << 10;    // An input this small travels inline,
constexpr size_t kInlineBudget = 1 << 20;  // unless the request has this much inline already.
constexpr size_t kSmallestLoan = 64 << 10;
constexpr size_t kWidestElement = 8;

// The memory that a job may touch until the daemon has answered, deadline or not.
struct Holdings {
  std::vector<AnyBuffer> copies;  // Of inputs.
  std::optional<Block> loan;
};

AnyBuffer Own(Block block, Type type, size_t size, bool scalar) {
  const std::span bytes = block.bytes().first(size);
  return {type, bytes, std::make_shared<Block>(std::move(block)), scalar};
}

size_t SizeInBytes(const v1::Array& array) {
  return array.length() * Width(FromWire(array.type()));
}

bool Asks(const Output& output, Place place) {
  const Place* asked = std::get_if<Place>(&output.target);
  return asked != nullptr && *asked == place;
}

// Whether a result is what the caller asked for.
absl::Status Check(const Output& output, const v1::Array& result, int index) {
  const auto* destination = std::get_if<AnyBuffer>(&output.target);
  const Type type = FromWire(result.type());
  for (const Type wanted : {output.type.value_or(type), destination ? destination->type() : type}) {
    if (wanted == type) continue;
    return absl::InvalidArgumentError(absl::StrCat("outputs[", index, "] is ", type, ", not ",
                                                   wanted, "; ask for that type, or use Cast"));
  }
  if (destination == nullptr || SizeInBytes(result) <= destination->bytes().size()) {
    return absl::OkStatus();
  }
  return absl::OutOfRangeError(absl::StrCat("outputs[", index, "] has ", result.length(),
                                            " elements, but its destination has room for ",
                                            destination->size()));
}

// Whether a step's results may be much longer than any array that it reads.
bool CanGrow(const v1::Step& step) {
  return step.has_arange() || step.has_fill() || step.has_random() || step.has_concat() ||
         step.has_repeat() || step.has_merge() || step.has_histogram() || step.has_bincount();
}

Report ToReport(const v1::Report& report, int round_trips) {
  return {.device = report.device(),
          .queue = absl::Nanoseconds(report.queue_nanos()),
          .compile = absl::Nanoseconds(report.compile_nanos()),
          .copy = absl::Nanoseconds(report.copy_nanos()),
          .compute = absl::Nanoseconds(report.compute_nanos()),
          .stages = report.stages(),
          .launches = report.launches(),
          .compiles = report.compiles(),
          .peak_bytes = report.peak_bytes(),
          .round_trips = round_trips};
}

class Job {
 public:
  Job(const Connection& connection, std::span<const Output> outputs, const CallOptions& options)
      : connection_(connection), outputs_(outputs), options_(options) {}

  absl::StatusOr<std::vector<Result>> Run() && {
    RETURN_IF_ERROR(Submit(0));
    RETURN_IF_ERROR(FetchStrays());
    std::vector<Result> results;
    results.reserve(outputs_.size());
    for (size_t i = 0; i < outputs_.size(); ++i) {
      results.push_back(Deliver(outputs_[i], *std::move(results_[i])));
    }
    if (options_.report != nullptr) *options_.report = ToReport(reply_.report(), round_trips_);
    return results;
  }

 private:
  // One round trip, with a loan of at least `needed` bytes. Fills `results_`.
  absl::Status Submit(size_t needed) {
    v1::WorkspaceRequest request;
    v1::RunRequest& run = *request.mutable_run();
    run.set_unfused(options_.unfused);
    ASSIGN_OR_RETURN(*run.mutable_plan(),
                     WritePlan(outputs_, [this](const Input& input) { return PlaceInput(input); }));
    Workspace::Lateness lateness{.keep = holdings_};
    size_t borrowers = 0;
    for (size_t i = 0; i < outputs_.size(); ++i) {
      v1::Output& output = *run.mutable_plan()->mutable_outputs(static_cast<int>(i));
      SetTarget(outputs_[i], output);
      borrowers += output.place() == v1::Output::LENT;
      lateness.wait |= output.has_destination();  // The caller would be free to reuse it.
    }
    if (borrowers > 0) {
      ASSIGN_OR_RETURN(lent_,
                       Lend(needed, needed > 0 ? needed : MostUseful(run.plan(), borrowers)));
      share_of_loan_ = lent_.size() / borrowers;
      *run.mutable_lent() = lent_;
    }
    ASSIGN_OR_RETURN(
        v1::WorkspaceReply reply,
        connection_.workspace->Call(std::move(request), options_.deadline, std::move(lateness)));
    reply_ = std::move(*reply.mutable_ran());
    return Collect();
  }

  absl::StatusOr<v1::Array> PlaceInput(const Input& input) {
    longest_input_ = std::max(longest_input_, input.length);
    v1::Array array;
    array.set_type(ToWire(input.type));
    array.set_scalar(input.scalar);
    const std::span bytes = input.bytes;
    if (input.handle != nullptr) {
      ASSIGN_OR_RETURN(const uint64_t handle, input.handle->In(*connection_.workspace));
      array.set_resident(handle);
    } else if (auto extent = connection_.pool->Locate(bytes)) {
      *array.mutable_shared() = *std::move(extent);
    } else if (bytes.size() <= kSmallBytes && inline_bytes_ + bytes.size() <= kInlineBudget) {
      inline_bytes_ += bytes.size();
      array.set_packed(std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
    } else {
      ASSIGN_OR_RETURN(*array.mutable_shared(), CopyToPool(bytes));
    }
    return array;
  }

  // Copies the same memory only once, however many inputs name it.
  absl::StatusOr<v1::Extent> CopyToPool(std::span<const std::byte> bytes) {
    const auto [entry, fresh] = copied_.try_emplace({bytes.data(), bytes.size()});
    if (fresh) {
      ASSIGN_OR_RETURN(AnyBuffer copy,
                       connection_.Allocate(Type::kUint8, bytes.size(), options_.deadline));
      Copy(bytes, copy.bytes().data());
      entry->second = *connection_.pool->Locate(copy.bytes());
      holdings_->copies.push_back(std::move(copy));
    }
    return entry->second;
  }

  // The output's destination, if it has one that the daemon can write to.
  std::optional<v1::Extent> SharedDestination(const Output& output) const {
    const auto* destination = std::get_if<AnyBuffer>(&output.target);
    return destination != nullptr ? connection_.pool->Locate(destination->bytes()) : std::nullopt;
  }

  void SetTarget(const Output& output, v1::Output& message) const {
    if (auto extent = SharedDestination(output)) {
      *message.mutable_destination() = *std::move(extent);
    } else if (Asks(output, Place::kResident)) {
      message.set_place(v1::Output::RESIDENT);
    } else {
      message.set_place(Asks(output, Place::kInline) ? v1::Output::PACKED : v1::Output::LENT);
    }
  }

  // In bytes. It only keeps a small job from holding memory that another thread's could use.
  size_t MostUseful(const v1::Plan& plan, size_t borrowers) const {
    if (std::ranges::any_of(plan.steps(), CanGrow)) return std::numeric_limits<size_t>::max();
    return borrowers * Block::Padded(longest_input_ * kWidestElement);
  }

  absl::StatusOr<v1::Extent> Lend(size_t needed, size_t most) {
    ASSIGN_OR_RETURN(Block loan, connection_.pool->Take(std::max(needed, kSmallestLoan), most,
                                                        options_.deadline));
    return *connection_.pool->Locate(holdings_->loan.emplace(std::move(loan)).bytes());
  }

  // Gives everything in the reply an owner, and only then finds fault with it.
  absl::Status Collect() {
    if (reply_.outputs_size() != std::ssize(outputs_)) {
      return absl::InternalError("the daemon's reply has the wrong number of outputs");
    }
    results_.resize(outputs_.size());
    std::map<uint64_t, int> in_loan;  // By offset.
    for (int i = 0; i < reply_.outputs_size(); ++i) {
      const v1::Array& array = reply_.outputs(i);
      const Type type = FromWire(array.type());
      if (array.has_resident()) {
        results_[i].emplace(connection_.Adopt(array));
      } else if (array.has_packed() || array.length() == 0) {
        const AnyBuffer buffer = NewPrivateBuffer(type, array.packed().size(), array.scalar());
        Copy(std::as_bytes(std::span(array.packed())), buffer.bytes().data());
        results_[i].emplace(buffer);
      } else if (SharedDestination(outputs_[i])) {
        const std::span room = std::get<AnyBuffer>(outputs_[i].target).bytes();
        results_[i].emplace(
            AnyBuffer(type, room.first(SizeInBytes(array)), nullptr, array.scalar()));
      } else {
        in_loan.emplace(array.shared().offset(), i);
      }
    }
    DivideLoan(in_loan);
    holdings_->loan.reset();
    holdings_->copies.clear();
    for (int i = 0; i < reply_.outputs_size(); ++i) {
      RETURN_IF_ERROR(Check(outputs_[i], reply_.outputs(i), i));
    }
    return absl::OkStatus();
  }

  void DivideLoan(const std::map<uint64_t, int>& in_loan) {
    uint64_t position = lent_.offset();
    for (const auto& [offset, i] : in_loan) {
      const v1::Array& array = reply_.outputs(i);
      const Type type = FromWire(array.type());
      const size_t size = SizeInBytes(array);
      holdings_->loan->TakeFront(offset - position);
      position = offset + Block::Padded(size);
      results_[i].emplace(
          Rehouse(Own(holdings_->loan->TakeFront(size), type, size, array.scalar())));
    }
  }

  // A result that is kept would make its whole region unfit for the next large job, so one that is
  // tiny beside its share of the loan moves out. The rest of the loan is still held: it moves
  // elsewhere.
  AnyBuffer Rehouse(AnyBuffer result) const {
    const size_t size = result.bytes().size();
    std::optional<AnyBuffer> home;
    if (size <= kSmallBytes) {
      home = NewPrivateBuffer(result.type(), size, result.scalar());
    } else if (size < share_of_loan_ / 16) {
      if (auto room = connection_.Allocate(result.type(), size, options_.deadline); room.ok()) {
        home = *std::move(room);
      }
    }
    if (!home) return result;
    Copy(result.bytes(), home->bytes().data());
    return *std::move(home);
  }

  // Brings over the results that stayed on the device for want of room.
  absl::Status FetchStrays() {
    std::vector<Output> strays;
    std::vector<size_t> indices;
    size_t needed = 0;  // By all results, so that next time they fit in one loan.
    for (size_t i = 0; i < outputs_.size(); ++i) {
      if (Asks(outputs_[i], Place::kResident)) continue;
      const v1::Array& array = reply_.outputs(static_cast<int>(i));
      if (!SharedDestination(outputs_[i]) || array.has_resident()) {
        needed += Block::Padded(SizeInBytes(array));
      }
      if (!array.has_resident()) continue;
      strays.emplace_back(std::get<Resident>(*results_[i]));
      indices.push_back(i);
    }
    if (strays.empty()) return absl::OkStatus();

    Job fetch(connection_, strays, options_);
    RETURN_IF_ERROR(fetch.Submit(needed));
    ++round_trips_;
    for (size_t i = 0; i < indices.size(); ++i) {
      if (!std::holds_alternative<AnyBuffer>(*fetch.results_[i])) {
        return absl::InternalError("the daemon left a result resident that had room in the loan");
      }
      results_[indices[i]] = std::move(fetch.results_[i]);
    }
    const v1::Report& cost = fetch.reply_.report();
    v1::Report& report = *reply_.mutable_report();
    report.set_queue_nanos(report.queue_nanos() + cost.queue_nanos());
    report.set_copy_nanos(report.copy_nanos() + cost.copy_nanos() + cost.compute_nanos());
    return absl::OkStatus();
  }

  // Puts a result in the caller's destination, if there is one and it is not there yet.
  static Result Deliver(const Output& output, Result result) {
    const auto* destination = std::get_if<AnyBuffer>(&output.target);
    if (destination == nullptr) return result;
    const AnyBuffer& buffer = std::get<AnyBuffer>(result);
    const std::span written = destination->bytes().first(buffer.bytes().size());
    if (buffer.bytes().data() != written.data()) Copy(buffer.bytes(), written.data());
    return AnyBuffer(buffer.type(), written, destination->owner(), buffer.scalar());
  }

  const Connection& connection_;
  const std::span<const Output> outputs_;
  const CallOptions& options_;

  const std::shared_ptr<Holdings> holdings_ = std::make_shared<Holdings>();
  std::map<std::pair<const std::byte*, size_t>, v1::Extent> copied_;
  size_t inline_bytes_ = 0;
  size_t longest_input_ = 0;  // In elements.
  v1::Extent lent_;
  size_t share_of_loan_ = 0;  // In bytes, for each output that may go there.
  int round_trips_ = 1;
  v1::RunReply reply_;
  std::vector<std::optional<Result>> results_;
};

}  // namespace

Resident Connection::Adopt(const v1::Array& array) const {
  return Graph::AddResident(array, std::make_shared<Handle>(workspace, array.resident()));
}

absl::StatusOr<AnyBuffer> Connection::Allocate(Type type, size_t size, absl::Time deadline) const {
  ASSIGN_OR_RETURN(Block block, pool->Take(size, size, deadline));
  return Own(std::move(block), type, size, false);
}

absl::StatusOr<std::vector<Result>> RunJob(const Connection& connection,
                                           std::span<const Output> outputs,
                                           const CallOptions& options) {
  RETURN_IF_ERROR(connection.workspace->status());
  return Job(connection, outputs, options).Run();
}

}  // namespace warpmill::internal
