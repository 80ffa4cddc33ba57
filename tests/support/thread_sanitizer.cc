// Linked into every test program. ThreadSanitizer cannot see the atomics inside prebuilt libraries:
// those that count the owners of an absl::Status, and that publish the names of a Protobuf enum.

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" const char* __tsan_default_suppressions() {
  return "race:absl::*::Status*::Unref\n"
         "race:google::protobuf::internal::MakeDenseEnumCache\n";
}
