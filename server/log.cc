#include "server/log.h"

#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "absl/base/no_destructor.h"
#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/log/log_entry.h"
#include "absl/log/log_sink.h"
#include "absl/log/log_sink_registry.h"
#include "absl/time/time.h"
#include "base/mutex.h"

namespace warpmill {
namespace {

constexpr int kLibraryLines = 10;
constexpr absl::Duration kPeriod = absl::Minutes(1);

bool IsOwn(std::string_view source) {
  constexpr std::string_view kThis = __FILE__;
  return source.starts_with(kThis.substr(0, kThis.rfind('/')));
}

class Sink final : public absl::LogSink {
 public:
  void Send(const absl::LogEntry& entry) override {
    if (entry.log_severity() == absl::LogSeverity::kFatal) return;  // Abseil writes those itself.
    if (!IsOwn(entry.source_filename()) && !HasRoom(entry.timestamp())) return;
    const std::string_view line = entry.text_message_with_prefix_and_newline();
    std::fwrite(line.data(), 1, line.size(), stderr);
  }

 private:
  bool HasRoom(absl::Time now) {
    Lock lock(mutex_);
    if (absl::AbsDuration(now - period_start_) >= kPeriod) {
      period_start_ = now;
      room_ = kLibraryLines;
    }
    if (room_ == 0) return false;
    --room_;
    return true;
  }

  Mutex mutex_;
  absl::Time period_start_ ABSL_GUARDED_BY(mutex_);
  int room_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace

void StartLog() {
  static absl::NoDestructor<Sink> sink;
  unsetenv("GRPC_VERBOSITY");  // gRPC would apply it to the daemon's own lines too.
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kFatal);
  absl::AddLogSink(sink.get());
}

}  // namespace warpmill
