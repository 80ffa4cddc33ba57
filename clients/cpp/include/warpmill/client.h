// The connection to a daemon. Including this header is enough for all but LocalDaemon.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "warpmill/array.h"
#include "warpmill/buffer.h"
#include "warpmill/operations.h"
#include "warpmill/output.h"
#include "warpmill/report.h"
#include "warpmill/type.h"

namespace warpmill {
namespace internal {
class Connection;
}  // namespace internal

struct ClientOptions {
  // The daemon's socket directory, or HOST:PORT, which means TLS. By default, the daemon's own
  // default directory.
  std::string address = {};
  // Bounds Connect(), and the wait of a later call for a daemon that was lost.
  absl::Duration connect_timeout = absl::Seconds(10);
  // How much shared memory that no buffer uses is kept for reuse, until 30 s pass in which
  // none comes back. By default, a sixteenth of the machine's memory or of its container's limit.
  std::optional<size_t> max_idle_bytes = {};

  // A bearer token, or a file that holds one and is read again as it changes. With neither, a local
  // client is known by its uid, and a remote one by its certificate.
  std::string token = {};
  std::string token_file = {};

  // For TLS; the files are PEM, and are read for each new connection. Whom to trust, in place of
  // the system's authorities:
  std::string ca_file = {};
  // The client's own certificate, if it has one:
  std::string cert_file = {};
  std::string key_file = {};
  // The name to expect in the daemon's certificate, in place of the address's host:
  std::string server_name = {};

  // Whether a string that is left empty takes its value from the environment: `address` from
  // WARPMILL_ADDRESS, `token_file` from WARPMILL_TOKEN_FILE, and so on.
  bool use_environment = true;
};

struct CallOptions {
  // A call fails with DEADLINE_EXCEEDED at whichever comes first. If its job writes to a shared
  // buffer named by Into(), it returns only once the daemon has stopped writing there.
  absl::Duration timeout = absl::InfiniteDuration();
  absl::Time deadline = absl::InfiniteFuture();
  // Stores the result of every step. For measuring and testing.
  bool unfused = false;
  // Overwritten by each job that succeeds.
  Report* report = nullptr;
  // A request to stop fails the call with CANCELLED, once its job has reached its next step. A job
  // that finishes first still gives its results.
  std::stop_token stop = {};
};

// One workspace in a daemon. Thread-safe. Copies share the workspace, which closes with the last of
// them. If the daemon restarts or the connection breaks, the calls in flight fail with UNAVAILABLE
// and the resident arrays are lost; the next call connects again.
class Client {
 public:
  static absl::StatusOr<Client> Connect(const ClientOptions& options = {});

  // A copy whose calls use these options: client.With({.timeout = absl::Seconds(1)}).Compute(x).
  Client With(const CallOptions& options) const { return {connection_, options}; }

  // Computes its arguments in one job, and gives one result, or a tuple of several.
  //
  //   Compute<float>(a)                  Buffer<float>; fails if `a` is of another type
  //   Compute(a, b)                      two AnyBuffers
  //   Compute<Resident, int64_t>(a, b)   a Resident and a Buffer<int64_t>
  //   Compute(Into(a, buffer))           the part of `buffer` that was written
  template <class... T, std::convertible_to<Output>... Outputs>
    requires(sizeof...(Outputs) > 0 && (sizeof...(T) == 0 || sizeof...(T) == sizeof...(Outputs)))
  auto Compute(const Outputs&... outputs) const {
    if constexpr (sizeof...(T) == 0) {
      return Compute<std::conditional_t<true, AnyBuffer, Outputs>...>(outputs...);
    } else {
      const Output wanted[] = {internal::Want<T>(outputs)...};
      return internal::Unpack<T...>(Run(wanted));
    }
  }

  // Computes an array and leaves it on the device.
  absl::StatusOr<Resident> Persist(const Array& array) const;

  // Compute, for outputs whose number or places are known only at run time.
  absl::StatusOr<std::vector<Result>> Run(std::span<const Output> outputs) const;

  // Shared memory, with unspecified contents. Jobs read and write any part of it with no copy.
  // A remote client gets ordinary memory.
  absl::StatusOr<AnyBuffer> Allocate(Type type, size_t size) const;
  template <Element T>
  absl::StatusOr<Buffer<T>> Allocate(size_t size) const {
    const absl::StatusOr<AnyBuffer> buffer = Allocate(kTypeOf<T>, size);
    if (!buffer.ok()) return buffer.status();
    return buffer->As<T>();
  }

  // Move elements in gRPC streams, as Persist and Compute do for a remote client. For a local one
  // these are slower, but need no shared memory.
  absl::StatusOr<Resident> Upload(Type type, std::span<const std::byte> elements) const;
  template <ElementRange R>
  absl::StatusOr<Resident> Upload(const R& elements) const {
    return Upload(kTypeIn<R>, std::as_bytes(std::span(elements)));
  }
  absl::StatusOr<AnyBuffer> Download(const Resident& array) const;

  absl::StatusOr<DaemonState> Describe() const;

 private:
  Client(std::shared_ptr<internal::Connection> connection, const CallOptions& options)
      : connection_(std::move(connection)), options_(options) {}

  std::shared_ptr<internal::Connection> connection_;
  CallOptions options_;
};

}  // namespace warpmill
