// Each bad request gets the fitting status and names its field. The fixture checks that the daemon
// goes on serving, and is left holding nothing.

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <list>

#include "tests/e2e/harness.h"

namespace warpmill::e2e {
namespace {

constexpr StatusCode kInvalid = StatusCode::kInvalidArgument;
constexpr StatusCode kNotFound = StatusCode::kNotFound;
constexpr StatusCode kExhausted = StatusCode::kResourceExhausted;

class BadInputTest : public DaemonTest {
 protected:
  static v1::RunRequest Echo(std::string_view input) {
    return Parse(R"(plan { steps { results: "x" input { $0 } } outputs { array: "x" } })", input);
  }

  absl::Status Call(std::string_view request) {
    return session_->Call(Parse<v1::WorkspaceRequest>(request)).status();
  }
};

TEST_F(BadInputTest, Plans) {
  constexpr std::pair<const char*, const char*> kCases[] = {
      {R"(steps { results: "y" input { type: 99 packed: "" } })", "plan.steps[1].input.type"},
      {R"(steps { results: "y" })", "plan.steps[1].kind"},
      {R"(steps { results: "y" scan { array: "z" operator: SUM } })", "plan.steps[1].scan.array"},
      {R"(steps { results: "z" input { type: INT8 packed: "a" } }
          steps { results: ["", "y"] sort { keys { array: "x" } values: "z" } })",
       "plan.steps[2].sort"},
      {R"(outputs { array: "x" place: RESIDENT } steps { results: "y" map { array: "x" } })",
       "plan.outputs[0].place"},
      {R"(steps { results: "y" input { resident: 1 } })", "plan.steps[1].input.resident"},
      {"", "plan.outputs[0].array"},
  };
  for (const auto& [plan, field] : kCases) {
    EXPECT_THAT(
        connection_.Run(Parse(R"(plan { steps { results: "x" input { type: INT8 packed: "ab" } }
                                                $0 outputs { array: "y" } })",
                              plan)),
        Fails(kInvalid, field));
  }
}

TEST_F(BadInputTest, PlanOfTooManySteps) {
  v1::RunRequest request = Echo("type: INT8 packed: 'a'");
  v1::Plan& plan = *request.mutable_plan();
  while (plan.steps_size() < 4096) plan.add_steps()->mutable_map()->set_array("x");
  EXPECT_OK(connection_.Run(request));
  plan.add_steps()->mutable_map()->set_array("x");
  EXPECT_THAT(connection_.Run(request), Fails(kExhausted, "plan.steps"));
}

TEST_F(BadInputTest, MessageTooLargeOrGarbled) {
  const std::string method = "/warpmill.v1.Warpmill/Run";
  EXPECT_THAT(connection_.CallRaw(method, std::string((4 << 20) + 1, 'x')), StatusIs(kExhausted));
  EXPECT_THAT(connection_.CallRaw(method, "\xff\xff"), testing::Not(IsOk()));
}

TEST_F(BadInputTest, CompressedMessageIsNotInflated) {
  grpc::ClientContext context;
  context.set_compression_algorithm(GRPC_COMPRESS_GZIP);
  v1::RunRequest request;
  request.set_workspace(std::string(16 << 20, 'x'));
  v1::RunReply reply;
  EXPECT_THAT(ToStatus(connection_.stub().Run(&context, request, &reply)),
              StatusIs(StatusCode::kUnimplemented));
}

TEST_F(BadInputTest, SlicesOfARegion) {
  ASSERT_OK_AND_ASSIGN(const uint64_t region, session_->Attach(MakeMemfd(4096).get()));
  for (const char* slice : {"offset: 4088 size: 16", "offset: 4104", "offset: 4 size: 8",
                            "size: 12", "offset: 8 size: 18446744073709551608"}) {
    EXPECT_THAT(session_->Run(
                    Echo(absl::Substitute("type: INT64 shared { region: $0 $1 }", region, slice))),
                Fails(kInvalid, "plan.steps[0].input.shared"));
  }
}

