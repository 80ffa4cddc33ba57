// Only the daemon knows how large a result will be. So a job is lent memory that the pool has free
// already; the results keep what they use of it, and the rest goes back. What did not fit stayed on
// the device, and a second job fetches it into new memory, which the next such job finds free.
#include <algorithm>
#include <limits>
#include <map>
#include <optional>

#include "base/status.h"
#include "clients/cpp/graph.h"
#include "clients/cpp/host_memory.h"
#include "clients/cpp/job.h"
#include "clients/cpp/plan_writer.h"

namespace warpmill::internal {
namespace {

constexpr size_t kSmallBytes = 8 << 10;  // An input this small travels inline.
constexpr size_t kSmallestLoan = 64 << 10;
constexpr size_t kWidestElement = 8;

struct Holdings final : Stake {
  explicit Holdings(std::shared_ptr<Pool> pool) : pool(std::move(pool)) {}

  void Forfeit() override {
    if (loan) pool->Retire(loan->bytes().data());
    for (const std::byte* destination : destinations) pool->Retire(destination);
  }

  const std::shared_ptr<Pool> pool;
  std::vector<AnyBuffer> copies;  // Of inputs.
  std::optional<Block> loan;
  std::vector<const std::byte*> destinations;  // The caller's own, in the pool.
};

// Whether a step's results may be much longer than any array that it reads.
bool CanGrow(const v1::Step& step) {
  return step.has_arange() || step.has_fill() || step.has_random() || step.has_concat() ||
         step.has_repeat() || step.has_merge() || step.has_histogram() || step.has_bincount();
}

class LocalJob {
 public:
  LocalJob(const Errand& errand, std::span<const Output> outputs)
      : errand_(errand), pool_(*errand.connection.pool()), outputs_(outputs) {}

  absl::StatusOr<std::vector<Result>> Run() && {
    RETURN_IF_ERROR(Submit(0));
    RETURN_IF_ERROR(FetchStrays());
    std::vector<Result> results;
    results.reserve(outputs_.size());
    for (size_t i = 0; i < outputs_.size(); ++i) {
      results.push_back(Deliver(outputs_[i], *std::move(results_[i])));
    }
    if (Report* report = errand_.options.report) *report = ToReport(reply_.report(), round_trips_);
    return results;
  }

 private:
  // One round trip, with a loan of at least `needed` bytes. Fills `results_`.
  absl::Status Submit(size_t needed) {
    v1::RunRequest run;
    ASSIGN_OR_RETURN(*run.mutable_plan(),
                     WritePlan(outputs_, [this](const Input& input) { return PlaceInput(input); }));
    size_t borrowers = 0;
    for (size_t i = 0; i < outputs_.size(); ++i) {
      v1::Output& output = *run.mutable_plan()->mutable_outputs(static_cast<int>(i));
      RETURN_IF_ERROR(SetTarget(outputs_[i], output));
      borrowers += output.place() == v1::Output::LENT;
    }
    if (borrowers > 0) {
      ASSIGN_OR_RETURN(lent_,
                       Lend(needed, needed > 0 ? needed : MostUseful(run.plan(), borrowers)));
      share_of_loan_ = lent_.size() / borrowers;
      *run.mutable_lent() = lent_;
    }
    // The caller is free to reuse a destination on return, so the job must have ended by then. If
    // the daemon cannot say so, the sign is that another serves in its place.
    const bool wait = !holdings_->destinations.empty();
    absl::StatusOr<v1::RunReply> reply = errand_.Run(std::move(run), {wait, holdings_});
    if (wait && absl::IsUnavailable(reply.status())) errand_.connection.Current({}).IgnoreError();
    ASSIGN_OR_RETURN(reply_, std::move(reply));
    return Collect();
  }

  absl::StatusOr<v1::Array> PlaceInput(const Input& input) {
    longest_input_ = std::max(longest_input_, input.length);
    ASSIGN_OR_RETURN(v1::Array array, errand_.Declare(input));
    if (array.has_resident()) return array;
    const std::span bytes = input.bytes;
    if (pool_.Holds(bytes)) {
      ASSIGN_OR_RETURN(*array.mutable_shared(), Locate(bytes));
    } else if (bytes.size() <= kSmallBytes && inline_bytes_ + bytes.size() <= kInlineBudget) {
      inline_bytes_ += bytes.size();
      SetPacked(bytes, array);
    } else {
      ASSIGN_OR_RETURN(*array.mutable_shared(), CopyToPool(bytes));
    }
    return array;
  }

