// A daemon that runs short of memory, or is sent more than it can take.

#include <grpcpp/create_channel.h>
#include <sys/resource.h>

#include <array>
#include <atomic>
#include <list>
#include <random>
#include <thread>

#include "base/address.h"
#include "base/wire.h"
#include "tests/e2e/harness.h"

namespace warpmill::e2e {
namespace {

constexpr StatusCode kExhausted = StatusCode::kResourceExhausted;
constexpr int64_t kMiB = 1 << 20;

// Lowers a limit of a daemon, for as long as this lives.
class Squeeze {
 public:
  using Resource = decltype(RLIMIT_AS);

  Squeeze(const LocalDaemon& daemon, Resource resource, int64_t limit)
      : pid_(daemon.pid()), resource_(resource) {
    PCHECK(prlimit(pid_, resource_, nullptr, &before_) == 0);
    const rlimit lowered = {static_cast<rlim_t>(limit), before_.rlim_max};
    PCHECK(prlimit(pid_, resource_, &lowered, nullptr) == 0);
  }
  Squeeze(const Squeeze&) = delete;
  Squeeze& operator=(const Squeeze&) = delete;
  ~Squeeze() { prlimit(pid_, resource_, &before_, nullptr); }

 private:
  const pid_t pid_;
  const Resource resource_;
  rlimit before_{};
};

v1::RunRequest CountUp(int64_t length) {
  return Parse(R"(plan { steps { results: "x" arange { stop { constant { int: $0 } } } }
                         outputs { array: "x" place: RESIDENT } })",
               length);
}

TEST(PressureTest, RegionPastTheLimitFailsAlone) {
  const LocalDaemon daemon = StartDaemon({"--shared_limit=16384"});
  const Connection connection(daemon.address());
  Session session(connection);
  ASSERT_OK_AND_ASSIGN(const uint64_t first, session.Attach(MakeMemfd(12288).get()));
  EXPECT_THAT(session.Attach(MakeMemfd(8192).get()), Fails(kExhausted, "limit of 16384"));
  EXPECT_TRUE(connection.Serves());
  session.Release(first);
  EXPECT_OK(session.Attach(MakeMemfd(16384).get()));
}

TEST(PressureTest, RegionThatTheSystemRefusesFailsAlone) {
  const LocalDaemon daemon = StartDaemon();
  const Connection connection(daemon.address());
  const Session session(connection);
  ASSERT_OK(session.Attach(MakeMemfd(4096).get()));
  const Descriptor large = MakeMemfd(512 * kMiB);
  {
    const Squeeze squeeze(daemon, RLIMIT_AS, MemoryBytes(daemon, "VmSize") + 256 * kMiB);
    EXPECT_THAT(session.Attach(large.get()), Fails(kExhausted, "cannot map"));
  }
  EXPECT_EQ(connection.Describe().region_bytes(), 4096);
  EXPECT_TRUE(connection.Serves());
  EXPECT_OK(session.Attach(large.get()));
}

TEST(PressureTest, AllocationThatTheSystemRefusesFailsAlone) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "AddressSanitizer ends a process that cannot map memory for it";
#endif
  const LocalDaemon daemon = StartDaemon({"--devices=cpu", "--memory_limit=1073741824"});
  const Connection connection(daemon.address());
  Session session(connection);
  ASSERT_TRUE(connection.Serves());
  {
    // No multiple of the allocator's pages, so that some is left for the daemon to answer with.
    const Squeeze squeeze(daemon, RLIMIT_DATA, MemoryBytes(daemon, "VmData") + 260 * kMiB);
    EXPECT_THAT(session.Run(CountUp(96 * kMiB)), StatusIs(kExhausted));
  }
  EXPECT_EQ(connection.Describe().devices(0).used_bytes(), 0);
  EXPECT_TRUE(connection.Serves());
  EXPECT_OK(session.Run(CountUp(kMiB)));
}

TEST(PressureTest, LargestJobThatFitsRunsAfterALongMixOfSizes) {
  constexpr int64_t kCapacity = 256 * kMiB;
  const LocalDaemon daemon = StartDaemon({absl::StrCat("--memory_limit=", kCapacity)});
  const Connection connection(daemon.address());
  Session session(connection);
  std::mt19937_64 random(6);
  std::array<uint64_t, 24> kept{};
  for (int i = 0; i < 500; ++i) {
    uint64_t& slot = kept[random() % kept.size()];
    session.Release(slot);
    const auto length = static_cast<int64_t>(1 + random() % (uint64_t{2} << random() % 20));
    ASSERT_OK_AND_ASSIGN(const v1::RunReply reply, session.Run(CountUp(length)));
    slot = reply.outputs(0).resident();
  }

  // What is kept lies scattered, so no gap between two arrays is this large.
  const int64_t length = (kCapacity - connection.Describe().devices(0).used_bytes()) / 8;
  EXPECT_THAT(session.Run(CountUp(length + 1)), Fails(kExhausted, "release some"));
  ASSERT_OK_AND_ASSIGN(const v1::RunReply reply, session.Run(CountUp(length)));
  const int64_t last = length - 1;
  EXPECT_THAT(connection.Download(Parse<v1::DownloadRequest>(
                  "workspace: '$0' resident: $1 offset: $2", session.name(),
                  reply.outputs(0).resident(), 8 * last)),
              IsOkAndHolds(std::string(reinterpret_cast<const char*>(&last), sizeof(last))));
}

