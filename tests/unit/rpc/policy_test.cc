#include "server/rpc/policy.h"

#include <sys/stat.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "server/rpc/crypto.h"
#include "server/rpc/files.h"
#include "tests/support/certificates.h"
#include "tests/support/status.h"
#include "tests/unit/backend/scratch_directory.h"

namespace warpmill::rpc {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::Pair;
using testing::UnorderedElementsAre;

class PolicyTest : public testing::Test {
 protected:
  absl::StatusOr<Policy> Load(std::string_view config) {
    scratch_.Write("config", config);
    files_ = {};
    return Policy::Load(scratch_.path() / "config", files_);
  }

  std::string Complaint(std::string_view config) {
    return std::string(Load(config).status().message());
  }

  const backend::ScratchDirectory scratch_;
  Files files_;
};

TEST_F(PolicyTest, TakesFilesAsEditorsSaveThem) {
  scratch_.Write("tokens/a",
                 "\xEF\xBB\xBF"
                 "0123456789abcdef\r\n\r\n  fedcba9876543210 ");
  ASSERT_OK_AND_ASSIGN(const Policy policy,
                       Load("\xEF\xBB\xBF# A comment.\r\n"
                            "tenants { name: 'a' uids: [7, 8] token_file: 'tokens/a'\r\n"
                            "          weight: 0.5 quotas { jobs: 0 } }  # Ends here.\r"
                            "default_quotas { jobs: 9 regions: 3 }"));
  EXPECT_THAT(policy.by_token_digest, UnorderedElementsAre(Pair(Digest("0123456789abcdef"), "a"),
                                                           Pair(Digest("fedcba9876543210"), "a")));
  EXPECT_THAT(policy.by_uid, UnorderedElementsAre(Pair(7, "a"), Pair(8, "a")));
  const engine::Terms& terms = policy.terms.at("a");
  EXPECT_EQ(terms.weight, 0.5);
  EXPECT_TRUE(terms.quotas.has_jobs() && terms.quotas.jobs() == 0);
  EXPECT_EQ(terms.quotas.regions(), 3);
}

TEST_F(PolicyTest, CommentInATokenFileIsNoToken) {
  scratch_.Write("token", "################\n# Since May.\n0123456789abcdef\n #fedcba9876543210\n");
  ASSERT_OK_AND_ASSIGN(const Policy policy, Load("tenants { name: 'a' token_file: 'token' }"));
  EXPECT_THAT(policy.by_token_digest, UnorderedElementsAre(Pair(Digest("0123456789abcdef"), "a")));
}

TEST_F(PolicyTest, MistakeNamesItsFileLineAndCause) {
  scratch_.Write("good", "the-secret-of-some-tenant\n");
  scratch_.Write("short", "\nsecret\n");
  scratch_.Write("spaced", "a secret of several words");
  scratch_.Write("blank", " \n");
  scratch_.Write("wide", std::string_view("\xFF\xFEs\0e\0", 6));
  ASSERT_EQ(mkfifo((scratch_.path() / "pipe").c_str(), S_IRWXU), 0);
  constexpr std::pair<const char*, const char*> kCases[] = {
      {"\n\ntenant {}",
       "config:3: Message type \"warpmill.v1.Config\" has no field named \"tenant\""},
      {"tenants {\n uids: -1 }", "config:2: "},
      {"\ntenants {}", "config:2: name: \"\" is not"},
      {"tenants { name: 'uid:5' }", "config:1: name: \"uid:5\" is not"},
      {"tenants { name: 'cert:a' }", "config:1: name: \"cert:a\" is not"},
      {"tenants { name: 'a\\nb' }", "name: \"a\\nb\" is not"},
      {"tenants { name: 'anonymous' }", "use anonymous_quotas"},
      {"tenants { name: 'a' }\ntenants {\nname: 'a' }", "config:3: name: there is a tenant \"a\""},
      {"tenants: [{ name: 'a' }, {\nname: 'a' }]", "config:2: name: there is a tenant \"a\""},
      {"tenants { name: 'a' uids: 5 }\ntenants { name: 'b' uids: [4, 5] }",
       "config:2: uids: 5 belongs to the tenant \"a\""},
      {"tenants { name: 'a' certificate_names: ['x', 'x'] }",
       "certificate_names: \"x\" belongs to"},
      {"tenants { name: 'a' certificate_names: '' }", "certificate_names: one is empty"},
      {"tenants { name: 'a'\nweight: -1 }", "config:2: weight: -1 is not"},
      {"tenants { name: 'a' weight: nan }", "weight: nan is not"},
      {"tenants { name: 'a' weight: inf }", "weight: inf is not"},
      {"tenants { name: 'a' quotas {\n\njobs: -2 } }", "config:3: jobs: -2 is negative"},
      {"default_quotas { compiles: 0 }", "config:1: compiles: with 0"},
      {"anonymous_quotas { device_bytes: -1 }", "config:1: device_bytes: -1 is negative"},
      {"tenants { name: 'a' token_file: 'absent' }", "config:1: token_file: cannot read"},
      {"tenants { name: 'a' token_file: 'pipe' }", "pipe is not an ordinary file"},
      {"tenants { name: 'a' token_file: 'wide' }", "UTF-16"},
      {"tenants { name: 'a' token_file: 'blank' }", "blank holds no token"},
      {"tenants { name: 'a' token_file: 'short' }", "short:2: a token is 16 to"},
      {"tenants { name: 'a' token_file: 'spaced' }", "spaced:1: a token is 16 to"},
      {"tenants { name: 'a' token_file: 'good' } tenants { name: 'b' token_file: 'good' }",
       "good:1: the token belongs to the tenant \"a\""},
  };
  for (const auto& [config, complaint] : kCases) {
    EXPECT_THAT(Complaint(config), testing::AllOf(HasSubstr(complaint), Not(HasSubstr("secret"))));
  }
}

TEST_F(PolicyTest, ChecksTlsFilesBeforeAnyHandshakeDoes) {
  const CertificateAuthority authority;
  const KeyPair server = authority.IssueServer();
  scratch_.Write("crt", server.certificate + authority.certificate());
  scratch_.Write("key", server.key);
  scratch_.Write("other", authority.IssueServer().key);
  scratch_.Write("cut", server.certificate + authority.certificate().substr(0, 200));

  EXPECT_OK(Load("tls { certificate_file: 'crt' key_file: 'key' client_ca_file: 'crt' }"));
  constexpr std::pair<const char*, const char*> kCases[] = {
      {"\ntls { certificate_file: 'crt' }", "config:2: key_file: is missing"},
      {"tls { certificate_file: 'key' key_file: 'key' }", "key holds no PEM certificate"},
      {"tls { certificate_file: 'cut' key_file: 'key' }", "cut holds a damaged certificate"},
      {"tls { certificate_file: 'crt' key_file: 'crt' }", "crt holds no PEM private key"},
      {"tls { certificate_file: 'crt' key_file: 'other' }", "other is not the key of"},
      {"tls { certificate_file: 'crt' key_file: 'key' client_ca_file: 'key' }", "client_ca_file: "},
  };
  for (const auto& [config, complaint] : kCases)
    EXPECT_THAT(Complaint(config), HasSubstr(complaint));
}

TEST_F(PolicyTest, NoticesAChangeToAnyFileThatItTried) {
  constexpr std::string_view kConfig = "tenants { name: 'a' token_file: 'token' }";
  EXPECT_FALSE(Load(kConfig).ok());
  EXPECT_FALSE(files_.Changed());
  scratch_.Write("token", "0123456789abcdef");
  EXPECT_TRUE(files_.Changed());

  EXPECT_OK(Load(kConfig));
  EXPECT_FALSE(files_.Changed());
  scratch_.Write("token", "fedcba9876543210");
  EXPECT_TRUE(files_.Changed());
}

}  // namespace
}  // namespace warpmill::rpc
