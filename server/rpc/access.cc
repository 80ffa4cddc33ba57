#include "server/rpc/access.h"

#include <utility>

#include "absl/functional/overload.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "server/rpc/crypto.h"

namespace warpmill::rpc {
namespace {

constexpr size_t kSigningKeyBytes = 32;
constexpr std::string_view kScheme = "Bearer ";
constexpr std::string_view kUidPrefix = "uid:";

std::string UnlistedName(uid_t uid) { return absl::StrCat(kUidPrefix, uid); }

// The name of the tenant that a proof leads to, if any.
std::optional<std::string> TenantOf(const Access::Proof& proof, const Policy& policy) {
  using Name = std::optional<std::string>;
  return std::visit(
      absl::Overload{[](const Access::Nobody&) -> Name { return std::string(kAnonymous); },
                     [&](const Access::User& user) -> Name {
                       const auto listed = policy.by_uid.find(user.uid);
                       return listed != policy.by_uid.end() ? listed->second
                                                            : UnlistedName(user.uid);
                     },
                     [&](const Access::Subject& subject) -> Name {
                       if (!policy.accepts_certificates()) return std::nullopt;
                       for (const std::string& name : subject.names) {
                         const auto listed = policy.by_certificate_name.find(name);
                         if (listed != policy.by_certificate_name.end()) return listed->second;
                       }
                       return absl::StrCat("cert:", absl::CEscape(subject.names.front()));
                     },
                     [&](const Access::TokenHolder& holder) -> Name {
                       if (!policy.token_holders.contains(holder.tenant)) return std::nullopt;
                       return holder.tenant;
                     }},
      proof);
}

}  // namespace

Access::Lease::Lease(Access& access, const Identity& identity, std::function<void()> on_withdrawn)
    : access_(access), identity_(identity), on_withdrawn_(std::move(on_withdrawn)) {
  Lock lock(access_.mutex_);
  place_ = access_.leases_.insert(access_.leases_.end(), this);
  Review(*access_.policy_);
}

Access::Lease::~Lease() {
  Lock lock(access_.mutex_);
  access_.leases_.erase(place_);
}

void Access::Lease::Review(const Policy& policy) const {
  if (TenantOf(identity_.proof, policy) != identity_.tenant->name()) on_withdrawn_();
}

Access::Access(engine::Tenants& tenants, Policy policy, uid_t owner)
    : tenants_(tenants),
      owner_(UnlistedName(owner)),
      signing_key_(RandomBytes(kSigningKeyBytes)),
      policy_(std::make_shared<const Policy>(std::move(policy))) {}

std::string Access::TokenFor(uid_t uid) const {
  const std::string name = UnlistedName(uid);
  return absl::StrCat(name, ":", absl::BytesToHexString(Sign(signing_key_, name)));
}

std::optional<uid_t> Access::UidOf(std::string_view token) const {
  const std::string_view rest = absl::StripPrefix(token, kUidPrefix);
  uid_t uid = 0;
  if (!absl::SimpleAtoi(rest.substr(0, rest.find(':')), &uid)) return std::nullopt;
  return Digest(token) == Digest(TokenFor(uid)) ? std::optional(uid) : std::nullopt;
}

absl::StatusOr<Access::Proof> Access::Verify(const Credentials& credentials,
                                             const Policy& policy) const {
  const bool local = credentials.transport == Transport::kLocal;
  if (!credentials.authorization) {
    if (local) return Nobody{};
    if (!credentials.certificate_names.empty() && policy.accepts_certificates()) {
      return Subject{credentials.certificate_names};
    }
    return absl::UnauthenticatedError(
        "authorization: a call on TCP needs a token, or a client certificate that has a name");
  }
  if (!absl::StartsWithIgnoreCase(*credentials.authorization, kScheme)) {
    return absl::UnauthenticatedError("authorization: not of the form \"Bearer TOKEN\"");
  }
  const std::string_view token =
      absl::StripAsciiWhitespace(credentials.authorization->substr(kScheme.size()));
  const auto holder = policy.by_token_digest.find(Digest(token));
  if (holder != policy.by_token_digest.end()) return TokenHolder{holder->second};
  if (!token.starts_with(kUidPrefix)) {
    return absl::UnauthenticatedError(
        "authorization: the token is unknown, or has been withdrawn; ask the daemon's operator");
  }
  if (const std::optional<uid_t> uid = local ? UidOf(token) : std::nullopt) return User{*uid};
  return absl::UnauthenticatedError(
      "authorization: a uid's token is good only on the socket of the daemon that gave it, until "
      "that restarts; identify again");
}

engine::Terms Access::TermsOf(std::string_view tenant, const Policy& policy) const {
  using Standing = engine::Terms::Standing;
  if (const auto listed = policy.terms.find(tenant); listed != policy.terms.end()) {
    return listed->second;
  }
  if (tenant == owner_) return {.standing = Standing::kOwner, .administrator = true};
  if (tenant == kAnonymous)
    return {.standing = Standing::kAnonymous, .quotas = policy.anonymous_quotas};
  return {.standing = Standing::kKnown, .quotas = policy.default_quotas};
}

absl::Status Access::Check(const Credentials& credentials) const {
  return Verify(credentials, *policy()).status();
}

absl::StatusOr<Access::Identity> Access::Identify(const Credentials& credentials) {
  Lock lock(mutex_);  // Or a new tenant could miss a change of terms.
  ASSIGN_OR_RETURN(Proof proof, Verify(credentials, *policy_));
  const std::string name = TenantOf(proof, *policy_).value();
  ASSIGN_OR_RETURN(auto tenant, tenants_.Enrol(name, TermsOf(name, *policy_)));
  return Identity{std::move(proof), std::move(tenant)};
}

std::shared_ptr<const Policy> Access::policy() const {
  Lock lock(mutex_);
  return policy_;
}

void Access::SetPolicy(Policy policy) {
  Lock lock(mutex_);
  policy_ = std::make_shared<const Policy>(std::move(policy));
  for (const auto& tenant : tenants_.All()) tenant->SetTerms(TermsOf(tenant->name(), *policy_));
  for (const Lease* lease : leases_) lease->Review(*policy_);
}

}  // namespace warpmill::rpc
