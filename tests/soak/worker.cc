#include "tests/soak/worker.h"

#include <algorithm>
#include <cmath>
#include <condition_variable>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "base/mutex.h"
#include "base/status.h"
#include "tests/soak/problem.h"

namespace warpmill::soak {
namespace {

constexpr size_t kInputs = 3;  // That a client holds at once.
constexpr int64_t kSamples = 1000;
constexpr int64_t kUntouched = -1;
// A client that read every long result would leave the device idle.
constexpr int64_t kLongestAlwaysRead = 1 << 18;

// Asks for a stop after `delay`, unless it is destroyed first.
std::jthread StopAfter(absl::Duration delay, const std::stop_source& source) {
  return std::jthread([=](const std::stop_token& dismissed) {
    Mutex mutex;
    Lock lock(mutex);
    std::condition_variable_any().wait_for(mutex, dismissed, absl::ToChronoNanoseconds(delay),
                                           [] { return false; });
    source.request_stop();
  });
}

AnyBuffer NewOrdinary(Type type, int64_t length) {
  const auto words = std::make_shared_for_overwrite<int64_t[]>(length);
  return {type, std::as_writable_bytes(std::span(words.get(), length)).first(length * Width(type)),
          words};
}

class Worker {
 public:
  Worker(Client client, const WorkerOptions& options, Tally& tally)
      : client_(std::move(client)), options_(options), tally_(tally), random_(options.seed) {}

