// Who a local caller is, what it may see and use, and how a change to the config reaches it.

#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <functional>
#include <thread>

#include "base/address.h"
#include "clients/cpp/sockets.h"
#include "tests/e2e/harness.h"

namespace warpmill::e2e {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr StatusCode kExhausted = StatusCode::kResourceExhausted;
constexpr StatusCode kNotFound = StatusCode::kNotFound;
constexpr StatusCode kUnauthenticated = StatusCode::kUnauthenticated;

constexpr char kAliceToken[] = "the-first-token-of-alice";
constexpr char kBobToken[] = "the-first-token-of-bob";

std::vector<std::string> TenantsSeenBy(const Connection& connection) {
  const v1::DescribeReply now = connection.Describe();
  std::vector<std::string> names;
  for (const v1::DescribeReply::Tenant& tenant : now.tenants()) names.push_back(tenant.name());
  return names;
}

std::string OwnName() { return absl::StrCat("uid:", geteuid()); }

class TenantsTest : public testing::Test {
 protected:
  // `alice` and `rest` are further fields of that tenant, and of the config.
  static std::string Config(std::string_view alice = "", std::string_view rest = "") {
    return absl::Substitute(R"(tenants { name: "alice" token_file: "alice" $0 }
                               tenants { name: "bob" token_file: "bob" }
                               $1)",
                            alice, rest);
  }

  ConfiguredDaemon daemon_{{{"config", Config()}, {"alice", kAliceToken}, {"bob", kBobToken}}};
  const Connection owner_{daemon_->address()};
  const Connection alice_{daemon_->address(), kAliceToken};
  const Connection bob_{daemon_->address(), kBobToken};
  const Connection nobody_{daemon_->address(), ""};
};

TEST_F(TenantsTest, EachCallIsThatOfItsToken) {
  EXPECT_THAT(owner_.Caller(), IsOkAndHolds(OwnName()));
  EXPECT_THAT(alice_.Caller(), IsOkAndHolds("alice"));
  EXPECT_THAT(nobody_.Caller(), IsOkAndHolds("anonymous"));
  EXPECT_TRUE(nobody_.Serves());

  const std::string own = RegionLink(daemon_->address()).Identify();
  const std::string signature = own.substr(own.rfind(':'));
  for (const std::string& token :
       {std::string("no-such-token-at-all"), OwnName(), own + "0", own.substr(0, own.size() - 1),
        absl::StrCat("uid:", geteuid() + 1, signature)}) {
    const Connection stranger(daemon_->address(), token);
    EXPECT_THAT(stranger.Caller(), StatusIs(kUnauthenticated));
    EXPECT_THAT(stranger.Run({}), StatusIs(kUnauthenticated));
    EXPECT_THAT(stranger.TryWorkspace(), StatusIs(kUnauthenticated));
    EXPECT_THAT(stranger.Upload({}), StatusIs(kUnauthenticated));
    EXPECT_THAT(stranger.Download({}), StatusIs(kUnauthenticated));
  }

  grpc::ClientContext context;
  context.AddMetadata("authorization", kAliceToken);
  v1::DescribeReply reply;
  EXPECT_THAT(ToStatus(nobody_.stub().Describe(&context, {}, &reply)),
              Fails(kUnauthenticated, "Bearer TOKEN"));
}

TEST_F(TenantsTest, WorkspaceIsFoundByItsTenantAlone) {
  Session session(alice_);
  const uint64_t handle = session.Allocate(1);
  const std::string array =
      absl::Substitute("workspace: '$0' resident: $1", session.name(), handle);
  const v1::RunRequest fetch = Parse(R"(workspace: "$0" plan {
      steps { results: "x" input { resident: $1 } } outputs { array: "x" } })",
                                     session.name(), handle);
  for (const Connection* other : {&bob_, &nobody_, &owner_}) {
    EXPECT_THAT(other->Run(fetch), StatusIs(kNotFound));
    EXPECT_THAT(other->Download(Parse<v1::DownloadRequest>(array)), StatusIs(kNotFound));
    EXPECT_THAT(other->Upload(std::array{Parse<v1::UploadRequest>("$0 data: 'x'", array)}),
                StatusIs(kNotFound));
  }
  ASSERT_OK_AND_ASSIGN(const v1::RunReply reply,
                       Connection(daemon_->address(), kAliceToken).Run(fetch));
  EXPECT_THAT(Ints(reply.outputs(0)), ElementsAre(0));
}

