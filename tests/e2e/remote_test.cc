// TCP: TLS, tokens and client certificates, and their rotation.

#include <array>
#include <list>

#include "tests/e2e/harness.h"

namespace warpmill::e2e {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr StatusCode kUnauthenticated = StatusCode::kUnauthenticated;
constexpr StatusCode kUnavailable = StatusCode::kUnavailable;

constexpr char kToken[] = "the-token-of-physics";
constexpr char kReflect[] = "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo";
constexpr char kListServices[] = "\x3a\x01*";

// `tls` is further fields of that block.
std::string Config(std::string_view tls = R"(client_ca_file: "ca.crt")") {
  return absl::Substitute(R"(
      tls { certificate_file: "tls.crt" key_file: "tls.key" $0 }
      tenants { name: "physics" token_file: "token" certificate_names: "worker.physics" })",
                          tls);
}

ConfiguredDaemon::Files FilesFor(const CertificateAuthority& authority) {
  const KeyPair server = authority.IssueServer();
  return {{"config", Config()},
          {"token", kToken},
          {"tls.crt", server.certificate},
          {"tls.key", server.key},
          {"ca.crt", authority.certificate()}};
}

class RemoteTest : public testing::Test {
 protected:
  Connection Dial(const std::string& token, const KeyPair& own = {}) const {
    return Connection::Tls(address_, authority_, token, own);
  }

  const CertificateAuthority authority_;
  ConfiguredDaemon daemon_{FilesFor(authority_), {"--listen=127.0.0.1:0"}};
  const std::string address_ = daemon_->TcpAddress().value();
};

TEST_F(RemoteTest, TokenOrCertificateNamesTheTenant) {
  EXPECT_THAT(Dial(kToken).Caller(), IsOkAndHolds("physics"));
  EXPECT_THAT(Dial("", authority_.IssueClient("worker.physics")).Caller(), IsOkAndHolds("physics"));
  const KeyPair guest = authority_.IssueClient("guest");
  EXPECT_THAT(Dial("", guest).Caller(), IsOkAndHolds("cert:guest"));
  EXPECT_THAT(Dial(kToken, guest).Caller(), IsOkAndHolds("physics"));
  EXPECT_THAT(Dial("not-the-token-of-physics", guest).Caller(), StatusIs(kUnauthenticated));
  EXPECT_TRUE(Dial("", guest).Serves());
}

TEST_F(RemoteTest, WorkspaceSpansItsTenantsConnections) {
  const Connection first = Dial(kToken);
  const Connection second = Dial("", authority_.IssueClient("worker.physics"));
  EXPECT_EQ(first.Describe().instance(), second.Describe().instance());
  Session session(first);
  const uint64_t array = session.Allocate(1);
  EXPECT_THAT(second.Upload(std::array{Parse<v1::UploadRequest>(
                  "workspace: '$0' resident: $1 data: 'A'", session.name(), array)}),
              IsOkAndHolds(1));
  EXPECT_THAT(session.Download(array), ElementsAre('A'));
}

TEST_F(RemoteTest, NothingElseGetsIn) {
  const Connection nobody = Dial("");
  EXPECT_THAT(nobody.Caller(), Fails(kUnauthenticated, "needs a token"));
  EXPECT_THAT(nobody.TryWorkspace(), StatusIs(kUnauthenticated));
  // Refused before it is parsed.
  EXPECT_THAT(nobody.CallRaw("/warpmill.v1.Warpmill/Run", "\xff\xff"), StatusIs(kUnauthenticated));
  EXPECT_THAT(Dial(RegionLink(daemon_->address()).Identify()).Caller(),
              Fails(kUnauthenticated, "only on the socket"));

  EXPECT_THAT(Connection::Plain(address_).Caller(), StatusIs(kUnavailable));
  EXPECT_THAT(Dial("", CertificateAuthority().IssueClient("worker.physics")).Caller(),
              StatusIs(kUnavailable));
  EXPECT_THAT(Dial("", authority_.IssueClient("worker.physics", -absl::Hours(1))).Caller(),
              StatusIs(kUnavailable));
  EXPECT_TRUE(Dial(kToken).Serves());
}

TEST_F(RemoteTest, FailedHandshakesDoNotFloodTheLog) {
  for (int i = 0; i < 100; ++i) {
    ASSERT_THAT(Connection::Plain(address_).Caller(), StatusIs(kUnavailable));
  }
  EXPECT_LT(CountInLog(*daemon_, "\n"), 50);
}