  // Makes an input or solves a problem. One step in five is cut short, if it is slow enough.
  absl::Status Step() {
    const bool hasty = OneIn(10);
    const bool fickle = !hasty && OneIn(9);
    const absl::Duration delay = absl::Microseconds(LogUniform(10, 30'000));
    const std::stop_source source;
    CallOptions call;
    std::jthread stopper;
    if (hasty) call.timeout = delay;
    if (fickle) {
      call.stop = source.get_token();
      stopper = StopAfter(delay, source);
    }

    const Client client = client_.With(call);
    const std::function<absl::Status()> earlier = std::exchange(recheck_, nullptr);
    absl::Status status = inputs_.empty() || OneIn(8) ? AddInput(client) : Solve(client);
    if (hasty && absl::IsDeadlineExceeded(status)) ++tally_.late;
    else if (fickle && absl::IsCancelled(status)) ++tally_.cancelled;
    else if (!status.ok()) return {status.code(), absl::StrCat(doing_, ": ", status.message())};
    return earlier ? earlier() : absl::OkStatus();
  }

 private:
  struct Input {
    Keys keys;
    Array array;
    std::string description;
  };

  bool OneIn(int count) { return random_() % count == 0; }

  int64_t LogUniform(double low, double high) {
    const double exponent = std::uniform_real_distribution(std::log(low), std::log(high))(random_);
    return std::llround(std::exp(exponent));
  }

  // A third are long and made on the device, which keeps it busy at no cost to the host.
  absl::Status AddInput(const Client& client) {
    const bool generated = OneIn(3);
    const auto longest = static_cast<double>(options_.max_length);
    const Keys keys = Keys::Draw(LogUniform(generated ? longest / 8 : 1, longest), random_);
    doing_ = absl::StrCat(keys.length, " ", keys.type, " keys with 2^", keys.ties, " ties, ");
    ASSIGN_OR_RETURN(Array array, generated ? Generate(client, keys) : Prepare(client, keys));
    if (inputs_.size() == kInputs) inputs_.erase(inputs_.begin());
    inputs_.push_back({keys, std::move(array), doing_});
    return absl::OkStatus();
  }

  absl::StatusOr<Array> Generate(const Client& client, const Keys& keys) {
    doing_ += "generated";
    return client.Persist(keys.Generate());
  }

  absl::StatusOr<Array> Prepare(const Client& client, const Keys& keys) {
    ASSIGN_OR_RETURN(const AnyBuffer buffer, NewBuffer(client, keys.type, keys.length));
    keys.Fill(buffer);
    if (OneIn(2)) return Array(buffer);
    if (OneIn(2)) {
      doing_ += ", persisted";
      return client.Persist(Array(buffer));
    }
    doing_ += ", uploaded";
    return client.Upload(keys.type, buffer.bytes());
  }

  absl::StatusOr<AnyBuffer> NewBuffer(const Client& client, Type type, int64_t length) {
    const bool allocated = OneIn(2);
    doing_ += allocated ? "in allocated memory" : "in ordinary memory";
    return allocated ? client.Allocate(type, length) : NewOrdinary(type, length);
  }

  absl::Status Solve(const Client& client) {
    const Input& input = inputs_[random_() % inputs_.size()];
    const Problem problem = Problem::Draw(input.keys, input.array, random_);
    doing_ = absl::StrCat(problem.name, " of ", input.description, "; result ");
    const bool read = problem.length <= kLongestAlwaysRead ? !OneIn(8) : OneIn(8);
    RETURN_IF_ERROR(read ? CheckHere(client, problem) : CheckOnDevice(client, problem));
    ++tally_.right;
    tally_.right_remotely += options_.remote;
    tally_.elements += input.keys.length;
    return absl::OkStatus();
  }

  // The device compares every element, and this process a sample.
  absl::Status CheckOnDevice(const Client& client, const Problem& problem) {
    doing_ += "checked on the device";
    const int64_t step = problem.length / kSamples + 1;
    ASSIGN_OR_RETURN(const auto results,
                     client.Compute<int64_t, int64_t>(Mismatch(problem.result, problem.expected),
                                                      Slice(problem.result, {.step = step})));
    const auto& [first, sample] = results;
    if (first.item() < 0) return problem.check(sample, step);
    return absl::DataLossError(absl::StrCat("element ", first.item(), " is wrong"));
  }

  absl::Status CheckHere(const Client& client, const Problem& problem) {
    ASSIGN_OR_RETURN(const AnyBuffer fetched, Fetch(client, problem));
    ASSIGN_OR_RETURN(const Buffer<int64_t> found, fetched.As<int64_t>());
    if (problem.length <= kLongestAlwaysRead) {
      RecheckLater([=, check = problem.check] { return check(found, 1); });
    }
    return problem.check(found, 1);
  }

  absl::StatusOr<AnyBuffer> Fetch(const Client& client, const Problem& problem) {
    switch (random_() % 4) {
      case 0:
        doing_ += "pooled";
        return client.Compute(problem.result);
      case 1:
        doing_ += "inline";
        return client.Compute(Output(problem.result, Place::kInline));
      case 2: {
        doing_ += "downloaded";
        ASSIGN_OR_RETURN(const Resident resident, client.Persist(problem.result));
        return client.Download(resident);
      }
      default:
        return FetchInto(client, problem);
    }
  }

  // After a call that failed, the destination is the caller's again: its job must not write there.
  absl::StatusOr<AnyBuffer> FetchInto(const Client& client, const Problem& problem) {
    ASSIGN_OR_RETURN(const AnyBuffer room, NewBuffer(client, Type::kInt64, problem.length));
    absl::StatusOr<AnyBuffer> written = client.Compute(Into(problem.result, room));
    if (written.ok()) return written;
    const Buffer<int64_t> words = *room.As<int64_t>();
    std::ranges::fill(words, kUntouched);
    RecheckLater([words] {
      if (std::ranges::count(words, kUntouched) == std::ssize(words)) return absl::OkStatus();
      return absl::DataLossError("a job wrote there after its call had failed");
    });
    return written;
  }

  // After the next step, which must leave this one's memory alone.
  void RecheckLater(std::function<absl::Status()> check) {
    recheck_ = [check = std::move(check), doing = doing_] {
      const absl::Status status = check();
      return absl::Status(status.code(), absl::StrCat(doing, ", a step later: ", status.message()));
    };
  }

  const Client client_;
  const WorkerOptions& options_;
  Tally& tally_;
  Generator random_;
  std::vector<Input> inputs_;
  std::function<absl::Status()> recheck_;
  std::string doing_;  // For the message of a failure.
};

}  // namespace

absl::Status Work(const WorkerOptions& options, Tally& tally) {
  ASSIGN_OR_RETURN(Client client, Client::Connect(options.client));
  Worker worker(std::move(client), options, tally);
  while (!tally.stop) RETURN_IF_ERROR(worker.Step());
  return absl::OkStatus();
}

}  // namespace warpmill::soak
