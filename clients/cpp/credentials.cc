#include "clients/cpp/credentials.h"

#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string_view>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/descriptor.h"
#include "base/lasting_openssl.h"
#include "base/status.h"
#include "base/wire.h"

namespace warpmill::internal {
namespace {

constexpr size_t kMaxFileBytes = 4 << 20;  // Many times a system's bundle of authorities.

std::string Named(const Setting& file) { return absl::StrCat(file.value, " (", file.name, ")"); }

// Without the byte-order mark that some editors add.
absl::StatusOr<std::string> ReadText(const Setting& file) {
  const auto failure = [&](int error) {
    return absl::InvalidArgumentError(
        absl::ErrnoToStatus(error, absl::StrCat("cannot read ", Named(file))).message());
  };
  const Descriptor opened(open(file.value.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!opened.valid()) return failure(errno);
  std::string text;
  while (text.size() <= kMaxFileBytes) {
    char piece[4096];
    const ssize_t size = TEMP_FAILURE_RETRY(read(opened.get(), piece, sizeof piece));
    if (size < 0) return failure(errno);
    if (size == 0) return std::string(absl::StripPrefix(text, "\xEF\xBB\xBF"));
    text.append(piece, size);
  }
  return failure(EFBIG);
}

// A message never quotes `text`, which is a secret.
absl::StatusOr<std::string> ParseToken(std::string_view text, std::string_view origin) {
  const auto unfit = [&](const auto&... why) {
    return absl::InvalidArgumentError(absl::StrCat(origin, " ", why...));
  };
  text = absl::StripAsciiWhitespace(text);
  if (text.empty()) return unfit("holds no token");
  if (text.size() > kMaxTokenBytes) {
    return unfit("holds ", text.size(), " bytes, and a token has at most ", kMaxTokenBytes);
  }
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    return unfit("is in UTF-16; save it as UTF-8");
  }
  if (text.find('\n') != text.npos) return unfit("has several lines; a client takes one token");
  if (!std::ranges::all_of(text, absl::ascii_isgraph)) {
    return unfit("holds a space, or a character that is not printable ASCII; no token does");
  }
  return std::string(text);
}

absl::StatusOr<std::string> ReadToken(const Setting& file) {
  ASSIGN_OR_RETURN(const std::string text, ReadText(file));
  return ParseToken(text, Named(file));
}

// The first object of its kind, or null. The empty password keeps OpenSSL from asking for one.
template <auto kRead, auto kFree>
auto ParsePem(const std::string& text) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> source(
      BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free);
  char password[] = "";
  return std::shared_ptr<std::remove_pointer_t<decltype(kRead({}, {}, {}, {}))>>(
      kRead(source.get(), nullptr, nullptr, password), kFree);
}

absl::StatusOr<std::shared_ptr<X509>> ParseCertificate(const std::string& text,
                                                       const Setting& file) {
  if (auto certificate = ParsePem<PEM_read_bio_X509, X509_free>(text)) return certificate;
  return absl::InvalidArgumentError(absl::StrCat(Named(file), " holds no certificate in PEM"));
}

absl::Status CheckKeyPair(const TlsPem& pem, const TlsFiles& files) {
  ASSIGN_OR_RETURN(const auto certificate, ParseCertificate(pem.certificate, files.certificate));
  const auto key = ParsePem<PEM_read_bio_PrivateKey, EVP_PKEY_free>(pem.key);
  if (key == nullptr) {
    return absl::InvalidArgumentError(
        absl::StrCat(Named(files.key), " holds no private key in PEM, or one with a password"));
  }
  if (X509_check_private_key(certificate.get(), key.get()) != 1) {
    return absl::InvalidArgumentError(
        absl::StrCat(Named(files.key), " is not the key of ", Named(files.certificate)));
  }
  if (X509_cmp_current_time(X509_get0_notAfter(certificate.get())) < 0) {
    return absl::UnauthenticatedError(
        absl::StrCat("the certificate in ", Named(files.certificate), " has expired; renew it"));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::shared_ptr<Token>> Token::Fixed(const Setting& token) {
  ASSIGN_OR_RETURN(std::string value, ParseToken(token.value, token.name));
  return std::make_shared<Token>(token.name, std::move(value), Setting{});
}

absl::StatusOr<std::shared_ptr<Token>> Token::InFile(const Setting& file) {
  ASSIGN_OR_RETURN(std::string value, ReadToken(file));
  return std::make_shared<Token>(Named(file), std::move(value), file);
}

std::string Token::Current() {
  Lock lock(mutex_);
  if (file_.given()) latest_ = ReadToken(file_).value_or(latest_);
  return latest_;
}

absl::StatusOr<TlsPem> ReadTls(const TlsFiles& files) {
  // What a failed parse leaves in this thread's queue would spoil its next TLS call.
  const absl::Cleanup forget_errors = [] { ERR_clear_error(); };
  TlsPem pem;
  if (files.authorities.given()) {
    ASSIGN_OR_RETURN(pem.authorities, ReadText(files.authorities));
    RETURN_IF_ERROR(ParseCertificate(pem.authorities, files.authorities).status());
  }
  if (files.certificate.given()) {
    ASSIGN_OR_RETURN(pem.certificate, ReadText(files.certificate));
    ASSIGN_OR_RETURN(pem.key, ReadText(files.key));
    RETURN_IF_ERROR(CheckKeyPair(pem, files));
  }
  return pem;
}

}  // namespace warpmill::internal