TEST_F(BadInputTest, HandlesMeanNothingElsewhere) {
  Session other(connection_);
  const uint64_t foreign = other.Allocate(1);
  const uint64_t released = session_->Allocate(1);
  session_->Release(released);
  ASSERT_OK_AND_ASSIGN(const uint64_t region, session_->Attach(MakeMemfd(4096).get()));
  for (const uint64_t handle : {foreign, released, region}) {
    EXPECT_THAT(session_->Run(Echo(absl::StrCat("resident: ", handle))),
                Fails(kNotFound, "plan.steps[0].input.resident"));
    EXPECT_THAT(connection_.Download(Parse<v1::DownloadRequest>("workspace: '$0' resident: $1",
                                                                session_->name(), handle)),
                Fails(kNotFound, "resident"));
  }
  EXPECT_THAT(other.Run(Echo(absl::Substitute("type: INT8 shared { region: $0 }", region))),
              Fails(kNotFound, "plan.steps[0].input.shared.region"));
  EXPECT_THAT(connection_.Run(Parse("workspace: 'guess'")), Fails(kNotFound, "workspace"));
  EXPECT_THAT(session_->Run(Parse("workspace: '$0'", other.name())), Fails(kInvalid, "workspace"));
  session_->Release(foreign);
  EXPECT_THAT(other.Download(foreign), testing::ElementsAre(0));
}

TEST_F(BadInputTest, JobTooLargeForTheDevice) {
  const LocalDaemon small = StartDaemon({"--memory_limit=1048576"});
  const Connection connection(small.address());
  v1::RunRequest request = Echo("type: INT8");
  request.mutable_plan()->mutable_steps(0)->mutable_input()->mutable_packed()->resize(2 << 20);
  EXPECT_THAT(connection.Run(request), Fails(kExhausted, "plan: needs 2097152 bytes"));
  EXPECT_TRUE(connection.Serves());
}

TEST_F(BadInputTest, StreamRequests) {
  EXPECT_THAT(Call(""), Fails(kInvalid, "kind"));
  EXPECT_THAT(Call("run {} timeout_nanos: -1"), Fails(kInvalid, "timeout_nanos"));
  EXPECT_THAT(Call("allocate { type: INT8 } timeout_nanos: -1"), Fails(kInvalid, "timeout_nanos"));
  EXPECT_THAT(Call("allocate { length: 1 }"), Fails(kInvalid, "type"));
  EXPECT_THAT(Call("allocate { type: INT64 length: -1 }"), Fails(kInvalid, "length"));
  EXPECT_THAT(Call("allocate { type: INT64 length: 2305843009213693953 }"),
              Fails(kInvalid, "length"));
  EXPECT_THAT(Call("allocate { type: INT64 length: 1099511627776 }"), Fails(kExhausted, "length"));
  EXPECT_OK(Call("release { handles: [0, 1] }"));
  EXPECT_THAT(Call("cancel {}"), Fails(kInvalid, "cancel.job"));
  EXPECT_OK(Call("cancel { job: 1 }"));
}

TEST_F(BadInputTest, Transfers) {
  const std::string array =
      absl::Substitute("workspace: '$0' resident: $1", session_->name(), session_->Allocate(1));
  for (const char* range : {"offset: 9", "size: 9", "offset: 2 size: 18446744073709551615"}) {
    EXPECT_THAT(connection_.Download(Parse<v1::DownloadRequest>("$0 $1", array, range)),
                Fails(kInvalid, "offset"));
  }
  const auto upload = [&](std::string_view first, std::string_view second) {
    return connection_.Upload(
        std::array{Parse<v1::UploadRequest>(first), Parse<v1::UploadRequest>(second)});
  };
  EXPECT_THAT(upload(array, "offset: 7 data: 'ab'"), Fails(kInvalid, "offset"));
  EXPECT_THAT(upload(array, "offset: 18446744073709551615 data: 'ab'"), Fails(kInvalid, "offset"));
  EXPECT_THAT(upload(array, "resident: 1"), Fails(kInvalid, "resident"));
  EXPECT_THAT(upload("data: 'ab'", ""), Fails(kInvalid, "workspace"));
}