TEST_F(RemoteTest, HealthAndReflectionNeedNoSecretButHoldFewThreads) {
  const Connection nobody = Dial("");
  EXPECT_THAT(nobody.Healthy(), IsOkAndHolds(true));
  EXPECT_THAT(nobody.CallRaw(kReflect, kListServices),
              IsOkAndHolds(HasSubstr("warpmill.v1.Warpmill")));

  // Streams that say nothing. Any message type will do for that.
  using Stream = grpc::ClientReaderWriter<v1::DescribeRequest, v1::DescribeRequest>;
  const grpc::internal::RpcMethod method(kReflect, grpc::internal::RpcMethod::BIDI_STREAMING);
  std::list<grpc::ClientContext> contexts;
  std::list<std::unique_ptr<Stream>> streams;
  while (streams.size() < 300) {
    streams.emplace_back(
        grpc::internal::ClientReaderWriterFactory<v1::DescribeRequest, v1::DescribeRequest>::Create(
            nobody.channel().get(), method, &contexts.emplace_back()));
  }
  EXPECT_TRUE(Eventually([&] { return !nobody.CallRaw(kReflect, kListServices).ok(); }));
  EXPECT_TRUE(Dial(kToken).Serves());
  EXPECT_TRUE(Eventually([&] { return CountInProc(*daemon_, "task") < 250; }));

  for (grpc::ClientContext& context : contexts) context.TryCancel();
  for (const auto& stream : streams) stream->Finish();
  EXPECT_TRUE(Eventually([&] { return nobody.CallRaw(kReflect, kListServices).ok(); }));
}

TEST_F(RemoteTest, CertificatesAndAuthorityRotateUnderOpenWorkspaces) {
  const KeyPair old_client = authority_.IssueClient("worker.physics");
  const Connection before = Dial("", old_client);
  Session session(before);

  const CertificateAuthority next;
  EXPECT_FALSE(daemon_.Change({{"tls.crt", next.IssueServer().certificate}}));
  EXPECT_THAT(daemon_->Log(), HasSubstr("tls.key is not the key of"));
  EXPECT_OK(Dial(kToken).Caller());

  ASSERT_TRUE(daemon_.Change(FilesFor(next)));
  EXPECT_THAT(Connection::Tls(address_, next, "", next.IssueClient("worker.physics")).Caller(),
              IsOkAndHolds("physics"));
  EXPECT_THAT(Connection::Tls(address_, next, "", old_client).Caller(), StatusIs(kUnavailable));
  EXPECT_THAT(Dial(kToken).Caller(), StatusIs(kUnavailable));
  EXPECT_THAT(session.Download(session.Allocate(1)), ElementsAre(0));
}

TEST_F(RemoteTest, ClientCertificatesCanBeTurnedOffAndOn) {
  const KeyPair guest = authority_.IssueClient("guest");
  const Connection before = Dial("", guest);
  Session session(before);

  ASSERT_TRUE(daemon_.Change({{"config", Config("")}}));
  EXPECT_FALSE(session.Receive().ok());
  EXPECT_THAT(before.Caller(), StatusIs(kUnauthenticated));
  EXPECT_FALSE(Dial("", guest).Caller().ok());
  EXPECT_OK(Dial(kToken).Caller());

  ASSERT_TRUE(daemon_.Change({{"config", Config()}}));
  EXPECT_THAT(Dial("", guest).Caller(), IsOkAndHolds("cert:guest"));
  EXPECT_FALSE(daemon_.Change({{"config", ""}})) << "a listening daemon cannot do without TLS";
}

TEST_F(RemoteTest, RefusesToListenWithNoWayToAuthenticateOrOnAPortInUse) {
  const backend::ScratchDirectory scratch;
  for (const auto& [name, text] : FilesFor(authority_)) scratch.Write(name, text);
  const auto complaint = [&](const std::string& flag) {
    const std::string config = "--config=" + (scratch.path() / "config").native();
    return Process(daemon_->address() + "/other", {"--devices=cpu", config, flag}).Complaint();
  };
  for (const char* flag : {"--listen=", "--metrics=", "--health="}) {
    EXPECT_THAT(complaint(flag + address_), HasSubstr("cannot listen on " + address_));
  }
  scratch.Write("config", R"(tls { certificate_file: "tls.crt" key_file: "tls.key" })");
  EXPECT_THAT(complaint("--listen=127.0.0.1:0"), HasSubstr("needs a way to tell who calls"));
}

}  // namespace
}  // namespace warpmill::e2e
