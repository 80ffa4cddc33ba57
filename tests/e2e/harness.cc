#include "tests/e2e/harness.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/support/client_interceptor.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <cstring>
#include <future>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/address.h"
#include "health.pb.h"

namespace warpmill::e2e {
namespace {

absl::Status FromError(const v1::Error& error) {
  return {static_cast<StatusCode>(error.code()), error.message()};
}

namespace hooks = grpc::experimental;

// Puts a token on every call. gRPC's own call credentials need TLS.
class Bearer final : public hooks::ClientInterceptorFactoryInterface, public hooks::Interceptor {
 public:
  explicit Bearer(std::string token) : token_(std::move(token)) {}

  Interceptor* CreateClientInterceptor(hooks::ClientRpcInfo* /*call*/) override {
    return new Bearer(token_);
  }

  void Intercept(hooks::InterceptorBatchMethods* batch) override {
    if (batch->QueryInterceptionHookPoint(
            hooks::InterceptionHookPoints::PRE_SEND_INITIAL_METADATA)) {
      batch->GetSendInitialMetadata()->emplace("authorization", "Bearer " + token_);
    }
    batch->Proceed();
  }

 private:
  const std::string token_;
};

std::shared_ptr<grpc::Channel> NewChannel(
    const std::string& target, const std::shared_ptr<grpc::ChannelCredentials>& credentials,
    const std::string& token) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);  // A socket of its own.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  std::vector<std::unique_ptr<hooks::ClientInterceptorFactoryInterface>> interceptors;
  if (!token.empty()) interceptors.push_back(std::make_unique<Bearer>(token));
  return hooks::CreateCustomChannelWithInterceptors(target, credentials, arguments,
                                                    std::move(interceptors));
}

}  // namespace

int64_t LongJobLength() { return OnGpu() ? 1 << 26 : 1 << 21; }

v1::RunRequest SmallJob() {
  return Parse(R"(plan {
      steps { results: "x" input { type: INT64 numbers { ints: [3, 1, 2] } } }
      steps { results: "sums" scan { array: "x" operator: SUM } }
      outputs { array: "sums" } })");
}

absl::Status ToStatus(const grpc::Status& status) {
  return {static_cast<StatusCode>(status.error_code()), status.error_message()};
}

Connection::Connection(const std::string& target,
                       const std::shared_ptr<grpc::ChannelCredentials>& credentials,
                       const std::string& token)
    : channel_(NewChannel(target, credentials, token)), stub_(v1::Warpmill::NewStub(channel_)) {}

Connection::Connection(const std::string& directory)
    : Connection(directory, RegionLink(directory).Identify()) {}

Connection::Connection(const std::string& directory, const std::string& token)
    : Connection(GrpcTarget(directory), grpc::InsecureChannelCredentials(), token) {
  directory_ = directory;
}

Connection Connection::Tls(const std::string& address, const CertificateAuthority& trusted,
                           const std::string& token, const KeyPair& own) {
  return {"ipv4:" + address,
          grpc::SslCredentials({trusted.certificate(), own.key, own.certificate}), token};
}

Connection Connection::Plain(const std::string& address) {
  return {"ipv4:" + address, grpc::InsecureChannelCredentials(), ""};
}

absl::StatusOr<v1::RunReply> Connection::Run(const v1::RunRequest& request,
                                             absl::Duration timeout) const {
  grpc::ClientContext context;
  context.set_deadline(absl::ToChronoTime(absl::Now() + timeout));
  v1::RunReply reply;
  RETURN_IF_ERROR(ToStatus(stub_->Run(&context, request, &reply)));
  return reply;
}

absl::StatusOr<uint64_t> Connection::Upload(std::span<const v1::UploadRequest> chunks) const {
  grpc::ClientContext context;
  v1::UploadReply reply;
  const auto writer = stub_->Upload(&context, &reply);
  for (const v1::UploadRequest& chunk : chunks) writer->Write(chunk);
  writer->WritesDone();
  RETURN_IF_ERROR(ToStatus(writer->Finish()));
  return reply.size();
}

absl::StatusOr<std::string> Connection::Download(const v1::DownloadRequest& request) const {
  grpc::ClientContext context;
  const auto reader = stub_->Download(&context, request);
  std::string bytes;
  for (v1::DownloadReply chunk; reader->Read(&chunk); bytes += chunk.data()) {
    EXPECT_LE(chunk.data().size(), 1 << 20);
  }
  RETURN_IF_ERROR(ToStatus(reader->Finish()));
  return bytes;
}