  // Copies the same memory only once, however many inputs name it.
  absl::StatusOr<v1::Extent> CopyToPool(std::span<const std::byte> bytes) {
    const auto [entry, fresh] = copied_.try_emplace({bytes.data(), bytes.size()});
    if (fresh) {
      ASSIGN_OR_RETURN(AnyBuffer copy, errand_.Allocate(Type::kUint8, bytes.size()));
      Copy(bytes, copy.bytes().data());
      ASSIGN_OR_RETURN(entry->second, Locate(copy.bytes()));
      holdings_->copies.push_back(std::move(copy));
    }
    return entry->second;
  }

  absl::StatusOr<v1::Extent> Locate(std::span<const std::byte> bytes) const {
    return pool_.Locate(bytes, errand_.workspace, errand_.cutoff.deadline);
  }

  // The output's destination, if it has one that the daemon can write to.
  const AnyBuffer* SharedDestination(const Output& output) const {
    const auto* destination = std::get_if<AnyBuffer>(&output.target);
    return destination != nullptr && pool_.Holds(destination->bytes()) ? destination : nullptr;
  }

  absl::Status SetTarget(const Output& output, v1::Output& message) {
    if (const AnyBuffer* destination = SharedDestination(output)) {
      ASSIGN_OR_RETURN(*message.mutable_destination(), Locate(destination->bytes()));
      holdings_->destinations.push_back(destination->bytes().data());
    } else if (Asks(output, Place::kResident)) {
      message.set_place(v1::Output::RESIDENT);
    } else {
      message.set_place(Asks(output, Place::kInline) ? v1::Output::PACKED : v1::Output::LENT);
    }
    return absl::OkStatus();
  }

  // In bytes. It only keeps a small job from holding memory that another thread's could use.
  size_t MostUseful(const v1::Plan& plan, size_t borrowers) const {
    if (std::ranges::any_of(plan.steps(), CanGrow)) return std::numeric_limits<size_t>::max();
    return borrowers * Block::Padded(longest_input_ * kWidestElement);
  }

  absl::StatusOr<v1::Extent> Lend(size_t needed, size_t most) {
    ASSIGN_OR_RETURN(Block loan, pool_.Take(std::max(needed, kSmallestLoan), most,
                                            errand_.workspace, errand_.cutoff.deadline));
    return Locate(holdings_->loan.emplace(std::move(loan)).bytes());
  }

  // Gives everything in the reply an owner, and only then finds fault with it.
  absl::Status Collect() {
    results_.resize(outputs_.size());
    std::map<uint64_t, int> in_loan;  // By offset.
    for (int i = 0; i < reply_.outputs_size(); ++i) {
      const v1::Array& array = reply_.outputs(i);
      if (array.has_resident()) {
        results_[i].emplace(errand_.Adopt(array));
      } else if (array.has_packed() || array.length() == 0) {
        results_[i].emplace(FromPacked(array));
      } else if (const AnyBuffer* room = SharedDestination(outputs_[i])) {
        results_[i].emplace(AnyBuffer(FromWire(array.type()),
                                      room->bytes().first(SizeInBytes(array)), nullptr,
                                      array.scalar()));
      } else {
        in_loan.emplace(array.shared().offset(), i);
      }
    }
    DivideLoan(in_loan);
    holdings_->loan.reset();
    holdings_->copies.clear();
    return CheckResults(outputs_, reply_);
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
          Rehouse(holdings_->loan->TakeFront(size).AsBuffer(type, size, array.scalar())));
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
      if (auto room = errand_.Allocate(result.type(), size); room.ok()) {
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

    LocalJob fetch(errand_, strays);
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

  const Errand& errand_;
  Pool& pool_;
  const std::span<const Output> outputs_;

  const std::shared_ptr<Holdings> holdings_ = std::make_shared<Holdings>(errand_.connection.pool());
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

absl::StatusOr<std::vector<Result>> RunLocalJob(const Errand& errand,
                                                std::span<const Output> outputs) {
  return LocalJob(errand, outputs).Run();
}

}  // namespace warpmill::internal
