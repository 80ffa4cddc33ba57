#include "tests/bench/client_side.h"

#include <cstddef>
#include <span>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/security/credentials.h"
#include "tests/bench/runtime.h"
#include "warpmill/v1/service.grpc.pb.h"

namespace warpmill::bench {

absl::StatusOr<ClientSide> ClientSide::Start(std::vector<std::string> daemon_flags) {
  ASSIGN_OR_RETURN(LocalDaemon daemon, LocalDaemon::Start({.flags = std::move(daemon_flags)}));
  ASSIGN_OR_RETURN(Client client, Client::Connect({.address = daemon.address()}));
  return ClientSide(std::move(daemon), std::move(client));
}

absl::StatusOr<double> ClientSide::Time(std::string_view operation, const Trial& trial,
                                        const Stopwatch& stopwatch) const {
  const Column column = trial.inputs()[0];
  const warpmill::Type type = VisitType(column.type, []<class T> { return kTypeOf<T>; });
  ASSIGN_OR_RETURN(const AnyBuffer source, client_.Allocate(type, column.length));
  ASSIGN_OR_RETURN(const AnyBuffer destination, client_.Allocate(type, column.length));
  RETURN_IF_ERROR(Copy(source.bytes().data(), column.data, column.bytes()));

  const auto run = [&] {
    const Array input(source);
    const Array result = operation == "sort" ? Sort(input) : CumulativeSum(input, {.type = type});
    return client_.Compute(Into(result, destination)).status();
  };
  ASSIGN_OR_RETURN(const double ms, stopwatch.MedianMs(run));

  ASSIGN_OR_RETURN(const Memory result, AllocateDevice(column.bytes()));
  RETURN_IF_ERROR(Copy(result.get(), destination.bytes().data(), column.bytes()));
  RETURN_IF_ERROR(trial.Check(0, {static_cast<std::byte*>(result.get()), column.bytes()}));
  return ms;
}

absl::StatusOr<double> ClientSide::TimeEmptyCall(const Stopwatch& stopwatch) const {
  const std::string target = absl::StrCat("unix:", daemon_.address(), "/grpc.sock");
  const auto stub =
      v1::Warpmill::NewStub(grpc::CreateChannel(target, grpc::InsecureChannelCredentials()));
  return stopwatch.MedianMs([&] {
    grpc::ClientContext context;
    v1::DescribeReply reply;
    const grpc::Status status = stub->Describe(&context, {}, &reply);
    return absl::Status(static_cast<absl::StatusCode>(status.error_code()), status.error_message());
  });
}

}  // namespace warpmill::bench