absl::StatusOr<v1::DescribeReply> Connection::TryDescribe() const {
  grpc::ClientContext context;
  v1::DescribeReply reply;
  RETURN_IF_ERROR(ToStatus(stub_->Describe(&context, {}, &reply)));
  return reply;
}

v1::DescribeReply Connection::Describe() const { return TryDescribe().value(); }

absl::StatusOr<std::string> Connection::Caller() const {
  ASSIGN_OR_RETURN(const v1::DescribeReply reply, TryDescribe());
  return reply.caller();
}

absl::Status Connection::TryWorkspace() const {
  grpc::ClientContext context;
  const auto stream = stub_->OpenWorkspace(&context);
  stream->WritesDone();
  for (v1::WorkspaceReply reply; stream->Read(&reply);) continue;
  return ToStatus(stream->Finish());
}

absl::StatusOr<bool> Connection::Healthy() const {
  ASSIGN_OR_RETURN(const std::string bytes, CallRaw("/grpc.health.v1.Health/Check", ""));
  grpc::health::v1::HealthCheckResponse reply;
  CHECK(reply.ParseFromString(bytes));
  return reply.status() == grpc::health::v1::HealthCheckResponse::SERVING;
}

absl::StatusOr<std::string> Connection::CallRaw(const std::string& method,
                                                const std::string& request) const {
  grpc::ClientContext context;
  grpc::Slice slice(request);
  const grpc::ByteBuffer sent(&slice, 1);
  grpc::ByteBuffer received;
  const auto done = std::make_shared<std::promise<grpc::Status>>();
  grpc::GenericStub stub(channel_);
  stub.UnaryCall(&context, method, {}, &sent, &received,
                 [done](const grpc::Status& status) { done->set_value(status); });
  RETURN_IF_ERROR(ToStatus(done->get_future().get()));
  RETURN_IF_ERROR(ToStatus(received.DumpToSingleSlice(&slice)));
  return std::string(slice.begin(), slice.end());
}

bool Connection::Serves() const {
  const absl::StatusOr<v1::RunReply> reply = Run(SmallJob());
  return reply.ok() && Ints(reply->outputs(0)) == std::vector<int64_t>{3, 4, 6};
}

bool Connection::IsEmpty() const {
  const v1::DescribeReply now = Describe();
  return now.workspaces() == 0 && now.jobs() == 0 && now.regions() == 0 &&
         now.region_bytes() == 0 && std::ranges::all_of(now.devices(), [](const auto& device) {
           return device.used_bytes() == 0;
         });
}

RegionLink::RegionLink(const std::string& directory)
    : socket_(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0)) {
  sockaddr_un address = {.sun_family = AF_UNIX};
  absl::StrCat(directory, "/", kRegionsSocket).copy(address.sun_path, sizeof(address.sun_path) - 1);
  PCHECK(connect(socket_.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)) == 0);
}