TEST(PressureTest, RepliesThatNobodyReadsCountAgainstTheirTenant) {
  constexpr int kAllowed = 32 + 32;  // The jobs of `anonymous`, and the spare calls.
  const LocalDaemon daemon = StartDaemon();
  const Connection nobody(daemon.address(), "");
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);  // The window stays smaller than a reply.
  const auto channel = grpc::CreateCustomChannel(GrpcTarget(daemon.address()),
                                                 grpc::InsecureChannelCredentials(), arguments);
  // As a stream, so that its reply is not read until it is asked for.
  const grpc::internal::RpcMethod method("/warpmill.v1.Warpmill/Run",
                                         grpc::internal::RpcMethod::SERVER_STREAMING);
  v1::RunRequest request = CountUp(1 << 15);
  request.mutable_plan()->mutable_outputs(0)->set_place(v1::Output::PACKED);

  std::list<grpc::ClientContext> contexts;
  std::list<std::unique_ptr<grpc::ClientReader<v1::RunReply>>> calls;
  while (calls.size() < kAllowed) {
    calls.emplace_back(grpc::internal::ClientReaderFactory<v1::RunReply>::Create(
        channel.get(), method, &contexts.emplace_back(), request));
    calls.back()->WaitForInitialMetadata();  // It comes when the job has ended.
  }
  EXPECT_THAT(nobody.Run(SmallJob()), Fails(kExhausted, "Run calls of tenant \"anonymous\""));
  EXPECT_TRUE(Connection(daemon.address()).Serves());

  for (const auto& call : calls) {
    v1::RunReply reply;
    EXPECT_TRUE(call->Read(&reply));
    EXPECT_OK(ToStatus(call->Finish()));
  }
  EXPECT_TRUE(nobody.Serves());
}

TEST(PressureTest, FloodOfUploadsKeepsMemoryBoundedAndOthersMoving) {
  constexpr char kToken[] = "the-token-of-the-flood";
  constexpr int kStreams = 32;
  constexpr int kAdmitted = 8;
  ConfiguredDaemon daemon(
      {{"config", absl::Substitute(R"(tenants { name: "flood" token_file: "token"
                                                quotas { transfers: $0 } })",
                                   kAdmitted)},
       {"token", kToken}});
  const Connection owner(daemon->address());
  const Connection flooder(daemon->address(), kToken);

  // An upload waits for the jobs that read its array, so nothing drains these streams.
  Session session(flooder);
  const v1::RunRequest endless = session.LongJob();
  session.SendRun(1, endless);
  ASSERT_TRUE(
      Eventually([&] { return owner.Describe().devices(0).used_bytes() > 8 * LongJobLength(); }));
  v1::UploadRequest chunk = Parse<v1::UploadRequest>("workspace: '$0' resident: $1", session.name(),
                                                     endless.plan().steps(0).input().resident());
  chunk.mutable_data()->resize(kChunkBytes);
  const int64_t before = MemoryBytes(*daemon, "VmRSS");

  constexpr int kChunks = 512;
  std::atomic<int> refused = 0;
  std::array<grpc::ClientContext, kStreams> contexts;
  std::list<std::jthread> streams;
  for (grpc::ClientContext& context : contexts) {
    streams.emplace_back([&] {
      const Connection own(daemon->address(), kToken);
      v1::UploadReply reply;
      const auto writer = own.stub().Upload(&context, &reply);
      int sent = 0;
      while (sent < kChunks && writer->Write(chunk)) ++sent;
      EXPECT_LT(sent, kChunks);
      if (absl::IsResourceExhausted(ToStatus(writer->Finish()))) ++refused;
    });
  }
  EXPECT_TRUE(Eventually([&] { return refused == kStreams - kAdmitted; }));
  Session other(owner);
  const uint64_t array = other.Allocate(1);
  for (int i = 0; i < 50; ++i) {
    EXPECT_OK(owner.Upload(std::array{
        Parse<v1::UploadRequest>("workspace: '$0' resident: $1 data: 'A'", other.name(), array)}));
    EXPECT_TRUE(owner.Serves());
  }
  EXPECT_LT(MemoryBytes(*daemon, "VmRSS") - before, 1024 * kMiB);

  for (grpc::ClientContext& context : contexts) context.TryCancel();
  streams.clear();
  EXPECT_TRUE(Eventually([&] { return flooder.Describe().tenants(0).used().transfers() == 0; }));
  EXPECT_OK(flooder.Upload({}));
}

}  // namespace
}  // namespace warpmill::e2e
