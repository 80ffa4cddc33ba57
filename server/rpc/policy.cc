#include "server/rpc/policy.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
#include "base/wire.h"
#include "google/protobuf/io/tokenizer.h"
#include "google/protobuf/text_format.h"
#include "server/rpc/crypto.h"
#include "warpmill/v1/config.pb.h"

namespace warpmill::rpc {
namespace {

namespace fs = std::filesystem;
namespace pb = google::protobuf;

constexpr size_t kMaxNameBytes = 63;
constexpr size_t kMinTokenBytes = 16;
constexpr double kMinWeight = 0.001;
constexpr double kMaxWeight = 1000;

template <class... Pieces>
absl::Status MistakeAt(const fs::path& file, int line, const Pieces&... pieces) {
  return absl::InvalidArgumentError(absl::StrCat(file.native(), ":", line, ": ", pieces...));
}

std::string Quoted(std::string_view text) { return absl::StrCat("\"", absl::CEscape(text), "\""); }

// Keeps the first complaint of the text parser, which counts lines from 0.
struct SyntaxErrors final : pb::io::ErrorCollector {
  void RecordError(int line, pb::io::ColumnNumber /*column*/, std::string_view message) override {
    if (!first) first.emplace(std::max(line, 0) + 1, message);
  }

  std::optional<std::pair<int, std::string>> first;
};

// A message of the config, and where it stands in the file.
template <class Message>
struct Block {
  // `tree` is null for a message that the file leaves out.
  using Tree = pb::TextFormat::ParseInfoTree;

  const Message* operator->() const { return &message; }

  // `index` is for a repeated field.
  template <class Inner>
  Block<Inner> Enter(std::string_view field, const Inner& inner, int index = -1) const {
    return {inner, file, tree != nullptr ? tree->GetTreeForNested(Find(field), index) : nullptr,
            LineOf(field, index)};
  }

  template <class... Pieces>
  absl::Status Mistake(std::string_view field, const Pieces&... pieces) const {
    return MistakeAt(file, LineOf(field, Find(field)->is_repeated() ? 0 : -1), field, ": ",
                     pieces...);
  }

  static const pb::FieldDescriptor* Find(std::string_view field) {
    return Message::descriptor()->FindFieldByName(field);
  }

  int LineOf(std::string_view field, int index) const {
    if (tree == nullptr) return line;
    const auto found = index < 0 ? tree->GetFieldLocation(Find(field))
                                 : tree->GetFieldLocation(Find(field), index);
    return found.ok() ? found->full.start.line + 1 : line;
  }

  const Message& message;
  const fs::path& file;
  const Tree* tree;
  int line;
};

using TenantBlock = Block<v1::Config::Tenant>;

absl::Status CheckQuotas(const Block<v1::Resources>& quotas) {
  for (int i = 0; i < v1::Resources::descriptor()->field_count(); ++i) {
    const pb::FieldDescriptor* const field = v1::Resources::descriptor()->field(i);
    const int64_t amount = v1::Resources::GetReflection()->GetInt64(quotas.message, field);
    if (amount < 0) {
      return quotas.Mistake(field->name(), amount, " is negative; leave it out for the default");
    }
  }
  if (quotas->has_compiles() && quotas->compiles() == 0) {
    return quotas.Mistake("compiles", "with 0, jobs would wait for ever; give at least 1");
  }
  return absl::OkStatus();
}

// The names of unlisted tenants all have a colon, but for one.
absl::Status CheckName(const TenantBlock& tenant) {
  const std::string& name = tenant->name();
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '-' || c == '_';
  };
  if (name.empty() || name.size() > kMaxNameBytes || !std::ranges::all_of(name, allowed)) {
    return tenant.Mistake("name", Quoted(name), " is not 1 to ", kMaxNameBytes,
                          " letters, digits, dots, dashes and underscores");
  }
  if (name == kAnonymous) {
    return tenant.Mistake("name", Quoted(name),
                          " stands for local calls with no token; use anonymous_quotas for those");
  }
  return absl::OkStatus();
}

class Loader {
 public:
  explicit Loader(Files& files) : files_(files) {}

  absl::StatusOr<Policy> Load(const Block<v1::Config>& config) && {
    if (config->has_tls()) RETURN_IF_ERROR(LoadTls(config.Enter("tls", config->tls())));
    RETURN_IF_ERROR(CheckQuotas(config.Enter("default_quotas", config->default_quotas())));
    RETURN_IF_ERROR(CheckQuotas(config.Enter("anonymous_quotas", config->anonymous_quotas())));
    policy_.default_quotas = config->default_quotas();
    policy_.anonymous_quotas = config->anonymous_quotas();
    for (int i = 0; i < config->tenants_size(); ++i) {
      const TenantBlock tenant = config.Enter("tenants", config->tenants(i), i);
      RETURN_IF_ERROR(AddTerms(tenant));
      RETURN_IF_ERROR(AddNames(tenant));
      if (!tenant->token_file().empty()) RETURN_IF_ERROR(AddTokens(tenant));
    }
    policy_.sources = files_.Pack();
    return std::move(policy_);
  }

 private:
  struct File {
    fs::path path;
    std::string text;
  };