void RegionLink::Send(std::string packet, const std::vector<int>& descriptors) const {
  iovec data = {packet.data(), packet.size()};
  msghdr message = {.msg_iov = &data, .msg_iovlen = 1};
  const size_t size = descriptors.size() * sizeof(int);
  std::vector<char> control(CMSG_SPACE(size));
  if (size > 0) {
    message.msg_control = control.data();
    message.msg_controllen = control.size();
    cmsghdr* const rights = CMSG_FIRSTHDR(&message);
    *rights = {.cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(CMSG_DATA(rights), descriptors.data(), size);
  }
  PCHECK(sendmsg(socket_.get(), &message, MSG_NOSIGNAL) >= 0);
}

absl::StatusOr<v1::LocalReply> RegionLink::ReceiveAny() const {
  std::string bytes(4096, '\0');
  const ssize_t size = recv(socket_.get(), bytes.data(), bytes.size(), 0);
  v1::LocalReply reply;
  CHECK(size > 0 && reply.ParseFromString(bytes.substr(0, size)));
  if (reply.has_error()) return FromError(reply.error());
  return reply;
}

absl::StatusOr<uint64_t> RegionLink::Receive() const {
  ASSIGN_OR_RETURN(const v1::LocalReply reply, ReceiveAny());
  return reply.region();
}

std::string RegionLink::Identify() const {
  Send(Parse<v1::LocalRequest>("identify {}").SerializeAsString(), {});
  return ReceiveAny().value().token();
}

Session::Session(const Connection& connection)
    : connection_(connection),
      stream_(connection.stub().OpenWorkspace(&context_)),
      name_(Receive().value().opened()) {}

Session::~Session() {
  context_.TryCancel();
  while (Receive().ok()) continue;
  stream_->Finish();
}

void Session::Send(const v1::WorkspaceRequest& request) { CHECK(stream_->Write(request)); }

void Session::SendRun(uint64_t tag, const v1::RunRequest& request) {
  v1::WorkspaceRequest wrapped;
  wrapped.set_tag(tag);
  *wrapped.mutable_run() = request;
  Send(wrapped);
}

absl::StatusOr<v1::WorkspaceReply> Session::Receive() {
  v1::WorkspaceReply reply;
  if (!stream_->Read(&reply)) return absl::OutOfRangeError("the stream has ended");
  return reply;
}

absl::StatusOr<v1::WorkspaceReply> Session::Call(const v1::WorkspaceRequest& request) {
  Send(request);
  ASSIGN_OR_RETURN(v1::WorkspaceReply reply, Receive());
  EXPECT_EQ(reply.tag(), request.tag());
  if (reply.has_error()) return FromError(reply.error());
  return reply;
}

absl::StatusOr<v1::RunReply> Session::Run(const v1::RunRequest& request) {
  v1::WorkspaceRequest wrapped;
  *wrapped.mutable_run() = request;
  ASSIGN_OR_RETURN(const v1::WorkspaceReply reply, Call(wrapped));
  return reply.ran();
}

std::string Session::AttachPacket() const {
  return Parse<v1::LocalRequest>("attach { workspace: '$0' }", name_).SerializeAsString();
}

absl::StatusOr<uint64_t> Session::Attach(int descriptor) const {
  const RegionLink link(connection_.directory());
  link.Send(AttachPacket(), {descriptor});
  return link.Receive();
}

uint64_t Session::Allocate(int64_t length) {
  const auto request = Parse<v1::WorkspaceRequest>("allocate { type: INT64 length: $0 }", length);
  return Call(request).value().allocated().resident();
}

void Session::Release(uint64_t handle) {
  CHECK_OK(Call(Parse<v1::WorkspaceRequest>("release { handles: $0 }", handle)));
}

std::vector<int64_t> Session::Download(uint64_t resident) const {
  const auto request = Parse<v1::DownloadRequest>("workspace: '$0' resident: $1", name_, resident);
  const std::string bytes = connection_.Download(request).value();
  std::vector<int64_t> words(bytes.size() / sizeof(int64_t));
  bytes.copy(reinterpret_cast<char*>(words.data()), bytes.size());
  return words;
}

v1::RunRequest Session::LongJob(int sorts) {
  std::string plan = absl::Substitute(R"(
      steps { results: "zeros" input { resident: $0 } }
      steps { results: "steps" map { call { function: ADD arguments { array: "zeros" }
                                            arguments { constant { int: 6364136223846793005 } } } } }
      steps { results: "s0" scan { array: "steps" operator: SUM } })",
                                      Allocate(LongJobLength()));
  for (int i = 1; i <= sorts; ++i) {
    absl::SubstituteAndAppend(
        &plan, R"(steps { results: "s$0" sort { keys { array: "s$1" descending: $2 } } })", i,
        i - 1, i % 2 == 1);
  }
  return Parse(R"(workspace: "$0" plan { $1 outputs { array: "s$2" place: RESIDENT } })", name_,
               plan, sorts);
}

void DaemonTest::SetUpTestSuite() { daemon_ = std::make_unique<LocalDaemon>(StartDaemon()); }

void DaemonTest::TearDownTestSuite() {
  EXPECT_OK(daemon_->Stop());
  daemon_.reset();
}

void DaemonTest::TearDown() {
  session_.reset();
  EXPECT_TRUE(connection_.Serves());
  EXPECT_TRUE(Eventually([&] { return connection_.IsEmpty(); }));
}

}  // namespace warpmill::e2e
