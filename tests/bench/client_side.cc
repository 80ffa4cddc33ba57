#include "tests/bench/client_side.h"

#include <cstddef>
#include <future>
#include <memory>
#include <span>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/security/credentials.h"
#include "tests/bench/runtime.h"
#include "warpmill/client.h"
#include "warpmill/v1/service.grpc.pb.h"

namespace warpmill::bench {
namespace {

// One client's latency, or the time for each call while several call without pause.
absl::StatusOr<double> MsPerCall(int clients, const Stopwatch& stopwatch,
                                 absl::FunctionRef<absl::Status(int client)> call) {
  if (clients == 1) return stopwatch.MedianMs([&] { return call(0); });

  constexpr int kCallsEach = 200;
  const auto keep_calling = [&](int client) -> absl::Status {
    for (int i = 0; i < kCallsEach; ++i) RETURN_IF_ERROR(call(client));
    return absl::OkStatus();
  };
  const auto all_call = [&] {
    std::vector<std::future<absl::Status>> callers(clients);
    for (int i = 0; i < clients; ++i) callers[i] = std::async(std::launch::async, keep_calling, i);
    absl::Status status;
    for (std::future<absl::Status>& caller : callers) status.Update(caller.get());
    return status;
  };
  ASSIGN_OR_RETURN(const double ms, stopwatch.MedianMs(all_call));
  return ms / (clients * kCallsEach);
}

}  // namespace

absl::StatusOr<ClientSide> ClientSide::Start(std::vector<std::string> daemon_flags) {
  ASSIGN_OR_RETURN(LocalDaemon daemon, LocalDaemon::Start({.flags = std::move(daemon_flags)}));
  return ClientSide(std::move(daemon));
}

absl::StatusOr<double> ClientSide::Time(std::string_view operation, int clients, const Trial& trial,
                                        const Stopwatch& stopwatch) const {
  struct Caller {
    Client client;
    AnyBuffer source;
    AnyBuffer destination;
  };
  const Column column = trial.inputs()[0];
  const warpmill::Type type = VisitType(column.type, []<class T> { return kTypeOf<T>; });
  std::vector<Caller> callers;
  for (int i = 0; i < clients; ++i) {
    ASSIGN_OR_RETURN(Client client, daemon_.Connect());
    ASSIGN_OR_RETURN(AnyBuffer source, client.Allocate(type, column.length));
    ASSIGN_OR_RETURN(AnyBuffer destination, client.Allocate(type, column.length));
    RETURN_IF_ERROR(Copy(source.bytes().data(), column.data, column.bytes()));
    callers.push_back({.client = std::move(client),
                       .source = std::move(source),
                       .destination = std::move(destination)});
  }

  const auto run = [&](int i) {
    const Array input(callers[i].source);
    const Array result = operation == "sort" ? Sort(input) : CumulativeSum(input, {.type = type});
    return callers[i].client.Compute(Into(result, callers[i].destination)).status();
  };
  ASSIGN_OR_RETURN(const double ms, MsPerCall(clients, stopwatch, run));

  ASSIGN_OR_RETURN(const Memory result, AllocateDevice(column.bytes()));
  for (const Caller& caller : callers) {
    RETURN_IF_ERROR(Copy(result.get(), caller.destination.bytes().data(), column.bytes()));
    RETURN_IF_ERROR(trial.Check(0, {static_cast<std::byte*>(result.get()), column.bytes()}));
  }
  return ms;
}

absl::StatusOr<double> ClientSide::TimeEmptyCall(int clients, const Stopwatch& stopwatch) const {
  const std::string target = absl::StrCat("unix:", daemon_.address(), "/grpc.sock");
  grpc::ChannelArguments own_connection;
  own_connection.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  std::vector<std::unique_ptr<v1::Warpmill::Stub>> stubs(clients);
  for (std::unique_ptr<v1::Warpmill::Stub>& stub : stubs) {
    stub = v1::Warpmill::NewStub(
        grpc::CreateCustomChannel(target, grpc::InsecureChannelCredentials(), own_connection));
  }
  return MsPerCall(clients, stopwatch, [&](int i) {
    grpc::ClientContext context;
    v1::DescribeReply reply;
    const grpc::Status status = stubs[i]->Describe(&context, {}, &reply);
    return absl::Status(static_cast<absl::StatusCode>(status.error_code()), status.error_message());
  });
}

}  // namespace warpmill::bench