TEST_F(TenantsTest, OnlyAnAdministratorSeesOthers) {
  Session session(alice_);
  session.Allocate(1024);
  ASSERT_OK(session.Attach(MakeMemfd(4096).get()));

  EXPECT_TRUE(bob_.IsEmpty());
  EXPECT_THAT(TenantsSeenBy(bob_), ElementsAre("bob"));
  for (const Connection* viewer : {&alice_, &owner_}) {
    const v1::DescribeReply seen = viewer->Describe();
    EXPECT_EQ(seen.administrator(), viewer == &owner_);
    EXPECT_EQ(seen.workspaces(), 1);
    EXPECT_EQ(seen.region_bytes(), 4096);
    EXPECT_EQ(seen.devices(0).used_bytes(), 8192);
  }
  EXPECT_THAT(TenantsSeenBy(owner_), ElementsAre("alice", "bob", OwnName()));

  ASSERT_TRUE(daemon_.Change({{"config", Config("administrator: true weight: 3")}}));
  EXPECT_THAT(TenantsSeenBy(alice_), ElementsAre("alice", "bob", OwnName()));
  EXPECT_EQ(alice_.Describe().tenants(0).weight(), 3);
}

TEST_F(TenantsTest, QuotasReachALiveTenantAndHoldAcrossItsConnections) {
  Session session(alice_);
  const v1::RunRequest endless = session.LongJob();
  ASSERT_TRUE(
      daemon_.Change({{"config", Config("quotas { workspaces: 1 jobs: 1 regions: 1 transfers: 0 }",
                                        "default_quotas { workspaces: 5 shared_bytes: 8192 }"
                                        "anonymous_quotas { jobs: 0 }")}}));
  const Connection again(daemon_->address(), kAliceToken);
  EXPECT_THAT(again.TryWorkspace(), Fails(kExhausted, "workspaces of tenant \"alice\""));
  EXPECT_THAT(again.Upload({}), Fails(kExhausted, "uploads and downloads"));
  EXPECT_THAT(again.Download({}), Fails(kExhausted, "uploads and downloads"));
  EXPECT_THAT(session.Attach(MakeMemfd(12288).get()), Fails(kExhausted, "limit of 8192"));
  EXPECT_OK(session.Attach(MakeMemfd(4096).get()));
  EXPECT_THAT(session.Attach(MakeMemfd(4096).get()), Fails(kExhausted, "shared regions"));
  session.SendRun(1, endless);
  session.Release(0);  // Requests are taken in order, so now the job is in.
  EXPECT_THAT(again.Run({}), Fails(kExhausted, "jobs in flight"));

  EXPECT_THAT(nobody_.Run({}), Fails(kExhausted, "tenant \"anonymous\""));
  EXPECT_TRUE(bob_.Serves());
  EXPECT_EQ(bob_.Describe().tenants(0).quotas().workspaces(), 5);
  EXPECT_OK(Session(owner_).Attach(MakeMemfd(12288).get()));
}

TEST_F(TenantsTest, ByDefaultNoTenantCanFillTheDevice) {
  const int64_t whole = owner_.Describe().devices(0).capacity_bytes();
  EXPECT_EQ(alice_.Describe().devices(0).capacity_bytes(), whole / 2);
  EXPECT_EQ(nobody_.Describe().devices(0).capacity_bytes(), whole / 16);
  EXPECT_THAT(Session(alice_).Call(
                  Parse<v1::WorkspaceRequest>("allocate { type: INT8 length: $0 }", whole / 2 + 1)),
              Fails(kExhausted, "tenant \"alice\""));
}

