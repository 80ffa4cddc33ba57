// Who a client is, and what it is told when it cannot get in.
#include <stdlib.h>
#include <unistd.h>

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/status.h"
#include "tests/client/relay.h"
#include "tests/client/remote_fixture.h"

namespace warpmill {
namespace {

using enum absl::StatusCode;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

absl::StatusOr<std::string> Caller(const ClientOptions& options) {
  ASSIGN_OR_RETURN(const Client client, Client::Connect(options));
  ASSIGN_OR_RETURN(const DaemonState state, client.Describe());
  return state.caller;
}

// Fails the test unless connecting fails in this way. One function compiles faster than many uses
// of the matcher.
void ExpectRefusal(const ClientOptions& options, absl::StatusCode code, const char* words) {
  EXPECT_THAT(Client::Connect(options).status(), StatusIs(code, HasSubstr(words)));
}

class Credentials : public WithSite {
 protected:
  // Gives the tenant this one token, and waits until the daemon knows.
  void Issue(const std::string& tenant, const std::string& token) const {
    site_.Write(tenant + ".token", token);
    ASSERT_TRUE(Eventually(
        [&] { return Client::Connect({.address = daemon_->address(), .token = token}).ok(); }));
  }

  ClientOptions Holding(const KeyPair& pair) const {
    site_.Write("holder.crt", pair.certificate);
    site_.Write("holder.key", pair.key);
    return Site::WithCertificate(site_.directory(), "holder", tcp_);
  }
};

TEST_F(Credentials, NameTheTenant) {
  EXPECT_THAT(Caller({.address = daemon_->address()}),
              IsOkAndHolds(absl::StrCat("uid:", geteuid())));
  EXPECT_THAT(Caller(As("physics", daemon_->address())), IsOkAndHolds("physics"));
  EXPECT_THAT(Caller(As("biology")), IsOkAndHolds("biology"));
  EXPECT_THAT(Caller(Site::WithCertificate(site_.directory(), "physics", tcp_)),
              IsOkAndHolds("physics"));
  EXPECT_THAT(Caller(Holding(site_.authority().IssueClient("guest"))), IsOkAndHolds("cert:guest"));
}

TEST_F(Credentials, DecideWhatDescribeShows) {
  ASSERT_OK_AND_ASSIGN(const Client physics, Client::Connect(As("physics")));
  ASSERT_OK_AND_ASSIGN(const Client owner, Client::Connect({.address = daemon_->address()}));
  ASSERT_OK_AND_ASSIGN(const Resident held, physics.Persist(Sort(Random(Type::kInt64, 1000))));
  ASSERT_OK_AND_ASSIGN(const DaemonState own, physics.Describe());
  EXPECT_FALSE(own.administrator);
  ASSERT_EQ(own.tenants.size(), 1);
  EXPECT_EQ(own.tenants[0].name, "physics");
  EXPECT_EQ(own.tenants[0].weight, 2);
  EXPECT_EQ(own.tenants[0].quotas.jobs, 7);
  EXPECT_EQ(own.tenants[0].used.workspaces, 1);
  EXPECT_GE(own.tenants[0].used.device_bytes, 8000);
  EXPECT_GT(own.tenants[0].device_time, absl::ZeroDuration());

  ASSERT_OK_AND_ASSIGN(const DaemonState all, owner.Describe());
  EXPECT_TRUE(all.administrator);
  EXPECT_EQ(all.workspaces, 2);
  EXPECT_GE(all.tenants.size(), 2);
  EXPECT_EQ(all.instance, own.instance);
}

TEST_F(Credentials, ComeFromTheEnvironmentUnlessAnOptionIsGiven) {
  const ClientOptions physics = As("physics");
  const std::pair<const char*, std::string> variables[] = {
      {"WARPMILL_ADDRESS", tcp_},
      {"WARPMILL_TOKEN_FILE", physics.token_file},
      {"WARPMILL_CA_FILE", physics.ca_file},
      {"WARPMILL_SERVER_NAME", "localhost"}};
  for (const auto& [name, value] : variables) setenv(name, value.c_str(), 1);
  const absl::Cleanup forget = [&] {
    for (const auto& [name, value] : variables) unsetenv(name);
    unsetenv("WARPMILL_TOKEN");
  };
  EXPECT_THAT(Caller({}), IsOkAndHolds("physics"));
  setenv("WARPMILL_TOKEN", NewToken().c_str(), 1);
  ExpectRefusal({}, kInvalidArgument, "both WARPMILL_TOKEN and WARPMILL_TOKEN_FILE");
  EXPECT_THAT(Caller({.token_file = As("biology").token_file}), IsOkAndHolds("biology"));
  unsetenv("WARPMILL_TOKEN_FILE");
  ExpectRefusal({}, kUnauthenticated, "the token in WARPMILL_TOKEN ");
}

TEST_F(Credentials, APrivateDaemonIsNotSentTheEnvironmentsToken) {
  setenv("WARPMILL_TOKEN_FILE", As("physics").token_file.c_str(), 1);
  const absl::Cleanup forget = [] { unsetenv("WARPMILL_TOKEN_FILE"); };
  ASSERT_OK_AND_ASSIGN(const Client owner, daemon_->Connect());
  EXPECT_EQ(owner.Describe().value().caller, absl::StrCat("uid:", geteuid()));
}

TEST_F(Credentials, GoThroughNoProxy) {
  const ReservedPort closed;
  setenv("grpc_proxy", absl::StrCat("http://", closed.address).c_str(), 1);
  setenv("no_grpc_proxy", "nothing.test", 1);  // Hides a no_proxy that exempts the loopback.
  const absl::Cleanup forget = [] {
    unsetenv("grpc_proxy");
    unsetenv("no_grpc_proxy");
  };
  EXPECT_THAT(Caller(As("physics")), IsOkAndHolds("physics"));
}

TEST_F(Credentials, ATokenFileRotatesUnderALiveClient) {
  const std::string old_token = NewToken(), new_token = NewToken();
  Issue("physics", old_token);
  ClientOptions options = As("physics");
  options.token_file = site_.Write("mine", old_token);
  ASSERT_OK_AND_ASSIGN(const Client client, Client::Connect(options));

  site_.Write("mine", "");  // As in mid-rewrite.
  EXPECT_OK(client.Describe());
  Issue("physics", new_token);
  EXPECT_THAT(client.Describe().status().code(), testing::AnyOf(kUnauthenticated, kUnavailable));
  site_.Write("mine", new_token);
  EXPECT_TRUE(Eventually([&] { return client.Upload(std::vector{1, 2}).ok(); }));
}

TEST_F(Credentials, FilesMayComeFromAnyEditor) {
  const auto edited = [](const std::string& text) {
    return "\xEF\xBB\xBF" + absl::StrReplaceAll(text, {{"\n", "\r\n"}});
  };
  const std::string token = NewToken();
  Issue("physics", token);
  ClientOptions options = As("physics");
  options.token_file = site_.Write("mine", edited(" " + token + "\n\n"));
  options.ca_file = site_.Write("trusted", edited(site_.authority().certificate()));
  EXPECT_THAT(Caller(options), IsOkAndHolds("physics"));

  const KeyPair pair = site_.authority().IssueClient("biology");
  EXPECT_THAT(Caller(Holding({edited(pair.certificate), edited(pair.key)})),
              IsOkAndHolds("biology"));
}

TEST_F(Credentials, ACertificateIsReadAgainForANewConnection) {
  Relay relay({tcp_});
  ClientOptions options = Holding(site_.authority().IssueClient("physics"));
  options.address = relay.address();
  ASSERT_OK_AND_ASSIGN(const Client client, Client::Connect(options));
  Holding(site_.authority().IssueClient("biology"));
  relay.Cut(0);
  EXPECT_TRUE(Eventually([&] {
    return client.Compute(Arange(1)).ok() && client.Describe().value().caller == "biology";
  }));
}

TEST_F(Credentials, AnUnfitTokenIsNamedButNotShown) {
  ClientOptions options = As("physics");
  options.token = NewToken();
  ExpectRefusal(options, kInvalidArgument, "both token and token_file");
  options.token_file.clear();
  for (const std::string& address : {tcp_, daemon_->address()}) {
    options.address = address;
    EXPECT_THAT(Client::Connect(options).status(),
                StatusIs(kUnauthenticated, AllOf(HasSubstr("does not accept the token"),
                                                 Not(HasSubstr(options.token)))));
  }
  const auto in_file = [&](const std::string& text) {
    return ClientOptions{.address = tcp_, .token_file = site_.Write("mine", text)};
  };
  ExpectRefusal(in_file(" \n"), kInvalidArgument, "holds no token");
  ExpectRefusal(in_file("old\nnew\n"), kInvalidArgument, "several lines");
  ExpectRefusal(in_file("Bearer word"), kInvalidArgument, "a space");
  ExpectRefusal(in_file("\xFF\xFEt"), kInvalidArgument, "UTF-16");
  ExpectRefusal(in_file(std::string(5000, 'x')), kInvalidArgument, "at most 4096");
  ExpectRefusal(in_file(std::string(5 << 20, 'x')), kInvalidArgument, "too large");
  ExpectRefusal({.address = tcp_, .token_file = site_.directory() / "absent"}, kInvalidArgument,
                "absent (token_file): No such file");
  ExpectRefusal({.address = tcp_, .ca_file = options.ca_file}, kUnauthenticated,
                "set WARPMILL_TOKEN_FILE");
}

TEST_F(Credentials, AnUnfitCertificateIsExplained) {
  const KeyPair good = site_.authority().IssueClient("physics");
  const KeyPair foreign = CertificateAuthority().IssueClient("physics");
  ExpectRefusal(Holding({good.key, good.key}), kInvalidArgument, "holds no certificate");
  ExpectRefusal(Holding({good.certificate, "x"}), kInvalidArgument, "holds no private key");
  ExpectRefusal(Holding({good.certificate, foreign.key}), kInvalidArgument, "is not the key of");
  ExpectRefusal(Holding(site_.authority().IssueClient("physics", -absl::Hours(1))),
                kUnauthenticated, "has expired");
  EXPECT_THAT(Client::Connect(Holding(foreign)).status().message(), HasSubstr("holder.crt"));
  ExpectRefusal({.address = tcp_, .cert_file = "alone.crt"}, kInvalidArgument, "both cert_file");
}

TEST_F(Credentials, ADaemonMustProveWhoItIs) {
  ClientOptions options = As("physics");
  options.server_name = "elsewhere.test";
  ExpectRefusal(options, kUnauthenticated, "for another name");
  options.server_name = "localhost";
  EXPECT_OK(Client::Connect(options));

  options.ca_file = site_.Write("other", CertificateAuthority().certificate());
  ExpectRefusal(options, kUnauthenticated, "from no authority in /");
  options.ca_file.clear();
  ExpectRefusal(options, kUnauthenticated, "from no authority in the system's list");
  options.ca_file = site_.Write("other", "");
  ExpectRefusal(options, kInvalidArgument, "holds no certificate");
}

TEST_F(Credentials, AWrongPortIsExplained) {
  ASSERT_OK_AND_ASSIGN(const LocalDaemon plain,
                       LocalDaemon::Start({.flags = {"--devices=cpu", "--health=127.0.0.1:0"}}));
  ASSERT_OK_AND_ASSIGN(const std::string health, plain.HealthAddress());
  ExpectRefusal(As("physics", health), kUnavailable, "port of the daemon's --listen");
  const ReservedPort closed;
  ExpectRefusal(As("physics", closed.address), kUnavailable, "nothing listens there");
}

TEST(Address, IsADirectoryOrAHostAndPort) {
  for (const char* address : {"localhost:", ":7443", "localhost:0", "localhost:65536", "::1:7443",
                              "localhost:port", "https://localhost:7443"}) {
    ExpectRefusal({.address = address}, kInvalidArgument, "HOST:PORT");
  }
  ExpectRefusal({.address = "/nonexistent/a:1"}, kUnavailable, "no daemon listens in");
}

}  // namespace
}  // namespace warpmill