  template <class Message>
  absl::StatusOr<File> Read(const Block<Message>& block, std::string_view field) {
    const std::string name = Message::GetReflection()->GetString(block.message, block.Find(field));
    if (name.empty()) return block.Mistake(field, "is missing; name a file");
    const fs::path path = block.file.parent_path() / name;
    absl::StatusOr<std::string> text = files_.Read(path);
    if (!text.ok()) return block.Mistake(field, text.status().message());
    return File{path, *std::move(text)};
  }

  absl::Status LoadTls(const Block<v1::Config::Tls>& tls) {
    const auto read = [&](std::string_view field, auto check) -> absl::StatusOr<std::string> {
      ASSIGN_OR_RETURN(File file, Read(tls, field));
      const absl::Status verdict = check(file.text);
      if (!verdict.ok()) return tls.Mistake(field, file.path.native(), " ", verdict.message());
      return std::move(file.text);
    };
    Policy::Tls& loaded = policy_.tls.emplace();
    const auto check_key = [&](std::string_view key) { return CheckKey(key, loaded.certificates); };
    ASSIGN_OR_RETURN(loaded.certificates, read("certificate_file", CheckCertificates));
    ASSIGN_OR_RETURN(loaded.key, read("key_file", check_key));
    if (!tls->client_ca_file().empty()) {
      ASSIGN_OR_RETURN(loaded.client_authorities, read("client_ca_file", CheckCertificates));
    }
    return absl::OkStatus();
  }

  absl::Status AddTerms(const TenantBlock& tenant) {
    RETURN_IF_ERROR(CheckName(tenant));
    RETURN_IF_ERROR(CheckQuotas(tenant.Enter("quotas", tenant->quotas())));
    engine::Terms terms = {.administrator = tenant->administrator(),
                           .quotas = policy_.default_quotas};
    terms.quotas.MergeFrom(tenant->quotas());
    if (tenant->has_weight()) terms.weight = tenant->weight();
    if (!(terms.weight >= kMinWeight && terms.weight <= kMaxWeight)) {
      return tenant.Mistake("weight", terms.weight, " is not from ", kMinWeight, " to ",
                            kMaxWeight);
    }
    if (!policy_.terms.emplace(tenant->name(), std::move(terms)).second) {
      return tenant.Mistake("name", "there is a tenant ", Quoted(tenant->name()), " already");
    }
    return absl::OkStatus();
  }

  absl::Status AddNames(const TenantBlock& tenant) {
    for (const uid_t uid : tenant->uids()) {
      const auto [entry, added] = policy_.by_uid.emplace(uid, tenant->name());
      if (!added) return tenant.Mistake("uids", uid, Taken(entry->second));
    }
    for (const std::string& name : tenant->certificate_names()) {
      if (name.empty()) return tenant.Mistake("certificate_names", "one is empty");
      const auto [entry, added] = policy_.by_certificate_name.emplace(name, tenant->name());
      if (!added) return tenant.Mistake("certificate_names", Quoted(name), Taken(entry->second));
    }
    return absl::OkStatus();
  }

  // No message quotes a token.
  absl::Status AddTokens(const TenantBlock& tenant) {
    ASSIGN_OR_RETURN(const File file, Read(tenant, "token_file"));
    int line = 0;
    for (std::string_view token : absl::StrSplit(file.text, '\n')) {
      ++line;
      token = absl::StripAsciiWhitespace(token);
      if (token.empty() || token.starts_with('#')) continue;
      if (token.size() < kMinTokenBytes || token.size() > kMaxTokenBytes ||
          !std::ranges::all_of(token, absl::ascii_isgraph)) {
        return MistakeAt(file.path, line, "a token is ", kMinTokenBytes, " to ", kMaxTokenBytes,
                         " ASCII characters with no space; make one with `openssl rand -hex 32`");
      }
      const std::string& holder =
          policy_.by_token_digest.emplace(Digest(token), tenant->name()).first->second;
      if (holder != tenant->name()) return MistakeAt(file.path, line, "the token", Taken(holder));
      policy_.token_holders.insert(holder);
    }
    if (policy_.token_holders.contains(tenant->name())) return absl::OkStatus();
    return tenant.Mistake("token_file", file.path.native(),
                          " holds no token; to withdraw them all, leave token_file out");
  }

  static std::string Taken(std::string_view tenant) {
    return absl::StrCat(" belongs to the tenant ", Quoted(tenant), " already");
  }

  Files& files_;
  Policy policy_;
};

}  // namespace

absl::StatusOr<Policy> Policy::Load(const fs::path& config, Files& files) {
  ASSIGN_OR_RETURN(const std::string text, files.Read(config));
  SyntaxErrors errors;
  pb::TextFormat::ParseInfoTree tree;
  pb::TextFormat::Parser parser;
  parser.RecordErrorsTo(&errors);
  parser.WriteLocationsTo(&tree);
  v1::Config parsed;
  if (!parser.ParseFromString(text, &parsed)) {
    const auto [line, message] = errors.first.value_or(std::pair(1, "not in text format"));
    return MistakeAt(config, line, message);
  }
  return Loader(files).Load({parsed, config, &tree, 1});
}

}  // namespace warpmill::rpc