TEST_F(TenantsTest, RotationKeepsWorkspacesAndRemovalEndsThem) {
  Session session(alice_);
  Session bystander(bob_);
  const std::string fresh = "the-second-token-of-alice";
  ASSERT_TRUE(daemon_.Change({{"alice", fresh + "\r\n"}}));
  EXPECT_THAT(alice_.Caller(), StatusIs(kUnauthenticated));
  EXPECT_THAT(Connection(daemon_->address(), fresh).Caller(), IsOkAndHolds("alice"));
  session.SendRun(1, session.LongJob());

  ASSERT_TRUE(daemon_.Change({{"config", R"(tenants { name: "bob" token_file: "bob" })"}}));
  EXPECT_FALSE(session.Receive().ok());
  EXPECT_THAT(Connection(daemon_->address(), fresh).Caller(), StatusIs(kUnauthenticated));
  EXPECT_TRUE(Eventually([&] {
    const v1::DescribeReply now = owner_.Describe();
    return now.workspaces() == 1 && now.jobs() == 0 && now.devices(0).used_bytes() == 0;
  }));
  EXPECT_THAT(bystander.Download(bystander.Allocate(1)), ElementsAre(0));
  EXPECT_THAT(daemon_->Log(), Not(HasSubstr("token-of")));
}

TEST_F(TenantsTest, BrokenEditIsLoggedAndChangesNothing) {
  Session session(alice_);
  EXPECT_FALSE(daemon_.Change({{"config", "\ntenants { name: \"alice\" weight: 0 }"}}));
  EXPECT_THAT(daemon_->Log(), HasSubstr("config:2: weight: 0 is not from"));
  EXPECT_TRUE(bob_.Serves());
  EXPECT_THAT(session.Download(session.Allocate(1)), ElementsAre(0));
  EXPECT_TRUE(daemon_.Change({{"config", Config()}}));
  EXPECT_EQ(CountInLog(*daemon_, "Keeping the former"), 1);
}

TEST_F(TenantsTest, ListedUidIsItsTenant) {
  Session session(owner_);
  ASSERT_TRUE(daemon_.Change({{"config", Config(absl::StrCat("uids: ", geteuid()))}}));
  EXPECT_THAT(owner_.Caller(), IsOkAndHolds("alice"));
  EXPECT_FALSE(owner_.Describe().administrator());
  EXPECT_FALSE(session.Receive().ok());
}

// To the kernel each thread has credentials of its own; it is the C library that changes them all.
void AsUser(uid_t uid, gid_t gid, const std::function<void()>& act) {
  std::jthread([&] {
    PCHECK(syscall(SYS_setgroups, 0, nullptr) == 0 && syscall(SYS_setresgid, gid, gid, gid) == 0 &&
           syscall(SYS_setresuid, uid, uid, uid) == 0);
    act();
  }).join();
  prctl(PR_SET_DUMPABLE, 1);
}

TEST(SocketGroupTest, LetsInItsMembersAsThemselves) {
  const bool root = geteuid() == 0;
  const gid_t group = root ? 4242 : getegid();
  const LocalDaemon daemon = StartDaemon({absl::StrCat("--socket_group=", group)});
  const fs::path directory = daemon.address();
  const auto has = [&](const fs::path& path, mode_t mode) {
    struct stat file{};
    return stat(path.c_str(), &file) == 0 && file.st_gid == group &&
           (file.st_mode & ALLPERMS) == mode;
  };
  EXPECT_TRUE(has(directory, 0750));
  EXPECT_TRUE(has(directory / kRegionsSocket, 0660));
  ASSERT_TRUE(Eventually([&] { return has(directory / kGrpcSocket, 0660); }));
  if (!root) return;  // Nobody else can be another user.

  AsUser(1001, group + 1, [&] { EXPECT_FALSE(internal::Probe(directory).ok()); });
  std::string token;
  AsUser(1001, group, [&] {
    ASSERT_OK(internal::Probe(directory));
    token = RegionLink(directory).Identify();
  });
  const Connection member(directory, token);
  EXPECT_THAT(member.Caller(), IsOkAndHolds("uid:1001"));
  EXPECT_FALSE(member.Describe().administrator());
  EXPECT_TRUE(member.Serves());
}

}  // namespace
}  // namespace warpmill::e2e