TEST_F(BadInputTest, PacketsLeakNoDescriptor) {
  const Descriptor good = MakeMemfd(4096);
  const Descriptor unsealed = MakeMemfd(4096, 0);
  const Descriptor sparse = MakeMemfd(4096);
  ASSERT_EQ(ftruncate(sparse.get(), 1 << 30), 0);
  const Descriptor file(open("/proc/self/exe", O_RDONLY | O_CLOEXEC));
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe2(ends.data(), O_CLOEXEC), 0);
  const std::array<Descriptor, 2> pipe = {Descriptor(ends[0]), Descriptor(ends[1])};

  const RegionLink link(daemon_->address());
  const auto attach = [&](const std::string& packet, const std::vector<int>& descriptors) {
    link.Send(packet, descriptors);
    return link.Receive();
  };
  const std::string packet = session_->AttachPacket();
  ASSERT_OK(attach(packet, {good.get()}));
  const int64_t before = CountInProc(*daemon_, "fd");

  EXPECT_THAT(attach(packet, {unsealed.get()}), Fails(kInvalid, "descriptor: not sealed"));
  EXPECT_THAT(attach(packet, {sparse.get()}), Fails(kInvalid, "descriptor: sparse"));
  EXPECT_THAT(attach(packet, {file.get()}), Fails(kInvalid, "descriptor: not"));
  EXPECT_THAT(attach(packet, {pipe[0].get()}), Fails(kInvalid, "descriptor: not a memfd"));
  for (const int count : {0, 2, 253}) {
    EXPECT_THAT(attach(packet, std::vector(count, good.get())), Fails(kInvalid, "exactly one"));
  }
  EXPECT_THAT(attach(packet.substr(0, 9), {good.get()}), Fails(kInvalid, "LocalRequest"));
  EXPECT_THAT(attach(packet + std::string(5000, 'x'), {good.get()}),
              Fails(kInvalid, "LocalRequest"));
  EXPECT_THAT(attach("", {good.get()}), Fails(kInvalid, "kind"));
  const auto request = [](const char* text) {
    return Parse<v1::LocalRequest>(text).SerializeAsString();
  };
  EXPECT_THAT(attach(request("identify {}"), {good.get()}), Fails(kInvalid, "none with identify"));
  EXPECT_THAT(attach(request("attach {}"), {good.get()}), Fails(kInvalid, "workspace"));
  EXPECT_THAT(attach(request("attach { workspace: '?' }"), {good.get()}),
              Fails(kNotFound, "workspace"));
  EXPECT_LE(CountInProc(*daemon_, "fd"), before);
}

TEST(DescriptorShortageTest, DaemonAcceptsAgainAfterwards) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "UBSan opens a pipe to check an object's type, and blames it if that fails";
#endif
  const LocalDaemon daemon = StartDaemon();
  const Connection connection(daemon.address());
  const Session session(connection);
  const Descriptor memfd = MakeMemfd(4096);
  const RegionLink early(daemon.address());
  early.Send(session.AttachPacket(), {memfd.get()});
  ASSERT_OK(early.Receive());

  const rlimit few = {200, 200};
  ASSERT_EQ(prlimit(daemon.pid(), RLIMIT_NOFILE, &few, nullptr), 0);
  std::list<RegionLink> hoard;
  while (hoard.size() < few.rlim_cur) hoard.emplace_back(daemon.address());
  EXPECT_TRUE(Eventually([&] {
    early.Send(session.AttachPacket(), {memfd.get()});
    return absl::IsResourceExhausted(early.Receive().status());
  }));

  const RegionLink late(daemon.address());
  hoard.clear();
  EXPECT_TRUE(Eventually([&] {
    late.Send(session.AttachPacket(), {memfd.get()});
    return late.Receive().ok();
  }));
  EXPECT_TRUE(Connection(daemon.address()).Serves());
}

}  // namespace
}  // namespace warpmill::e2e
